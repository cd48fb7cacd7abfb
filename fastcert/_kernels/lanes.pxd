"""Lines of float32 whose length is a multiple of LANES.

Each block passes through a local array, which the compiler keeps in vector registers. So the lines may be the same.
"""

cdef enum:
    LANES = 32


cdef inline void clear(float* a, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        a[i] = 0


cdef inline double total(float* lanes) noexcept nogil:
    """The sum of LANES numbers, which are overwritten."""
    cdef Py_ssize_t i
    for i in range(8):
        lanes[i] = (lanes[i] + lanes[i + 8]) + (lanes[i + 16] + lanes[i + 24])
    for i in range(4):
        lanes[i] += lanes[i + 4]
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])


cdef inline double dot(const float* a, const float* b, Py_ssize_t n) noexcept nogil:
    cdef float block[LANES]
    cdef Py_ssize_t part, i
    for i in range(LANES):
        block[i] = a[i] * b[i]
    for part in range(1, n // LANES):
        for i in range(LANES):
            block[i] += a[part * LANES + i] * b[part * LANES + i]
    return total(block)


cdef inline void combine(float* out, const float* a, float factor, const float* b, Py_ssize_t n) noexcept nogil:
    """out = a + factor * b."""
    cdef float block[LANES]
    cdef Py_ssize_t part, i
    for part in range(n // LANES):
        for i in range(LANES):
            block[i] = a[part * LANES + i] + factor * b[part * LANES + i]
        for i in range(LANES):
            out[part * LANES + i] = block[i]


cdef inline void add(float* out, float factor, const float* b, Py_ssize_t n) noexcept nogil:
    """out += factor * b."""
    combine(out, out, factor, b, n)


cdef inline void assign(float* out, float factor, const float* b, Py_ssize_t n) noexcept nogil:
    """out = factor * b."""
    cdef float block[LANES]
    cdef Py_ssize_t part, i
    for part in range(n // LANES):
        for i in range(LANES):
            block[i] = factor * b[part * LANES + i]
        for i in range(LANES):
            out[part * LANES + i] = block[i]
