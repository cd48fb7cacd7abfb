"""Building rows, and the exact reductions that make them fewer."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t

ctypedef fused vote_t:
    uint8_t
    uint16_t

cdef enum:
    MOST_KEEPERS = 8  # rows that a clause is compared with, which keeps a sample's cost linear in its rivals


def vote_gains(const vote_t[:, ::1] votes, const int32_t[:, ::1] names, uint8_t[:, ::1] gain):
    cdef Py_ssize_t k, g, n = votes.shape[1]
    cdef const vote_t* ballots
    cdef uint8_t* row
    cdef vote_t leader, rival, ally
    cdef uint8_t top
    with nogil:
        for k in range(names.shape[0]):
            ballots, row = &votes[names[k, 0], 0], &gain[k, 0]
            leader, rival = names[k, 1], names[k, 2]
            ally, top = rival, 2
            if names[k, 3] >= 0:
                ally, top = names[k, 3], 3
            for g in range(n):
                row[g] = top if ballots[g] == leader else (ballots[g] != rival) & (ballots[g] != ally)


cdef inline bint implies(
    const uint8_t* a, int64_t need_a, const uint8_t* b, int64_t need_b, Py_ssize_t n, int64_t controlled
) noexcept nogil:
    """Whether every set of at most `controlled` members that meets row `a` also meets row `b`."""
    cdef Py_ssize_t g
    cdef uint8_t excess, largest = 0, top = 0, steepest = 0
    cdef int32_t total = 0
    if need_a < need_b:
        return False
    for g in range(n):
        excess = max(a[g], b[g]) - b[g]
        total += excess
        largest = max(largest, excess)
        top = max(top, a[g])
        steepest = max(steepest, <uint8_t> (a[g] + excess))
    if need_a - min(<int64_t> total, controlled * largest) >= need_b:
        return True
    # If each member's excess is at most what it falls short of the top gain, the slack of `a` caps their sum.
    return steepest <= top and 2 * need_a - top * controlled >= need_b


def mark_dominated(
    const uint8_t[:, ::1] gain,
    const int32_t[::1] need,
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
                        &gain[k, 0], need[k], &gain[keepers[j], 0], need[keepers[j]], gain.shape[1], controlled
                    )
            if not dominated[clause] and last == first + 1 and n_keepers < MOST_KEEPERS:
                keepers[n_keepers] = first
                n_keepers += 1


def mark_maximal(
    const int64_t[::1] starts, const int32_t[::1] members, uint64_t[:, ::1] holders, uint8_t[::1] maximal
):
    cdef Py_ssize_t row, word, j, size = 0, n_kept = 0, n_larger = 0
    cdef uint64_t supersets
    with nogil:
        for row in range(starts.shape[0] - 1):
            if starts[row + 1] - starts[row] != size:
                size, n_larger = starts[row + 1] - starts[row], n_kept
            supersets = 0
            for word in range((n_larger + 63) // 64):
                supersets = ~(<uint64_t> 0)
                for j in range(starts[row], starts[row + 1]):
                    supersets &= holders[word, members[j]]
                    if not supersets:
                        break
                if supersets:
                    break
            maximal[row] = not supersets
            if maximal[row] and n_kept < 64 * holders.shape[0]:
                for j in range(starts[row], starts[row + 1]):
                    holders[n_kept // 64, members[j]] |= (<uint64_t> 1) << (n_kept % 64)
                n_kept += 1
