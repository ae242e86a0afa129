# Rows of float32 or float64, the only form of data that kernels read, and packing into it.

cdef struct Row:
    const char* data
    bint is_double

cdef struct Rows:
    const char* data
    bint is_double
    Py_ssize_t n
    Py_ssize_t width
    Py_ssize_t stride  # bytes from one row to the next

ctypedef fused real:
    float
    double

ctypedef fused number:
    float
    double
    int8_t
    uint8_t
    int16_t
    uint16_t
    int32_t
    uint32_t
    int64_t
    uint64_t

cdef enum:
    # Work, in cycles, that makes it worth waking one more thread.
    CYCLES_PER_THREAD = 60000
    # Row r belongs to part (r // SPAN) % n_parts of a fold, however the rows arrive.
    SPAN = 512
    MAX_PARTS = 32


cdef inline int team_size(double cycles, int n_threads) noexcept nogil:
    return <int>max(1.0, min(<double>n_threads, cycles / CYCLES_PER_THREAD))


cdef inline Row row_at(const Rows* rows, Py_ssize_t i) noexcept nogil:
    return Row(rows.data + i * rows.stride, rows.is_double)


cdef inline Row double_row(const double* values) noexcept nogil:
    return Row(<const char*>values, True)


cdef inline Rows slice_rows(const Rows* rows, Py_ssize_t start, Py_ssize_t n) noexcept nogil:
    return Rows(
        row_at(rows, start).data, rows.is_double, min(n, rows.n - start), rows.width, rows.stride
    )


cdef inline dvec load_chunk(Row row, Py_ssize_t j, Py_ssize_t width) noexcept nogil:
    """The DLANES values from column j on, with zeros past the row's end."""
    if j + DLANES <= width:
        if row.is_double:
            return d_load(<const double*>row.data + j)
        return d_load_floats(<const float*>row.data + j)
    if row.is_double:
        return d_load_first(<const double*>row.data + j, width - j)
    return d_load_first_floats(<const float*>row.data + j, width - j)


cdef inline void prefetch_row(const Rows* rows, Py_ssize_t i) noexcept nogil:
    cdef const char* start = row_at(rows, i).data
    cdef Py_ssize_t line, n_bytes = rows.width * (8 if rows.is_double else 4)
    for line in range(ceil_div(min(n_bytes, 512), 64)):
        prefetch(start + 64 * line)


cdef inline Py_ssize_t first_span(
    Py_ssize_t first_row, Py_ssize_t part, Py_ssize_t n_parts
) noexcept nogil:
    """Where a part's first span starts in a block; negative if it began in the block before."""
    cdef Py_ssize_t span = first_row // SPAN
    return (span + (part - span % n_parts + n_parts) % n_parts) * SPAN - first_row


cdef void pack_rows(
    const number* source, Py_ssize_t row_step, Py_ssize_t column_step,
    Py_ssize_t n, Py_ssize_t width, real* target, int n_threads,
) noexcept nogil:
    """Copy a table of any layout into contiguous rows. Steps count items."""
    cdef Py_ssize_t band, start, stop, group, i, j
    n_threads = team_size(0.5 * n * width, n_threads)
    for band in prange(ceil_div(n, 64), num_threads=n_threads, schedule="static"):
        start = band * 64
        stop = min(start + 64, n)
        if column_step == 1 and row_step == width:
            for i in range(start * width, stop * width):
                target[i] = <real>source[i]
            continue
        # A few columns at a time, so that column-major input stays in the cache.
        for group in range(ceil_div(width, 8)):
            for i in range(start, stop):
                for j in range(8 * group, min(8 * group + 8, width)):
                    target[i * width + j] = <real>source[i * row_step + j * column_step]
