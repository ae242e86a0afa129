# The compiled base of Map: answers for one sample or a few, in well under Python's time to
# validate them. Whatever it declines goes to Map's general routes, which give the same bits.

from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_XINCREF, PyObject


cdef extern from "numpy/arrayobject.h":
    # It takes over a reference to the dtype.
    object PyArray_SimpleNewFromDescr(int n_axes, cnp.npy_intp* shape, cnp.PyArray_Descr* dtype)

cdef enum:
    NO_MEMORY = -3  # in place of a winner, as in capi.pxd
    ROW_CYCLES = 60  # what a single row costs beside its features and units
    TILED_CALL_CYCLES = 2500  # what Searcher.find costs before its first tile
    MAX_QUICK_ROWS = 1024
    # Shorter work keeps the GIL: among busy threads, getting it back takes milliseconds.
    RELEASE_CYCLES = 1000000


cdef Py_ssize_t find_exported(
    const void* handle, const void* x, bint is_double, double* distance
) noexcept nogil:
    cdef double stack[STACK_DOUBLES]
    cdef const Search* search = <const Search*>handle
    cdef void* scratch = stack
    cdef Py_ssize_t winner = NO_MEMORY
    cdef double key = NAN
    cdef Podium podium = Podium(1, 0, &winner, &key)
    if single_bytes(search) > 8 * STACK_DOUBLES:
        scratch = malloc(single_bytes(search))
    if scratch != NULL:
        find_single(search, Row(<const char*>x, is_double), scratch, &podium, distance != NULL)
    if scratch != stack:
        free(scratch)
    if distance != NULL:
        distance[0] = key
    return winner


cdef double gap_divisor(const Space* space, const double* shares, Row row) noexcept nogil:
    """What a distance is divided by, as if the row's gaps were like its observed features."""
    cdef dvec zero = d_splat(0), seen = zero, x
    cdef unsigned complete = (1 << DLANES) - 1
    cdef Py_ssize_t j = 0
    if space.metric == COSINE or space.metric == CHEBYSHEV:  # neither grows with the features
        return 1
    while j < space.width:
        x = d_abs(load_chunk(row, j, space.width))
        complete &= d_le_bits(x, x)
        seen = d_add(seen, d_if_less(d_splat(-1), x, d_load(shares + j), zero))
        j += DLANES
    if complete == (1 << DLANES) - 1:
        return 1
    cdef double share = d_total(seen)
    if share == 0:
        return 1
    if space.metric == EUCLIDEAN:
        return sqrt(share)
    return pow(share, 1 / space.p) if space.metric == MINKOWSKI else share


cdef inline double plain_single_cycles(const Search* search) noexcept nogil:
    if not search.screens:
        return row_cycles(search, 1)
    return ROW_CYCLES + search.space.width + scan_cost(search) / LANES


cdef bint singles_are_cheaper(const Search* search, Py_ssize_t n, Py_ssize_t k) noexcept nogil:
    """Than tiles, which cost as much part empty as full. A close call goes to single rows."""
    cdef const Index* index = search.indexes[<int>PROJECTED]
    cdef double single = plain_single_cycles(search), width = search.space.width
    if not search.screens or k > MAX_TILE_K:  # row by row either way, but threads may help
        return n * row_cycles(search, k) < 2 * CYCLES_PER_THREAD
    if n >= 2 * N_PROBES * TILE:  # from here tiles use an index too
        return False
    if k == 1 and index != NULL and index.screens_singles and index.single_losses < BACKOFF:
        single = ROW_CYCLES + width + 1.2 * search.n_units
        single += (index.n_axes + 1) * (search.n_units + 2 * width) / LANES
    cdef double tiled = round_up(n, TILE) * row_cycles(search, k)
    if index != NULL and index.flat and not index.lost:
        tiled = round_up(n, TILE) * (index.n_axes * (width + search.n_units) / TILE + 0.7 * width)
    return n * single < 1.25 * (TILED_CALL_CYCLES + tiled)


