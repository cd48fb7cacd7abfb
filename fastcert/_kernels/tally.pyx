"""Vote counting, with small counters packed side by side so that the compiler vectorises it."""

from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.string cimport memset

ctypedef fused vote_t:
    uint8_t
    uint16_t

cdef enum:
    LANES = 16
    STRETCH = 255 * LANES  # the votes after which a byte-wide counter could overflow
    FEW_CLASSES = 32       # past this, one pass for every four classes loses to a plain histogram


cdef inline void count_four(const uint8_t* votes, Py_ssize_t n, uint8_t first, int32_t* counts) noexcept nogil:
    """Add the votes for four consecutive classes. `n` is a multiple of LANES, at most STRETCH."""
    cdef uint8_t lanes[4][LANES]
    cdef uint8_t b = first + 1, c = first + 2, d = first + 3, vote
    cdef Py_ssize_t block, lane, k
    cdef uint16_t total
    memset(lanes, 0, sizeof(lanes))
    for block in range(n // LANES):
        for lane in range(LANES):
            vote = votes[block * LANES + lane]
            lanes[0][lane] += vote == first
            lanes[1][lane] += vote == b
            lanes[2][lane] += vote == c
            lanes[3][lane] += vote == d
    for k in range(4):
        total = 0
        for lane in range(LANES):
            total += lanes[k][lane]
        counts[first + k] += total


cdef inline Py_ssize_t count(const vote_t* votes, Py_ssize_t n, int32_t* counts) noexcept nogil:
    """Add one sample's votes to `counts`, which has three entries to spare. Return its largest class."""
    cdef Py_ssize_t g, done = 0, stretch, four
    cdef vote_t largest = 0
    for g in range(n):
        largest = max(largest, votes[g])
    if vote_t is uint8_t:
        while largest < FEW_CLASSES and n - done >= 4 * LANES:
            stretch = min(<Py_ssize_t> STRETCH, (n - done) // LANES * LANES)
            for four in range(largest // 4 + 1):
                count_four(votes + done, stretch, 4 * four, counts)
            done += stretch
    for g in range(done, n):
        counts[votes[g]] += 1
    return largest


def tally(const vote_t[:, ::1] votes, int32_t[:, ::1] counts):
    cdef Py_ssize_t i
    with nogil:
        for i in range(votes.shape[0]):
            count(&votes[i, 0], votes.shape[1], &counts[i, 0])


def top_two(const vote_t[:, ::1] votes, int32_t[::1] counts, int32_t[:, ::1] out):
    cdef Py_ssize_t i, c, largest
    cdef int32_t first, second, most, next_most, n
    with nogil:
        for i in range(votes.shape[0]):
            largest = count(&votes[i, 0], votes.shape[1], &counts[0])
            first = second = 0
            most = next_most = -1
            for c in range(max(largest, 1) + 1):
                n = counts[c]
                counts[c] = 0
                second = first if n > most else (<int32_t> c if n > next_most else second)
                next_most = max(next_most, min(most, n))
                first = <int32_t> c if n > most else first
                most = max(most, n)
            out[i, 0], out[i, 1], out[i, 2], out[i, 3] = first, most, second, next_most
