# From NumPy arrays to the kernels' structs. Each function checks what memory safety rests on;
# messages for users come from the Python layer, before this.

cdef Rows as_rows(cnp.ndarray table, Py_ssize_t width) except *:
    cdef int kind = cnp.PyArray_TYPE(table)
    if not (
        cnp.PyArray_NDIM(table) == 2 and cnp.PyArray_DIM(table, 1) == width
        and (kind == cnp.NPY_FLOAT or kind == cnp.NPY_DOUBLE) and cnp.PyArray_ISBEHAVED_RO(table)
        and (width == 1 or cnp.PyArray_STRIDE(table, 1) == cnp.PyArray_ITEMSIZE(table)
             or cnp.PyArray_DIM(table, 0) == 0)
    ):
        raise ValueError(f"expected contiguous float rows of {width} values")
    return Rows(
        cnp.PyArray_BYTES(table), kind == cnp.NPY_DOUBLE, cnp.PyArray_DIM(table, 0), width,
        cnp.PyArray_STRIDE(table, 0),
    )


cdef void* as_buffer(cnp.ndarray array, int kind, Py_ssize_t size) except? NULL:
    if array is None:
        return NULL
    if not (
        cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), kind) and cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_SIZE(array) == size
    ):
        raise ValueError(f"expected a contiguous array of {size} values, of type number {kind}")
    return cnp.PyArray_DATA(array)


cdef double* as_doubles(cnp.ndarray array, Py_ssize_t size) except? NULL:
    return <double*>as_buffer(array, cnp.NPY_DOUBLE, size)


cdef Py_ssize_t* as_indices(cnp.ndarray array, Py_ssize_t size) except? NULL:
    return <Py_ssize_t*>as_buffer(array, cnp.NPY_INTP, size)


cdef Results as_results(
    Py_ssize_t n_rows, Py_ssize_t k, cnp.ndarray winners, cnp.ndarray distances, bint rough
) except *:
    return Results(
        k, NO_DISTANCES if distances is None else ROUGH_DISTANCES if rough else EXACT_DISTANCES,
        as_indices(winners, n_rows * k), as_doubles(distances, n_rows * k),
    )


cdef tuple reduce_by_name(str name, tuple arguments):
    from csom._kernels import rebuild
    return rebuild, (name, *arguments)


@cython.final
cdef class Measure:
    """A metric, with each feature's factor."""

    cdef Space space
    cdef cnp.ndarray factor

    def __cinit__(self, int metric, double p, cnp.ndarray factor not None):
        cdef Py_ssize_t width = len(factor), padded = round_up(width, LANES)
        self.factor = np.zeros(padded)
        self.factor[:width] = factor
        self.space = Space(<Metric>metric, p, width, padded, as_doubles(self.factor, padded))

    def __reduce__(self):
        factor = self.factor[:self.space.width]
        return reduce_by_name("Measure", (<int>self.space.metric, self.space.p, factor))

    def pairwise(self, cnp.ndarray table, cnp.ndarray targets, cnp.ndarray out, int n_threads):
        """Fill `out`, of float32 or float64. False if a row is out of range."""
        cdef Rows rows = as_rows(table, self.space.width), part
        cdef Py_ssize_t n = len(targets), start = 0, status = 0
        cdef const double* vectors = as_doubles(targets, n * self.space.width)
        cdef bint narrow = cnp.PyArray_TYPE(out) == cnp.NPY_FLOAT
        cdef void* values = as_buffer(out, cnp.NPY_FLOAT if narrow else cnp.NPY_DOUBLE, rows.n * n)
        cdef Py_ssize_t length = n_threads * round_up(1 + (1 << 23) // (1 + n * rows.width), BAND)
        while start < rows.n and status == 0:
            if rows.n - start - length < HELD_ROWS:  # on their own, so few would round differently
                length = rows.n - start
            part = slice_rows(&rows, start, length)
            with nogil:
                if narrow:
                    status = fill_distances(
                        &self.space, &part, vectors, n, <float*>values + start * n, n_threads
                    )
                else:
                    status = fill_distances(
                        &self.space, &part, vectors, n, <double*>values + start * n, n_threads
                    )
            PyErr_CheckSignals()
            start += length
        if status < 0:
            raise MemoryError
        return status == 0

    def paired(
        self, const double[:, ::1] vectors, const Py_ssize_t[::1] first,
        const Py_ssize_t[::1] second, int n_threads,
    ):
        """The distance from vectors[first[i]] to vectors[second[i]], for each i."""
        cdef Py_ssize_t i, n = len(first)
        if vectors.shape[1] != self.space.width or len(second) != n:
            raise ValueError("the shapes differ")
        out = np.empty(n)
        cdef double[::1] view = out
        n_threads = team_size(n * (16 + self.space.width / 4.0), n_threads)
        for i in prange(n, nogil=True, num_threads=n_threads, schedule="static"):
            view[i] = exact_distance(&self.space, &vectors[first[i], 0], &vectors[second[i], 0])
        return out


def pack(const number[:, :] source, real[:, ::1] target, int n_threads):
    """Copy a table of any layout and number type into contiguous float rows."""
    if source.shape[0] != target.shape[0] or source.shape[1] != target.shape[1]:
        raise ValueError("the shapes differ")
    with nogil:
        pack_rows(
            &source[0, 0], source.strides[0] // <Py_ssize_t>sizeof(number),
            source.strides[1] // <Py_ssize_t>sizeof(number), source.shape[0], source.shape[1],
            &target[0, 0], n_threads,
        )
