"""Products with chosen lines of the gains, which are read where they lie, at a byte each."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t

from fastcert._kernels.simd cimport cloned


cdef cloned dot(const uint8_t* gain, const int16_t* shares, Py_ssize_t n, int32_t* out) noexcept nogil:
    cdef int32_t total = 0
    cdef Py_ssize_t g
    for g in range(n):
        total += <int16_t> gain[g] * shares[g]
    out[0] = total


cdef cloned add_four(const uint8_t** gain, const int16_t* pulls, Py_ssize_t n, int32_t* out) noexcept nogil:
    cdef const uint8_t *a = gain[0]
    cdef const uint8_t *b = gain[1]
    cdef const uint8_t *c = gain[2]
    cdef const uint8_t *d = gain[3]
    cdef int16_t p = pulls[0], q = pulls[1], r = pulls[2], s = pulls[3]
    cdef Py_ssize_t g
    for g in range(n):
        out[g] += <int16_t> (p * a[g] + q * b[g] + r * c[g] + s * d[g])


def gains_of(const uint8_t[:, ::1] gain, const int64_t[::1] lines, const int16_t[::1] shares, int32_t[::1] out):
    cdef Py_ssize_t j
    with nogil:
        for j in range(lines.shape[0]):
            dot(&gain[lines[j], 0], &shares[0], gain.shape[1], &out[j])


def add_lines(const uint8_t[:, ::1] gain, const int64_t[::1] lines, const int16_t[::1] pulls, int32_t[::1] out):
    cdef const uint8_t* four[4]
    cdef int16_t weights[4]
    cdef Py_ssize_t j, k, n = lines.shape[0]
    with nogil:
        for j in range(0, n, 4):
            for k in range(4):
                four[k], weights[k] = &gain[lines[min(j + k, n - 1)], 0], pulls[j + k] if j + k < n else 0
            add_four(four, weights, gain.shape[1], &out[0])
