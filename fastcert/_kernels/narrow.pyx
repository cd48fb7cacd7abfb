"""Validate and narrow class numbers in one pass, since reading wide votes costs more than counting them."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from fastcert._kernels.simd cimport cloned

ctypedef fused wide_t:
    uint16_t
    uint32_t
    uint64_t

ctypedef fused narrow_t:
    uint8_t
    uint16_t

cdef enum:
    BLOCK = 4096


cdef cloned copy(const wide_t* source, narrow_t* target, Py_ssize_t n, wide_t* seen) noexcept nogil:
    cdef wide_t bits = 0
    cdef Py_ssize_t i
    for i in range(n):
        bits |= source[i]
        target[i] = <narrow_t> source[i]
    seen[0] = bits


def narrow(const wide_t[::1] values, narrow_t[::1] out):
    if values.shape[0] != out.shape[0]:
        raise ValueError("values and out differ in length")
    cdef Py_ssize_t start = 0
    cdef wide_t bits = 0
    with nogil:
        while start < values.shape[0] and bits == <narrow_t> bits:
            copy(&values[start], &out[start], min(<Py_ssize_t> BLOCK, values.shape[0] - start), &bits)
            start += BLOCK
    return bits == <narrow_t> bits
