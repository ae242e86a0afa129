# The k best of the units offered: least key first, and the lowest index among equal keys.

cdef struct Podium:  # a heap with the worst place on top, until it is sorted
    Py_ssize_t k
    Py_ssize_t n
    Py_ssize_t* units
    double* keys


cdef inline bint comes_after(
    const Podium* podium, Py_ssize_t place, double key, Py_ssize_t unit
) noexcept nogil:
    return podium.keys[place] > key or (podium.keys[place] == key and podium.units[place] > unit)


cdef inline void put(Podium* podium, Py_ssize_t place, double key, Py_ssize_t unit) noexcept nogil:
    podium.keys[place] = key
    podium.units[place] = unit


cdef void replace_worst(Podium* podium, Py_ssize_t n, double key, Py_ssize_t unit) noexcept nogil:
    cdef Py_ssize_t place = 0, child = 1
    while child < n:
        if child + 1 < n and comes_after(
            podium, child + 1, podium.keys[child], podium.units[child]
        ):
            child += 1
        if not comes_after(podium, child, key, unit):
            break
        put(podium, place, podium.keys[child], podium.units[child])
        place = child
        child = 2 * place + 1
    put(podium, place, key, unit)


cdef inline void offer(Podium* podium, double key, Py_ssize_t unit) noexcept nogil:
    cdef Py_ssize_t place = podium.n, parent
    if place == podium.k:
        if comes_after(podium, 0, key, unit):
            replace_worst(podium, podium.n, key, unit)
        return
    podium.n += 1
    while place > 0:
        parent = (place - 1) // 2
        if comes_after(podium, parent, key, unit):
            break
        put(podium, place, podium.keys[parent], podium.units[parent])
        place = parent
    put(podium, place, key, unit)


cdef inline void sort_podium(Podium* podium) noexcept nogil:
    cdef Py_ssize_t last, unit
    cdef double key
    for last in range(podium.n - 1, 0, -1):
        key, unit = podium.keys[last], podium.units[last]
        put(podium, last, podium.keys[0], podium.units[0])
        replace_worst(podium, last, key, unit)


cdef inline void refuse(Podium* podium, int status) noexcept nogil:
    cdef Py_ssize_t place
    for place in range(podium.k):
        put(podium, place, NAN, status)