cdef void find_each(
    const Search* search, const Rows* rows, char* scratch, Podium* podiums, Py_ssize_t key_step,
    bint measure,
) noexcept nogil:
    """Two rows at a time, stage by stage, so that the CPU overlaps their chains of arithmetic.

    The podiums point at the first two rows' results, and each row has its own scratch space.
    """
    cdef Single singles[2]
    cdef vec limits[2]
    cdef Py_ssize_t first = 0, i
    while first < rows.n:
        if search.screens and first + 1 < rows.n:
            for i in range(2):
                frame_single(
                    search, row_at(rows, first + i), scratch + i * single_bytes(search), &singles[i]
                )
            for i in range(2):
                score_single(search, &singles[i], podiums[i].k)
            for i in range(2):
                limits[i] = limit_single(search, &singles[i], &podiums[i])
            for i in range(2):
                settle_single(
                    search, row_at(rows, first + i), &singles[i], limits[i], &podiums[i], measure
                )
        else:
            for i in range(min(2, rows.n - first)):
                find_single(search, row_at(rows, first + i), scratch, &podiums[i], measure)
        first += 2
        for i in range(2):
            podiums[i].n = 0
            podiums[i].units += 2 * podiums[i].k
            podiums[i].keys += 2 * key_step


cdef object take_entries(cnp.ndarray per_unit, cnp.ndarray winners):
    """As per_unit.take does, for a tenth of its fixed cost. None if a winner is negative."""
    cdef const Py_ssize_t* units = <Py_ssize_t*>cnp.PyArray_DATA(winners)
    cdef Py_ssize_t i, n = cnp.PyArray_DIM(winners, 0), size = cnp.PyArray_ITEMSIZE(per_unit)
    cdef int n_axes = min(cnp.PyArray_NDIM(per_unit), 2)
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = n, cnp.PyArray_DIM(per_unit, 1) if n_axes == 2 else 1
    size *= shape[1]
    cdef cnp.ndarray out = new_array_of(n_axes, shape, per_unit)
    cdef char* entry = cnp.PyArray_BYTES(out)
    cdef bint objects = cnp.PyArray_TYPE(per_unit) == cnp.NPY_OBJECT  # only ever 1-D
    for i in range(n):
        if units[i] < 0:
            return None
        if size == 8:  # a constant size needs no call
            memcpy(entry, cnp.PyArray_BYTES(per_unit) + units[i] * 8, 8)
        else:
            memcpy(entry, cnp.PyArray_BYTES(per_unit) + units[i] * size, size)
        if objects:
            Py_XINCREF((<PyObject**>entry)[0])
        entry += size
    return out


cdef inline cnp.ndarray new_array_of(int n_axes, cnp.npy_intp* shape, cnp.ndarray model):
    """With the model's dtype. An array of objects starts with null pointers."""
    cdef PyObject* dtype = <PyObject*>cnp.PyArray_DESCR(model)
    Py_XINCREF(dtype)
    return PyArray_SimpleNewFromDescr(n_axes, shape, <cnp.PyArray_Descr*>dtype)


