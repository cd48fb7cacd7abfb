"""RLT multipliers from their factors, as `bounds.moment.proof.quadratic` defines them."""

from fastcert._kernels.lanes cimport LANES, clear, total
from fastcert._kernels.simd cimport cloned


cdef inline float below(float value) noexcept nogil:
    return value if value < <float> 0 else <float> 0


cdef inline void expand_block(
    float* joint, float* off_flip, const float* means, float flip, float factor, Py_ssize_t n, float* at_zero
) noexcept nogil:
    """Each slope is how far the means of 1 - x_g and of x_g, times the flip or its opposite, fall below zero."""
    cdef float on[LANES]
    cdef float off[LANES]
    cdef float holds = <float> 1 - flip
    cdef Py_ssize_t i
    for i in range(n):
        on[i] = factor * (below(flip - joint[i]) - below(joint[i]))
        off[i] = factor * (below(holds - means[i] + joint[i]) - below(means[i] - joint[i]))
        at_zero[i] -= below(on[i])
        at_zero[LANES + i] -= below(off[i])
    for i in range(n):
        joint[i] = on[i] - off[i]
    for i in range(n):
        off_flip[i] = off[i]


cdef cloned expand_sample(
    float* joint, float* off_flip, const float* means, float flip, float factor, Py_ssize_t n, float* at_zero
) noexcept nogil:
    cdef float sums[2 * LANES]
    cdef Py_ssize_t g = 0
    clear(sums, 2 * LANES)
    while g + LANES <= n:
        expand_block(joint + g, off_flip + g, means + g, flip, factor, LANES, sums)
        g += LANES
    expand_block(joint + g, off_flip + g, means + g, flip, factor, n - g, sums)
    at_zero[0], at_zero[1] = total(sums), total(&sums[LANES])


def expand(
    float[:, ::1] joint,
    const float[:] flips,
    const float[::1] means,
    const float[::1] strength,
    float[:, ::1] off_flip,
    float[:, ::1] at_zero,
):
    cdef Py_ssize_t s
    with nogil:
        for s in range(flips.shape[0]):
            expand_sample(
                &joint[s, 0], &off_flip[s, 0], &means[0], flips[s], strength[s], means.shape[0], &at_zero[s, 0]
            )
