# What a map hands to csom.capi, which is compiled once and serves every instruction set.

cdef const char* EXPORT_NAME = b"csom.Map"

cdef struct Export:
    const void* search
    Py_ssize_t n_units
    Py_ssize_t n_features
    Py_ssize_t (*find)(const void* search, const void* x, bint is_double, double* distance) \
        noexcept nogil
