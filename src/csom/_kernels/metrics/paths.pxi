# Shortest ways along a map's net, by Dijkstra's method. Most are a few links long, so a search
# goes no further than it must, and costs nothing for the units that it does not reach.

cdef struct Walk:
    const Py_ssize_t* starts  # unit u's links are those from starts[u] to starts[u + 1]
    const Py_ssize_t* ends
    const double* lengths
    Py_ssize_t origin
    Py_ssize_t* reached_from  # the last origin that reached each unit
    double* ways  # and the shortest way from there so far
    Podium frontier  # its keys are negated ways, so the nearest unit is on top


cdef inline double way_to(const Walk* walk, Py_ssize_t unit) noexcept nogil:
    return walk.ways[unit] if walk.reached_from[unit] == walk.origin else INFINITY


cdef inline void reach_unit(Walk* walk, Py_ssize_t unit, double way) noexcept nogil:
    if way < way_to(walk, unit):
        walk.reached_from[unit], walk.ways[unit] = walk.origin, way
        offer(&walk.frontier, -way, unit)


cdef double walk_to(Walk* walk, Py_ssize_t origin, Py_ssize_t target) noexcept nogil:
    """Goes on from where it stopped, if the origin is the same. Origins must not recur later."""
    cdef Podium* frontier = &walk.frontier
    cdef Py_ssize_t unit, link
    cdef double way
    if origin != walk.origin:
        walk.origin, frontier.n = origin, 0
        reach_unit(walk, origin, 0)
    while frontier.n and -frontier.keys[0] < way_to(walk, target):
        way, unit = -frontier.keys[0], frontier.units[0]
        frontier.n -= 1
        replace_worst(frontier, frontier.n, frontier.keys[frontier.n], frontier.units[frontier.n])
        if way == walk.ways[unit]:
            for link in range(walk.starts[unit], walk.starts[unit + 1]):
                reach_unit(walk, walk.ends[link], way + walk.lengths[link])
    return way_to(walk, target)


def path_lengths(net, const Py_ssize_t[::1] first, const Py_ssize_t[::1] second):
    """The shortest way from each of `first`, which ascends, to each of `second`.

    `net` is a square CSR array of the links' lengths.
    """
    cdef Py_ssize_t n = net.shape[0], n_links = len(net.data), start, i
    net.check_format()
    if net.shape[1] != n or len(first) != len(second) or (np.diff(first) < 0).any():
        raise ValueError("expected a square net, and pairs in order")
    for i in range(len(first)):
        if not (0 <= first[i] < n and 0 <= second[i] < n):
            raise IndexError("there is no such unit")
    starts, ends = net.indptr.astype(np.intp), net.indices.astype(np.intp)
    reached_from, ways = np.full(n, -1, np.intp), np.empty(n)
    units, keys = np.empty(n_links + 1, np.intp), np.empty(n_links + 1)
    cdef Walk walk = Walk(
        as_indices(starts, n + 1), as_indices(ends, n_links), as_doubles(net.data, n_links), -1,
        as_indices(reached_from, n), as_doubles(ways, n),
        Podium(n_links + 1, 0, as_indices(units, n_links + 1), as_doubles(keys, n_links + 1)),
    )
    out = np.empty(len(first))
    cdef double[::1] found = out
    for start in range(0, found.shape[0], 64):
        with nogil:
            for i in range(start, min(start + 64, found.shape[0])):
                found[i] = walk_to(&walk, first[i], second[i])
        PyErr_CheckSignals()
    return out
