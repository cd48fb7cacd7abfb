"""Scores of linear and tree members, each summed in one fixed order that no other sample has a part in."""

from libc.stdint cimport int32_t, int64_t, uint8_t

cdef extern from *:
    """
    /* Not the clones of simd.pxd: they fuse a product with a sum, so the last bit would follow the processor. */
    #if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 6
    #define FASTCERT_UNFUSED __attribute__((target_clones("avx2", "default")))
    #else
    #define FASTCERT_UNFUSED
    #endif
    """
    ctypedef void unfused "FASTCERT_UNFUSED void"

ctypedef fused cell:
    float
    double

cdef enum:
    LANES = 16
    PLAIN = 0
    CATEGORY = 2

cdef enum:
    FEATURES = 0
    LINES = 1
    TREES = 2
    WEIGHTS = 3
    MOST_DEVIATIONS = 5


cdef inline void encode(
    const cell* cells, Py_ssize_t width, Py_ssize_t n, uint8_t kind, double centre, double spread, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double value
    if kind == CATEGORY:
        for i in range(n):
            out[i] = cells[i * width] == centre
    elif kind == PLAIN and centre == 0 and spread == 1:
        for i in range(n):
            out[i] = cells[i * width]
    elif kind == PLAIN:
        for i in range(n):
            out[i] = (cells[i * width] - centre) / spread
    else:
        for i in range(n):
            value = (cells[i * width] - centre) / spread
            value = value if value == value else 0
            out[i] = min(max(value, -<double> MOST_DEVIATIONS), <double> MOST_DEVIATIONS)


cdef unfused weigh(
    const double* features, const double* weights, Py_ssize_t n_features, double* out
) noexcept nogil:
    cdef double sums[LANES]
    cdef Py_ssize_t i, j
    for i in range(LANES):
        sums[i] = 0
    for j in range(n_features):
        for i in range(LANES):
            sums[i] += weights[j] * features[j * LANES + i]
    for i in range(LANES):
        out[i] = sums[i]


cdef inline void descend(
    const int32_t* nodes,
    const float* thresholds,
    const cell* features,
    Py_ssize_t sample_step,
    Py_ssize_t feature_step,
    Py_ssize_t n,
    int32_t* at,
) noexcept nogil:
    """Walk all samples down one tree in step, with no branch to mispredict. A leaf leads to itself."""
    cdef Py_ssize_t i, node
    cdef int32_t moved = 1
    cdef float value
    for i in range(n):
        at[i] = 0
    while moved:
        moved = 0
        for i in range(n):
            node = at[i]
            value = <float> features[i * sample_step + nodes[4 * node] * feature_step]
            at[i] = nodes[4 * node + 1 + (value > thresholds[node]) + 2 * (value != value)]
            moved |= at[i] ^ node


def score_members(
    const cell[:, ::1] cells,
    const int64_t[:, ::1] starts,
    const int32_t[::1] columns,
    const uint8_t[::1] kinds,
    const double[::1] centres,
    const double[::1] spreads,
    const double[::1] weights,
    const double[::1] offsets,
    const int64_t[::1] tree_starts,
    const int32_t[:, ::1] nodes,
    const float[::1] thresholds,
    const int64_t[::1] leaf_starts,
    const int32_t[::1] leaf_lines,
    const double[::1] leaf_values,
    double[:, ::1] features,
    double[:, :, ::1] scores,
):
    """Fill `scores[sample, member, line]`. The arrays are those of a `Layout`, which has checked every index.

    `starts[member]` is where its features, lines, trees and weights begin. `features` is scratch space.
    """
    cdef Py_ssize_t member, block, first, n, i, j, line, tree, root, n_features, n_lines, n_trees
    cdef Py_ssize_t width = cells.shape[1]
    cdef const int64_t* own
    cdef double sums[LANES]
    cdef int32_t at[LANES]
    with nogil:
        for member in range(scores.shape[1]):
            own = &starts[member, 0]
            n_features = starts[member + 1, FEATURES] - own[FEATURES]
            n_lines = starts[member + 1, LINES] - own[LINES]
            n_trees = starts[member + 1, TREES] - own[TREES]
            for block in range((cells.shape[0] + LANES - 1) // LANES):
                first = block * LANES
                n = min(<Py_ssize_t> LANES, cells.shape[0] - first)
                for j in range(own[FEATURES], own[FEATURES] + n_features):
                    encode(
                        &cells[first, columns[j]], width, n, kinds[j], centres[j], spreads[j],
                        &features[j - own[FEATURES], 0],
                    )
                if not n_trees:
                    for line in range(n_lines):
                        weigh(&features[0, 0], &weights[own[WEIGHTS] + line * n_features], n_features, sums)
                        for i in range(n):
                            scores[first + i, member, line] = sums[i] + offsets[own[LINES] + line]
                    continue
                for i in range(n):
                    for line in range(n_lines):
                        scores[first + i, member, line] = 0
                for tree in range(own[TREES], own[TREES] + n_trees):
                    root = tree_starts[tree]
                    if n_features:
                        descend(&nodes[root, 0], &thresholds[root], &features[0, 0], 1, LANES, n, at)
                    else:
                        descend(&nodes[root, 0], &thresholds[root], &cells[first, 0], width, 1, n, at)
                    for i in range(n):
                        for j in range(leaf_starts[root + at[i]], leaf_starts[root + at[i] + 1]):
                            scores[first + i, member, leaf_lines[j]] += leaf_values[j]
                for i in range(n):
                    for line in range(n_lines):
                        scores[first + i, member, line] /= n_trees
