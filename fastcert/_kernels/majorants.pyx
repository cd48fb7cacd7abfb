"""The objective of the moment bound: for each sample, the least quadratic that lies above its flip."""

from libc.math cimport floor, sqrt
from libc.stdint cimport int64_t, uint8_t

from fastcert._kernels.lanes cimport add, assign, clear, dot
from fastcert._kernels.simd cimport cloned

cdef double MOST_CORRELATION = 0.998
# The width over which a sample's bound is blended into the trivial one, 1.
cdef double SOFTNESS = 0.04

cdef enum:
    # The rounds in which the slopes and the correlations of a sample's constraints are fitted to each other.
    SWEEPS = 3

cdef struct Term:
    # The moments of a constraint's slack U with the base, itself and its parent's.
    double mean, square, cross
    double slope, correlation, own, link, curvature, pull

TERM_BYTES = sizeof(Term)


cdef inline double weigh(const uint8_t* back, Py_ssize_t n, Term* terms, double unit) noexcept nogil:
    """Fit the correlations. Return the mean of sum(own l_k^2 - 2 link l_k l_parent); `unit` is base^2."""
    cdef double value = 0, own, parent, both, root, rho, scale
    cdef Term* term
    cdef Term* above
    cdef Py_ssize_t k
    for k in range(n):
        term, above = terms + k, terms + k - back[k]
        own = unit + term.slope * (2 * term.mean + term.slope * term.square)
        if k == 0:
            term.own, term.link, term.correlation, value = 1, 0, 0, own
            continue
        parent = unit + above.slope * (2 * above.mean + above.slope * above.square)
        both = unit + term.slope * term.mean + above.slope * (above.mean + term.slope * term.cross)
        root = sqrt(max((own + parent) * (own + parent) - 4 * both * both, 0.0))
        rho = min(max(2 * both / (own + parent + root + 1e-12), -MOST_CORRELATION), MOST_CORRELATION)
        scale = 1 / (1 - rho * rho)
        term.correlation, term.own, term.link = rho, scale, scale * rho
        above.own += scale * rho * rho
        value += scale * (own - 2 * rho * both + rho * rho * parent)
    return value


cdef inline void solve_slopes(const uint8_t* back, Py_ssize_t n, Term* terms, bint whole) noexcept nogil:
    """The best slopes for the present correlations: one pass of elimination up the tree, and one down."""
    cdef double coupling, ratio, slope, pull
    cdef Term* term
    cdef Term* above
    cdef Py_ssize_t k
    for k in range(n):
        term = terms + k
        term.curvature, term.pull = term.own * term.square, (term.own - term.link) * term.mean
    for k in range(n - 1, 0, -1):
        term, above = terms + k, terms + k - back[k]
        coupling = term.link * term.cross
        ratio = coupling / term.curvature
        above.curvature -= ratio * coupling
        above.pull += ratio * term.pull - term.link * above.mean
    slope = min(max(-terms.pull / terms.curvature, 0.0), 2.0 / 3 if whole else 1.0)
    # U is whole, so a zero halfway between two whole numbers lets the square be lowered.
    terms.slope = 1 / (floor(1 / slope) + 0.5) if whole and slope > 1e-3 else slope
    for k in range(1, n):
        term, above = terms + k, terms + k - back[k]
        pull = term.link * term.cross * above.slope
        term.slope = min(max((pull - term.pull) / term.curvature, 0.0), 1.0)


cdef cloned fit(
    const uint8_t* back,
    Py_ssize_t n,
    const float* slacks,
    const float* base,
    Py_ssize_t rank,
    bint whole,
    double extra,
    Term* terms,
    double* value,
    double* scale,
) noexcept nogil:
    """Find the least mean of a sample's majorant, and the factor that its integrality correction brings."""
    cdef const float* slack
    cdef Term* term
    cdef double unit, correction
    cdef Py_ssize_t k, sweep, sweeps = SWEEPS if n > 1 else 1
    for k in range(n):
        term, slack = terms + k, slacks + k * rank
        term.square = dot(slack, slack, rank) + 1e-6
        if slack[0] >= 0:
            value[0], scale[0] = 1 + slack[0] / sqrt(term.square), 1
            return
        term.mean = slack[0] if whole else dot(slack, base, rank)
        term.cross = dot(slack, slack - back[k] * rank, rank) if k else 0
        term.slope = max(-term.mean / term.square, 0.0)  # Cantelli's, for the constraint alone
    unit = 1 if whole else dot(base, base, rank)
    for sweep in range(sweeps):
        weigh(back, n, terms, unit)
        solve_slopes(back, n, terms, whole and sweep == sweeps - 1)
    correction = terms.slope * terms.slope / 4 if whole else 0
    scale[0] = 1 / (1 - correction)
    value[0] = (weigh(back, n, terms, unit) - correction) * scale[0] + extra


cdef cloned differentiate(
    const uint8_t* back,
    Py_ssize_t n,
    const float* slacks,
    const float* base,
    Py_ssize_t rank,
    const Term* terms,
    double factor,
    float* gradients,
    float* response,
) noexcept nogil:
    cdef Py_ssize_t k, j
    for k in range(n):
        j = k - back[k]
        assign(gradients + k * rank, terms[k].own * terms[k].slope, slacks + k * rank, rank)
        add(gradients + k * rank, terms[k].own - terms[k].link, base, rank)
        if k:
            add(gradients + k * rank, -terms[k].link * terms[j].slope, slacks + j * rank, rank)
            add(gradients + j * rank, -terms[k].link * terms[k].slope, slacks + k * rank, rank)
            add(gradients + j * rank, -terms[k].link, base, rank)
    clear(response, rank)
    for k in range(n):
        add(response, 1, gradients + k * rank, rank)
        assign(gradients + k * rank, 2 * factor * terms[k].slope, gradients + k * rank, rank)


def expected_flips(
    const int64_t[::1] chosen,
    const float[:, ::1] slack,
    float[:, ::1] gradient,
    uint8_t[:, ::1] scratch,
    const int64_t[::1] starts,
    const double[::1] weight,
    const uint8_t[::1] back,
    const float[:, ::1] base,
    const uint8_t[::1] has_rlt,
    const double[::1] extra,
    double[::1] slope,
    double[::1] correlation,
    double[::1] blend,
    float[:, ::1] response,
    double[::1] value,
):
    cdef Term* terms = <Term*> &scratch[0, 0]
    cdef double flips = 0, scale = 1
    cdef Py_ssize_t at, s, first, n, k, rank = slack.shape[1]
    with nogil:
        for at in range(chosen.shape[0]):
            s = chosen[at]
            first, n = starts[s], starts[s + 1] - starts[s]
            fit(
                &back[first], n, &slack[first, 0], &base[s, 0], rank,
                not has_rlt[s], extra[s], terms, &value[s], &scale,
            )
            blend[s] = min(max((1 - value[s]) / SOFTNESS, 0.0), 1.0)
            flips += weight[s] * (1 - blend[s] * (1 - value[s]) + SOFTNESS / 2 * blend[s] * blend[s])
            if blend[s] == 0:
                continue
            for k in range(n):
                slope[first + k], correlation[first + k] = terms[k].slope, terms[k].correlation
            differentiate(
                &back[first], n, &slack[first, 0], &base[s, 0], rank,
                terms, scale * blend[s] * weight[s], &gradient[first, 0], &response[s, 0],
            )
    return flips
