"""Compare vectors by direction, so that no result depends on the other vectors of a block, to the last bit."""

from libc.math cimport fabs, isfinite, sqrt
from libc.stdint cimport int32_t, int64_t

ctypedef fused real:
    float
    double


def unit_rows(const real[:, ::1] rows, float[:, ::1] out):
    """Scale each row to length 1, or to zeros if it has no direction."""
    cdef Py_ssize_t i, j, width = rows.shape[1]
    cdef double largest, total, cell
    with nogil:
        for i in range(rows.shape[0]):
            largest = total = 0
            for j in range(width):
                cell = fabs(rows[i, j])
                largest = cell if cell > largest else largest
            for j in range(width):
                cell = rows[i, j] / largest  # Squares of the cells themselves could overflow.
                total += cell * cell
            if isfinite(total):
                total = 1 / sqrt(total)
                for j in range(width):
                    out[i, j] = <float> (rows[i, j] / largest * total)
            else:
                for j in range(width):
                    out[i, j] = 0


cdef inline void keep_higher(
    const float* scores, float offset, int32_t label, float* best, int32_t* winner, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i
    cdef float score, held
    cdef int32_t higher
    for i in range(n):
        score, held = scores[i] + offset, best[i]
        higher = -<int32_t> (score > held)
        winner[i] = (label & higher) | (winner[i] & ~higher)
        best[i] = score if score > held else held


def best_labels(
    const float[:, ::1] scores,
    const float[::1] offsets,
    const int32_t[::1] labels,
    const int64_t[::1] starts,
    float[:, ::1] best,
    int32_t[:, ::1] winners,
):
    """For each member and sample, the label of the first of its lines with the highest score plus offset."""
    cdef Py_ssize_t member, line
    with nogil:
        for member in range(winners.shape[0]):
            for line in range(starts[member], starts[member + 1]):
                keep_higher(
                    &scores[line, 0], offsets[line], labels[line],
                    &best[member, 0], &winners[member, 0], scores.shape[1],
                )


cdef inline bint count_sure(
    const float* rough, const float* low, const float* high, int32_t* counts, Py_ssize_t n
) noexcept nogil:
    """Count what reaches `high`, and say whether anything else reaches `low`."""
    cdef Py_ssize_t i
    cdef int32_t sure, doubt = 0
    for i in range(n):
        sure = rough[i] >= high[i]
        doubt |= sure ^ (rough[i] >= low[i])
        counts[i] += sure
    return doubt


def count_near(
    const float[:, ::1] rough,
    const float[:, ::1] rows,
    const int32_t[::1] labels,
    const float[:, ::1] samples,
    const double[::1] thresholds,
    const float[::1] low,
    const float[::1] high,
    int32_t[:, ::1] counts,
):
    """Add 1 to `counts[label, sample]` for each row whose product with the sample reaches its threshold.

    `rough` holds those products as BLAS rounds them. From `low` to `high` that could decide, so there the
    product is summed again, in double precision and in one fixed order.
    """
    cdef Py_ssize_t row, i, j, n = samples.shape[0]
    cdef double product
    with nogil:
        for row in range(rows.shape[0]):
            if count_sure(&rough[row, 0], &low[0], &high[0], &counts[labels[row], 0], n):
                for i in range(n):
                    if (rough[row, i] >= low[i]) & (rough[row, i] < high[i]):
                        product = 0
                        for j in range(rows.shape[1]):
                            product += <double> rows[row, j] * samples[i, j]
                        counts[labels[row], i] += product >= thresholds[i]
