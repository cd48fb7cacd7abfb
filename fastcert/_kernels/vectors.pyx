"""The vector algebra of the moment bound's optimiser.

Each variable x_g is a line of float32: its first entry is the mean, and inner products are second moments.
"""

from libc.math cimport INFINITY, exp, fabs, sqrt
from libc.stdint cimport int64_t

from fastcert._kernels.lanes cimport LANES, add, assign, clear, dot, total
from fastcert._kernels.simd cimport cloned

FLOATS = LANES


cdef inline void penalise_block(
    float* products, const float* centre, float penalty, Py_ssize_t n, float* sums
) noexcept nogil:
    cdef float block[LANES]
    cdef float multiplier
    cdef Py_ssize_t i
    for i in range(n):
        multiplier = centre[i] - penalty * products[i]
        block[i] = multiplier if multiplier > <float> 0 else <float> 0
    for i in range(n):
        sums[i] += block[i] * block[i] - centre[i] * centre[i]
    for i in range(n):
        products[i] = block[i]


cdef cloned penalise_line(
    float* products, const float* centre, float penalty, Py_ssize_t n, double* value
) noexcept nogil:
    cdef float sums[LANES]
    cdef Py_ssize_t h = 0
    clear(sums, LANES)
    while h + LANES <= n:
        penalise_block(products + h, centre + h, penalty, LANES, sums)
        h += LANES
    penalise_block(products + h, centre + h, penalty, n - h, sums)
    value[0] += total(sums)


def pair_penalty(float[:, ::1] products, const float[:, ::1] centre, double penalty):
    cdef double value = 0
    cdef Py_ssize_t g
    with nogil:
        for g in range(products.shape[0]):
            products[g, g] = INFINITY
            penalise_line(&products[g, 0], &centre[g, 0], penalty, products.shape[0], &value)
    return value / (2 * penalty)


def add_lines(
    float[:, ::1] a,
    const int64_t[::1] into,
    const double[::1] factors,
    const float[:, ::1] b,
    const int64_t[::1] out_of,
):
    cdef Py_ssize_t at
    with nogil:
        for at in range(into.shape[0]):
            add(&a[into[at], 0], factors[at], &b[out_of[at], 0], a.shape[1])


cdef inline double odds_factor(const double* means, Py_ssize_t n, double quota) noexcept nogil:
    """The factor on the odds of each of these means that makes them sum to `quota`, by Newton's method."""
    cdef double factor = 1, excess, slope, mean
    cdef Py_ssize_t g
    for _ in range(30):
        excess, slope = -quota, 1e-9
        for g in range(n):
            mean = factor * means[g] / (1 + (factor - 1) * means[g])
            excess, slope = excess + mean, slope + mean * (1 - mean)
        factor *= exp(min(max(-excess / slope, -1.0), 1.0))
        if fabs(excess) < 1e-3 * slope:
            break
    return factor


cdef cloned place_group(
    float* units, Py_ssize_t n, Py_ssize_t rank, double quota, float* x, float* excess, double* means
) noexcept nogil:
    cdef double factor, scale
    cdef float* unit
    cdef Py_ssize_t g
    for g in range(n):
        unit = units + g * rank
        assign(unit, 1 / sqrt(dot(unit, unit, rank)), unit, rank)
        means[g] = min(max(0.5 + 0.5 * unit[0], 0.0), 1.0)
    factor = odds_factor(means, n, quota)
    clear(excess, rank)
    for g in range(n):
        unit, scale = units + g * rank, 1 / (1 + (factor - 1) * means[g])
        assign(unit, sqrt(factor) * scale, unit, rank)
        add(excess, 0.5, unit, rank)
        means[g] *= factor * scale
        unit[0] = 2 * means[g] - 1
    excess[0] = 0
    for g in range(n):
        assign(x + g * rank, 0.5, units + g * rank, rank)
        add(x + g * rank, -1.0 / n, excess, rank)
        x[g * rank] = means[g]


def place(
    float[:, ::1] units,
    const int64_t[::1] group_starts,
    const int64_t[::1] quotas,
    float[:, ::1] x,
    float[:, ::1] excess,
    double[::1] means,
):
    cdef Py_ssize_t group, first, n
    with nogil:
        for group in range(quotas.shape[0]):
            first, n = group_starts[group], group_starts[group + 1] - group_starts[group]
            place_group(&units[first, 0], n, x.shape[1], quotas[group], &x[first, 0], &excess[group, 0], &means[0])


cdef cloned pull_back_group(
    const float* units, Py_ssize_t n, Py_ssize_t rank, float* force, float* gradients, double* radial
) noexcept nogil:
    cdef double across = 0, room = 1e-6
    cdef const float* unit
    cdef float* gradient
    cdef Py_ssize_t g
    for g in range(n):
        add(force, 1.0 / n, gradients + g * rank, rank)
    for g in range(n):
        unit, gradient = units + g * rank, gradients + g * rank
        add(gradient, -1, force, rank)
        radial[g] = dot(gradient, unit, rank)
        across += gradient[0] - radial[g] * unit[0]
        room += 1 - <double> unit[0] * unit[0]
    for g in range(n):
        unit, gradient = units + g * rank, gradients + g * rank
        gradient[0] -= across / room  # the multiplier of the quota on the means
        radial[g] -= across / room * unit[0]
        add(gradient, -radial[g], unit, rank)
        assign(gradient, 0.5, gradient, rank)


def pull_back(
    const float[:, ::1] units,
    const int64_t[::1] group_starts,
    float[:, ::1] forces,
    float[:, ::1] gradient,
    double[::1] radial,
):
    cdef Py_ssize_t group, first, n
    with nogil:
        for group in range(forces.shape[0]):
            first, n = group_starts[group], group_starts[group + 1] - group_starts[group]
            pull_back_group(
                &units[first, 0], n, units.shape[1], &forces[group, 0], &gradient[first, 0], &radial[first]
            )


cdef cloned two_loops(
    const float[:, ::1] steps, const float[:, ::1] changes, Py_ssize_t n_seen, float* direction, double* alphas
) noexcept nogil:
    cdef Py_ssize_t memory = steps.shape[0], n = steps.shape[1], oldest = max(0, n_seen - memory), age, i
    for age in range(n_seen - 1, oldest - 1, -1):
        i = age % memory
        alphas[i] = dot(&steps[i, 0], direction, n)
        add(direction, -alphas[i], &changes[i, 0], n)
    i = (n_seen - 1) % memory
    assign(direction, 1 / dot(&changes[i, 0], &changes[i, 0], n), direction, n)
    for age in range(oldest, n_seen):
        i = age % memory
        add(direction, alphas[i] - dot(&changes[i, 0], direction, n), &steps[i, 0], n)


def quasi_newton(
    const float[:, ::1] steps,
    const float[:, ::1] changes,
    Py_ssize_t n_seen,
    float[:, ::1] direction,
    double[::1] alphas,
):
    with nogil:
        two_loops(steps, changes, n_seen, &direction[0, 0], &alphas[0])
