# The float32 frame: rows centred on the codebook's mean and scaled so that it spans about 1.
# Offsets and extreme magnitudes are removed in float64, before anything is rounded.

cdef double EPSILON = 2.0 ** -24  # float32's rounding error
cdef float TAME = 1e24  # squared lengths from here up are left to float64

cdef struct Frame:
    const Space* space
    double gain  # frame distance over true distance
    double* centre
    double* factor  # the space's factor times the gain
    bint narrows  # float32 can do the framing: it holds the centre exactly, and the factors
    float* narrow_centre
    float* narrow_factor


cdef inline void store_framed(
    float* out, dvec x, dvec shrink, dvec centre, dvec factor
) noexcept nogil:
    """Write (centre - x) * factor. Gaps stay NaN, unless their feature has no weight."""
    x = d_mul(d_fnma(x, shrink, centre), factor)
    d_store_floats(out, d_if_less(d_splat(0), factor, x, d_splat(0)))


cdef inline inlined frame_row(const Frame* frame, Row row, float* out) noexcept nogil:
    """Fills whole double vectors."""
    cdef Py_ssize_t j = 0, width = frame.space.width
    cdef const double* centre = frame.centre
    cdef const double* factors = frame.factor
    cdef dvec shrink = d_splat(inverse_length(frame.space, row))
    while j < width:
        store_framed(
            out + j, load_chunk(row, j, width), shrink, d_load(centre + j), d_load(factors + j)
        )
        j += DLANES


cdef inline float squared_length(const float* values, Py_ssize_t padded) noexcept nogil:
    cdef vec total = v_splat(0), x
    cdef Py_ssize_t v
    for v in range(padded // LANES):
        x = v_load(values + v * LANES)
        total = v_fma(x, x, total)
    return v_total(total)


cdef void fit_frame(
    Frame* frame, const Space* space, const Rows* rows, Arena* arena
) noexcept nogil:
    """Set the frame around rows that have no gaps."""
    cdef Py_ssize_t i, j, width = space.width
    cdef dvec shrink, x, extent = d_splat(0)
    cdef int exponent
    frame.space = space
    frame.centre = take_doubles(arena, space.padded)
    frame.factor = take_doubles(arena, space.padded)
    frame.narrow_centre = take_floats(arena, space.padded)
    frame.narrow_factor = take_floats(arena, space.padded)
    if arena.failed:
        return
    memset(frame.centre, 0, space.padded * sizeof(double))
    for i in range(rows.n):
        shrink = d_splat(inverse_length(space, row_at(rows, i)) / rows.n)
        j = 0
        while j < width:
            x = load_chunk(row_at(rows, i), j, width)
            d_store(frame.centre + j, d_fma(x, shrink, d_load(frame.centre + j)))
            j += DLANES
    frame.gain = 1
    if space.metric != COSINE:
        for i in range(rows.n):
            j = 0
            while j < width:
                x = d_sub(load_chunk(row_at(rows, i), j, width), d_load(frame.centre + j))
                extent = d_max(d_abs(d_mul(x, d_load(space.factor + j))), extent)
                j += DLANES
        frexp(-d_least(d_sub(d_splat(0), extent)), &exponent)
        frame.gain = ldexp(1, min(-exponent, 400))
    frame.narrows = space.metric != COSINE
    for j in range(space.padded):
        frame.factor[j] = space.factor[j] * frame.gain
    for j in range(width):
        frame.narrows &= 1e-20 < frame.factor[j] < 1e20 and (
            fabs(frame.centre[j]) * frame.factor[j] < 1e3
        )
    for j in range(space.padded if frame.narrows else 0):
        frame.narrow_centre[j], frame.narrow_factor[j] = frame.centre[j], frame.factor[j]
        frame.centre[j] = frame.narrow_centre[j]


cdef void frame_rows(
    const Frame* frame, const Rows* rows, float* out, Py_ssize_t stride, int n_threads
) noexcept nogil:
    cdef Py_ssize_t i, filled = round_up(rows.width, DLANES)
    n_threads = team_size(rows.n * (10 + rows.width / 2.0), n_threads)
    for i in prange(rows.n, num_threads=n_threads, schedule="static"):
        frame_row(frame, row_at(rows, i), out + i * stride)
        memset(out + i * stride + filled, 0, (stride - filled) * sizeof(float))
