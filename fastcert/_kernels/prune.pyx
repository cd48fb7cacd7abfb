"""Building constraints, and the exact reductions that make them fewer."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t

ctypedef fused vote_t:
    uint8_t
    uint16_t

cdef enum:
    BLOCK = 16        # words of a bit set that are intersected at a time
    MOST_KEEPERS = 8  # constraints that a clause is compared with, which keeps a sample's cost linear in its rivals
    WINDOW = 6        # earlier constraints tried as a parent, besides the sample's first


def vote_gains(const vote_t[:, ::1] votes, const int32_t[:, ::1] names, uint8_t[:, ::1] gain):
    cdef Py_ssize_t k, g, n = votes.shape[1]
    cdef const vote_t* ballots
    cdef uint8_t* constraint
    cdef vote_t leader, rival, ally
    cdef uint8_t top
    with nogil:
        for k in range(names.shape[0]):
            ballots, constraint = &votes[names[k, 0], 0], &gain[k, 0]
            leader, rival = names[k, 1], names[k, 2]
            ally, top = rival, 2
            if names[k, 3] >= 0:
                ally, top = names[k, 3], 3
            for g in range(n):
                constraint[g] = top if ballots[g] == leader else (ballots[g] != rival) & (ballots[g] != ally)


cdef inline bint implies(
    const uint8_t* a, int64_t rhs_a, const uint8_t* b, int64_t rhs_b, Py_ssize_t n, int64_t controlled
) noexcept nogil:
    """Whether every set of at most `controlled` members that meets constraint `a` also meets constraint `b`."""
    cdef Py_ssize_t g
    cdef uint8_t excess, largest = 0, top = 0, steepest = 0
    cdef int32_t total = 0
    if rhs_a < rhs_b:
        return False
    for g in range(n):
        excess = max(a[g], b[g]) - b[g]
        total += excess
        largest = max(largest, excess)
        top = max(top, a[g])
        steepest = max(steepest, <uint8_t> (a[g] + excess))
    if rhs_a - min(<int64_t> total, controlled * largest) >= rhs_b:
        return True
    # If each member's excess is at most what it falls short of the top gain, the slack of `a` caps their sum.
    return steepest <= top and 2 * rhs_a - top * controlled >= rhs_b


def mark_dominated(
    const uint8_t[:, ::1] gain,
    const int32_t[::1] rhs,
    const int64_t[::1] clause_starts,
    const int32_t[::1] sample,
    int64_t controlled,
    uint8_t[::1] dominated,
):
    cdef Py_ssize_t keepers[MOST_KEEPERS]
    cdef Py_ssize_t clause, k, j, first, last, n_keepers = 0
    with nogil:
        for clause in range(clause_starts.shape[0] - 1):
            first, last = clause_starts[clause], clause_starts[clause + 1]
            if first and sample[first] != sample[first - 1]:
                n_keepers = 0
            for k in range(first, last):
                for j in range(n_keepers):
                    dominated[clause] = dominated[clause] or implies(
                        &gain[k, 0], rhs[k], &gain[keepers[j], 0], rhs[keepers[j]], gain.shape[1], controlled
                    )
            if not dominated[clause] and last == first + 1 and n_keepers < MOST_KEEPERS:
                keepers[n_keepers] = first
                n_keepers += 1


cdef inline double covariance(const vote_t* a, const vote_t* b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t g
    cdef int32_t sum_a = 0, sum_b = 0
    cdef int64_t cross = 0
    cdef int32_t small_cross = 0
    for g in range(n):
        sum_a += a[g]
        sum_b += b[g]
        if vote_t is uint8_t:
            small_cross += <uint16_t> (a[g] * b[g])
        else:
            cross += <int64_t> a[g] * b[g]
    return cross + small_cross - <double> sum_a * sum_b / n


def choose_parents(const vote_t[:, ::1] gain, const int64_t[::1] starts, double[::1] spread, uint8_t[::1] back):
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


def mark_maximal(
    const int64_t[::1] starts, const int32_t[::1] members, uint64_t[:, ::1] holders, Py_ssize_t n_kept, uint8_t[::1] maximal
):
    cdef Py_ssize_t row, block, j, word
    cdef uint64_t supersets[BLOCK]
    cdef const uint64_t* held
    cdef uint64_t found
    with nogil:
        for row in range(starts.shape[0] - 1):
            found = 0
            for block in range((n_kept + 64 * BLOCK - 1) // (64 * BLOCK)):
                found = ~(<uint64_t> 0)
                for word in range(BLOCK):
                    supersets[word] = found
                for j in range(starts[row], starts[row + 1]):
                    held, found = &holders[members[j], block * BLOCK], 0
                    for word in range(BLOCK):
                        supersets[word] &= held[word]
                        found |= supersets[word]
                    if not found:
                        break
                if found:
                    break
            maximal[row] = not found
            if maximal[row] and n_kept < 64 * holders.shape[1]:
                for j in range(starts[row], starts[row + 1]):
                    holders[members[j], n_kept // 64] |= (<uint64_t> 1) << (n_kept % 64)
                n_kept += 1
    return n_kept
