# The Python face of the online rule.

@cython.final
cdef class Stepper:
    """A codebook that learns one row at a time."""

    cdef Learner learner
    cdef Arena arena
    cdef object borrowed

    def __cinit__(
        self, Measure measure not None, Geometry geometry not None, int neighborhood,
        cnp.ndarray codebook not None, cnp.ndarray votes=None,
    ):
        cdef Learner* learner = &self.learner
        cdef Py_ssize_t n = geometry.grid.n_units, d = measure.space.width, unit, j
        cdef Py_ssize_t n_padded = round_up(n, GROUP * DLANES)
        cdef bint voting = measure.space.metric == HAMMING
        cdef const double* values = as_doubles(codebook, n * d)
        cdef const double* leads = as_doubles(votes, n * d)
        self.borrowed = (measure, geometry)
        learner[0] = Learner(
            measure.space, &geometry.grid, <Neighborhood>neighborhood, n,
            n_padded // (GROUP * DLANES), take_doubles(&self.arena, n_padded * d), NULL,
            take_doubles(&self.arena, n_padded), bool((measure.factor[:d] == 1).all()), False,
        )
        if voting:
            learner.votes = take_doubles(&self.arena, n_padded * d)
        if self.arena.failed:
            raise MemoryError
        for unit in range(n_padded):
            learner.handicap[unit] = 0 if unit < n else INFINITY
            for j in range(d):
                weight_at(learner, learner.weights, unit)[j * DLANES] = (
                    values[unit * d + j] if unit < n else 0
                )
                if voting:
                    weight_at(learner, learner.votes, unit)[j * DLANES] = (
                        leads[unit * d + j] if unit < n and leads != NULL else 0
                    )
            if unit < n and inverse_length(&learner.space, double_row(values + unit * d)) == 0:
                learner.zero_units = True

    def __dealloc__(self):
        release(&self.arena)

    def run(
        self, cnp.ndarray table, const Py_ssize_t[::1] order, const double[::1] rates,
        const double[::1] radii, int n_threads,
    ):
        """Take one step on each row in `order`. Gives the winners and their distances."""
        cdef Py_ssize_t n = len(order), step
        cdef Rows rows = as_rows(table, self.learner.space.width)
        if n == 0 or len(rates) != n or len(radii) != n:
            raise ValueError("each step needs a row, a rate and a radius")
        for step in range(n):
            if not 0 <= order[step] < rows.n:
                raise IndexError(f"there is no row {order[step]}")
        winners, distances = np.empty(n, np.intp), np.empty(n)
        cdef Lesson lesson = Lesson(
            rows, n, &order[0], &rates[0], &radii[0], as_indices(winners, n),
            as_doubles(distances, n),
        )
        cdef bint done
        with nogil:
            done = teach(&self.learner, &lesson, n_threads)
        if not done:
            raise MemoryError
        return winners, distances

    cdef object copy_plane(self, double* plane):
        out = np.empty((self.learner.n_units, self.learner.space.width))
        cdef double[:, ::1] view = out
        cdef Py_ssize_t unit
        for unit in range(self.learner.n_units):
            copy_unit(&self.learner, plane, unit, &view[unit, 0])
        return out

    def codebook(self):
        return self.copy_plane(self.learner.weights)

    def votes(self):
        """The rest of a Hamming learner's state; otherwise None."""
        return None if self.learner.votes == NULL else self.copy_plane(self.learner.votes)
