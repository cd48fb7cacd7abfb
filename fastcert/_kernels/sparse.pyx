"""Sparse forms of dense constraints."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

ctypedef fused gain_t:
    uint8_t
    uint16_t

cdef enum:
    WINDOW = 6  # earlier constraints tried as a parent, besides the sample's first


cdef inline double covariance(const gain_t* a, const gain_t* b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t g
    cdef int32_t sum_a = 0, sum_b = 0
    cdef int64_t cross = 0
    cdef int32_t small_cross = 0
    for g in range(n):
        sum_a += a[g]
        sum_b += b[g]
        if gain_t is uint8_t:
            small_cross += <uint16_t> (a[g] * b[g])
        else:
            cross += <int64_t> a[g] * b[g]
    return cross + small_cross - <double> sum_a * sum_b / n


def choose_parents(const gain_t[:, ::1] gain, const int64_t[::1] starts, double[::1] spread, uint8_t[::1] back):
    cdef Py_ssize_t i, k, j, first, n = gain.shape[1]
    cdef double best = 0, fit
    with nogil:
        for i in range(starts.shape[0] - 1):
            first = starts[i]
            if starts[i + 1] == first + 1:
                continue
            for k in range(first, starts[i + 1]):
                spread[k] = (covariance(&gain[k, 0], &gain[k, 0], n) + 1e-9) ** 0.5
                for j in range(max(first, k - 255), k):
                    if j == first or j >= k - WINDOW:
                        fit = covariance(&gain[k, 0], &gain[j, 0], n) / spread[j]
                        if not back[k] or fit > best:
                            best, back[k] = fit, k - j


def count_entries(
    const gain_t[:, ::1] gain, const uint8_t[::1] back, gain_t[::1] top, uint8_t[::1] relative, int64_t[::1] sizes
):
    cdef Py_ssize_t k, g, n = gain.shape[1]
    cdef const gain_t* constraint
    cdef const gain_t* parent
    cdef gain_t largest
    cdef int32_t below_top, off_parent
    with nogil:
        for k in range(gain.shape[0]):
            constraint, parent = &gain[k, 0], &gain[k - back[k], 0]
            largest = below_top = off_parent = 0
            for g in range(n):
                largest = max(largest, constraint[g])
            for g in range(n):
                below_top += constraint[g] != largest
                off_parent += constraint[g] != parent[g]
            top[k] = largest
            relative[k] = back[k] > 0 and off_parent < below_top
            sizes[k] = off_parent if relative[k] else below_top


def fill_entries(
    const gain_t[:, ::1] gain,
    const uint8_t[::1] back,
    const gain_t[::1] top,
    const uint8_t[::1] relative,
    uint16_t[::1] columns,
    float[::1] values,
):
    cdef Py_ssize_t k, g, at = 0
    cdef int32_t value
    with nogil:
        for k in range(gain.shape[0]):
            for g in range(gain.shape[1]):
                value = gain[k, g] - (gain[k - back[k], g] if relative[k] else top[k])
                columns[at], values[at] = g, value
                at += value != 0
