# The Python face of the search handle.

cdef double PAUSE_SECONDS = 0.12  # a long search checks for Ctrl-C about this often


@cython.final
cdef class Searcher:
    """Finds winners in one codebook, which must not change while this exists."""

    cdef Search search
    cdef tuple borrowed
    cdef SparseSearcher sparse
    cdef double singles_until_index
    cdef readonly double steps  # done in tiles so far, and what float32 scans would have taken
    cdef readonly double scan_steps
    cdef readonly bint pruning_lost  # it was tried, and saved next to nothing

    def __cinit__(
        self, Measure measure not None, cnp.ndarray codebook not None, cnp.ndarray bias=None,
        int n_threads=1,
    ):
        cdef Py_ssize_t n = len(codebook)
        cdef const double* vectors = as_doubles(codebook, n * measure.space.width)
        cdef const double* biases = as_doubles(bias, n)
        if not 0 < n <= 1 << 24:
            raise ValueError(f"a codebook has 1 to {1 << 24} units, not {n}")
        self.borrowed = (measure, codebook, bias)
        with nogil:
            open_search(&self.search, &measure.space, vectors, n, biases, n_threads)
        if self.search.arena.failed:
            raise MemoryError
        self.singles_until_index = INFINITY
        if screen_pays(&self.search):
            self.singles_until_index = (
                4 * build_cost(&self.search, PROJECTED) * LANES / (n * measure.space.width)
            )

    def __dealloc__(self):
        close_search(&self.search)

    def __reduce__(self):
        return reduce_by_name("Searcher", self.borrowed)

    def for_sparse(self, int n_threads):
        """The same search over sparse rows, laid out on first need."""
        with cython.critical_section(self):
            if self.sparse is None:
                self.sparse = SparseSearcher(*self.borrowed, n_threads)
            return self.sparse

    cdef Index* need_index(self, IndexKind kind, int n_threads) noexcept:
        """Threads that race here each build one, and all but the first throw theirs away."""
        cdef Index* index
        if self.search.indexes[<int>kind] == NULL:
            with nogil:
                index = build_index(&self.search, kind, n_threads)
            with cython.critical_section(self):
                if self.search.indexes[<int>kind] == NULL:
                    self.search.indexes[<int>kind], index = index, NULL
            free_index(index)
        return self.search.indexes[<int>kind]

    def prepare(self, int n_threads):
        """Build the index for complete rows, if this codebook can gain from one."""
        cdef IndexKind kind = index_kind(&self.search, False)
        if build_cost(&self.search, kind) < INFINITY:
            self.need_index(kind, n_threads)

    cdef Index* choose_index(self, const Job* job, int n_threads) noexcept:
        cdef IndexKind kind = index_kind(&self.search, mostly_gaps(&job.rows))
        cdef double n_tiles = job.rows.n / <double>TILE
        if not could_prune(&self.search, kind, job.hinted, job.scan_steps):
            return NULL
        if n_tiles < 2 * N_PROBES and not screens_flat(&self.search):  # too few rows for packets
            return NULL
        if self.search.indexes[<int>kind] == NULL:
            self.search.cycles_scanned += n_tiles * job.scan_steps
            if self.search.cycles_scanned < PAYBACK * build_cost(&self.search, kind):
                return NULL
        return self.need_index(kind, n_threads)

    def find(
        self, cnp.ndarray table, Py_ssize_t k, cnp.ndarray winners not None,
        cnp.ndarray distances, int n_threads, bint rough=False, bint hinted=False,
        bint prune=True,
    ):
        """Write each row's k winners. False if a row is out of range.

        `rough` allows float32 distances. `hinted` says that `winners` holds earlier winners.
        """
        cdef Job job
        cdef Rounded rounded
        cdef Arena arena = new_arena()
        if not 0 < k <= self.search.n_units or (k > 1 and (rough or hinted)):
            raise ValueError(f"cannot find {k} winners")
        job.search = &self.search
        job.rows = as_rows(table, self.search.space.width)
        job.results = as_results(job.rows.n, k, winners, distances, rough)
        job.hinted = hinted
        job.index = NULL
        choose_scan(&job, &rounded, &arena)
        if prune and uses_tiles(&job):
            job.index = self.choose_index(&job, n_threads)
        try:
            return self.run(&job, n_threads)
        finally:
            release(&arena)

    cdef run(self, const Job* job, int n_threads):
        """In slices: the first is short enough for the worst case, and the clock sizes the rest."""
        cdef Py_ssize_t start = 0, status = 0
        cdef double steps = 0, began
        cdef double length = 2e7 * LANES / row_cycles(&self.search, job.results.k)
        cdef Job part
        length = n_threads * max(TILE, length)
        while start < job.rows.n and status == 0:
            part = slice_job(job, start, <Py_ssize_t>min(length, 1 << 24))
            began = monotonic()
            with nogil:
                status = find_all(&part, n_threads, &steps)
            PyErr_CheckSignals()
            length *= min(4, PAUSE_SECONDS / max(monotonic() - began, 1e-6))
            length = max(length, n_threads * TILE)
            start += part.rows.n
        if status < 0:
            raise MemoryError
        self.steps += steps
        self.scan_steps += ceil_div(job.rows.n, TILE) * scan_cost(&self.search)
        self.pruning_lost = job.index != NULL and job.index.lost and (
            steps > 0.9 * ceil_div(job.rows.n, TILE) * job.scan_steps
        )
        return status == 0


def principal_components(
    Measure measure not None, cnp.ndarray table, Py_ssize_t n_axes, int n_threads
):
    """A basis for most of the variance of complete rows, and their coordinates on it.

    Both are in the measure's space, around the rows' mean.
    """
    cdef Rows rows = as_rows(table, measure.space.width)
    cdef Py_ssize_t padded = measure.space.padded
    cdef Arena arena = new_arena()
    cdef Frame frame
    cdef Matrix matrix
    cdef bint done = False
    if not 0 < n_axes <= MAX_AXES or rows.n == 0:
        raise ValueError(f"cannot find {n_axes} axes of {rows.n} rows")
    axes = np.empty((n_axes + UNITS_PER_STEP, tile_stride(rows.width)), np.float32)
    places = np.empty((n_axes + UNITS_PER_STEP, tile_stride(rows.n)), np.float32)
    cdef float[:, ::1] axes_view = axes, places_view = places
    with nogil:
        fit_frame(&frame, &measure.space, &rows, &arena)
        matrix = Matrix(take_floats(&arena, rows.n * padded), rows.width, padded, NULL)
        if not arena.failed:
            frame_rows(&frame, &rows, <float*>matrix.values, padded, n_threads)
            done = principal_axes(
                &matrix, rows.n, n_axes, 4, &axes_view[0, 0], &places_view[0, 0], n_threads
            )
        release(&arena)
    if not done:
        raise MemoryError
    return (
        axes[:n_axes, :rows.width].astype(float), places[:n_axes, :rows.n] / np.float64(frame.gain)
    )