cdef class Responder:
    cdef readonly Searcher _searcher
    cdef const Search* search
    cdef const double* shares
    cdef Intake intake
    cdef readonly cnp.ndarray _shares  # of each feature in a distance, padded with zeros
    cdef Export export
    cdef double plain_cycles  # of a single row that no index helps

    def _bind(self, Searcher searcher not None, feature_weight, tuple names, general):
        cdef const Space* space = &searcher.search.space
        if self._searcher is not None:
            raise TypeError("a Map cannot be changed: replace gives a new one")
        weights = np.ones(space.width) if feature_weight is None else feature_weight
        power = 2 if space.metric == EUCLIDEAN else space.p if space.metric == MINKOWSKI else 1
        weights = (weights / weights.max()) ** power
        self._shares = np.zeros(space.padded)
        self._shares[:space.width] = weights / weights.sum()
        self.search, self.shares = &searcher.search, as_doubles(self._shares, space.padded)
        self.intake = Intake(space.width, names, general, 2 * single_bytes(&searcher.search))
        self.export = Export(&searcher.search, searcher.search.n_units, space.width, find_exported)
        self.plain_cycles = plain_single_cycles(&searcher.search)
        self._searcher = searcher

    cdef inline int check_bound(self) except -1:
        if self._searcher is None:
            raise TypeError("this Map's __init__ was never called")
        return 0

    cdef inline void find_one(
        self, Row row, double* scratch, Podium* podium, bint measure
    ) noexcept:
        scratch += self.export.n_features
        if self.plain_cycles < RELEASE_CYCLES:
            find_single(self.search, row, scratch, podium, measure)
        else:
            with nogil:
                find_single(self.search, row, scratch, podium, measure)

    cdef inline void count_singles(self, Py_ssize_t n) noexcept:
        """Build the index once the rows searched without it have cost as much."""
        if self._searcher.singles_until_index < INFINITY:
            self._searcher.singles_until_index -= n
            if self._searcher.singles_until_index < 0:
                self._searcher.singles_until_index = INFINITY
                self._searcher.need_index(PROJECTED, 1)

    cdef inline void complete_rows(self, const Rows* rows, double* distances) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(rows.n):
            distances[i] /= gap_divisor(&self.search.space, self.shares, row_at(rows, i))

    def winner(self, x, return_distance=False):
        """One sample's winning unit, or (unit, distance). A sample with no values gets -1."""
        cdef double stack[STACK_DOUBLES]
        cdef Py_ssize_t unit
        cdef double distance
        cdef Podium podium = Podium(1, 0, &unit, &distance)
        cdef bint measure = return_distance
        cdef Row row
        self.check_bound()
        self.count_singles(1)
        cdef double* scratch = self.intake.lend(stack)
        try:
            self.intake.read(x, scratch, &row)
            self.find_one(row, scratch, &podium, measure)
        finally:
            self.intake.take_back(scratch)
        if unit == OUT_OF_RANGE:
            self.intake.refuse(x)
        if measure:
            return unit, distance
        return unit

    def winners(self, X, k=1, return_distance=False, n_jobs=None):
        """Each row's winner, or its k best units in order; with their distances on request."""
        self.check_bound()
        cdef int overflow
        cdef long long count = 0
        if type(k) is int:
            count = 1 if k == 1 else PyLong_AsLongLongAndOverflow(k, &overflow)
        if 0 < count <= self.export.n_units and (
            n_jobs is None or (type(n_jobs) is int and n_jobs != 0)
        ):
            found = self.find_few(X, count, return_distance, False, n_jobs)
            if found is not None:
                return found
        return self._find_all(X, k, return_distance, n_jobs)

    def _look_up_usual(self, cnp.ndarray per_unit not None, X):
        """The winners' entries. None for unusual input, or if one has no winner."""
        found = self.find_usual(X, False)
        if found is None:
            return None
        if not cnp.PyArray_ISCARRAY_RO(per_unit) or len(per_unit) != self.export.n_units:
            raise ValueError("expected a contiguous array with an entry for each unit")
        if type(found) is int:
            if found < 0:
                return None
            return per_unit[found] if cnp.PyArray_NDIM(per_unit) == 1 else per_unit[found].copy()
        return take_entries(per_unit, <cnp.ndarray>found)

    def _novelty_usual(self, X, double threshold):
        """Distances to the winners, completed for gaps, over the threshold; or None."""
        cdef Py_ssize_t i
        found = self.find_usual(X, True)
        if type(found) is float:
            return <double>found / threshold
        if found is not None:
            for i in range(cnp.PyArray_DIM(<cnp.ndarray>found, 0)):
                (<double*>cnp.PyArray_DATA(<cnp.ndarray>found))[i] /= threshold
        return found

    cdef object find_usual(self, X, bint novelty):
        """The winner of one sample or the winners of a few; for `novelty`, the completed
        distances instead. None for input that needs the general route."""
        cdef double stack[STACK_DOUBLES]
        cdef Py_ssize_t unit = OUT_OF_RANGE
        cdef double distance = NAN
        cdef Podium podium = Podium(1, 0, &unit, &distance)
        cdef Row row
        self.check_bound()
        self.count_singles(1)
        cdef double* scratch = self.intake.lend(stack)
        try:
            if self.intake.read_usual(X, scratch, &row):
                self.find_one(row, scratch, &podium, novelty)
                if novelty:
                    distance /= gap_divisor(&self.search.space, self.shares, row)
        finally:
            self.intake.take_back(scratch)
        if unit == OUT_OF_RANGE:
            found = self.find_few(X, 1, novelty, novelty, None)
            return found[1] if novelty and found is not None else found
        if novelty:
            return distance
        return unit

    def _complete(self, cnp.ndarray table, cnp.ndarray distances not None):
        """Scale up, in place, the distances of rows that have gaps."""
        self.check_bound()
        cdef Rows rows = as_rows(table, self.export.n_features)
        cdef double* out = as_doubles(distances, rows.n)
        with nogil:
            self.complete_rows(&rows, out)

    def _export(self):
        """For csom.capi. It is valid while this map lives."""
        self.check_bound()
        return PyCapsule_New(&self.export, EXPORT_NAME, NULL)

    cdef object find_few(self, object X, Py_ssize_t k, bint measure, bint complete, n_jobs):
        """What `winners` gives, or None if the batch is unusual, out of range or large."""
        cdef double room[FEW_DOUBLES]
        cdef Py_ssize_t n = self.intake.count_rows(X)
        cdef Rows rows
        cdef cnp.ndarray units, distances = None
        if not 0 < n <= MAX_QUICK_ROWS:
            return None
        self.count_singles(n)
        cdef bint singly = n < 4 or singles_are_cheaper(self.search, n, k)
        owner = self.intake.gather(X, n, &room[0] if singly else NULL, &rows)
        if owner is None:
            return None
        if not singly and n * row_cycles(self.search, k) >= 2 * CYCLES_PER_THREAD:
            # Threads may help, and beside this much work Python's share is slight.
            if not complete:
                return self._find_all(owner, k, measure, n_jobs)
            units, distances = self._find_all(owner, k, True, n_jobs)
        else:
            units = new_array(n, k, cnp.NPY_INTP, 1 + (k > 1))
            if measure or (singly and k > 1):
                distances = new_array(n, k, cnp.NPY_DOUBLE, 1 + (k > 1))
            if not (
                self.find_singly(&rows, k, units, distances, measure) if singly
                else self._searcher.find(owner, k, units, distances, 1)
            ):
                return None
        if complete:
            self.complete_rows(&rows, <double*>cnp.PyArray_DATA(distances))
        return (units, distances) if measure else units

    cdef inline int find_singly(
        self, const Rows* rows, Py_ssize_t k, cnp.ndarray units, cnp.ndarray keys, bint measure
    ) except -1:
        """False if a row is out of range. With one winner and no distances, `keys` is None."""
        cdef double stack[STACK_DOUBLES]
        cdef double unwanted[2]
        cdef Podium podiums[2]
        cdef Py_ssize_t* winners = <Py_ssize_t*>cnp.PyArray_DATA(units)
        cdef Py_ssize_t i, key_step = 0 if keys is None else k
        cdef double* distances = &unwanted[0] if keys is None else <double*>cnp.PyArray_DATA(keys)
        for i in range(2):
            podiums[i] = Podium(k, 0, winners + i * k, distances + i * k)
        cdef char* scratch = <char*>self.intake.lend(stack)
        if rows.n * self.plain_cycles < RELEASE_CYCLES:
            find_each(self.search, rows, scratch, podiums, key_step, measure)
        else:
            with nogil:
                find_each(self.search, rows, scratch, podiums, key_step, measure)
        self.intake.take_back(scratch)
        for i in range(rows.n):
            if winners[i * k] == OUT_OF_RANGE:
                return False
        return True
