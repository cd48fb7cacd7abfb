"""Vote counting, with small counters packed side by side so that the compiler vectorises it."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

ctypedef fused vote_t:
    uint8_t
    uint16_t

cdef enum:
    LANES = 16
    STRETCH = 127 * LANES  # so that the two words of counters can be added without a byte overflowing
    FEW_CLASSES = 32       # past this, one pass for every five classes loses to a plain histogram


cdef inline int32_t add_lanes(const uint8_t* lanes) noexcept nogil:
    cdef uint64_t words[2]
    cdef uint64_t packed, low_bytes = 0x00FF00FF00FF00FFULL
    memcpy(words, lanes, LANES)
    packed = words[0] + words[1]
    packed = (packed & low_bytes) + (packed >> 8 & low_bytes)
    return <int32_t> (packed * 0x0001000100010001ULL >> 48)


cdef inline int32_t count_five(const uint8_t* votes, Py_ssize_t n, uint8_t first, int32_t* counts) noexcept nogil:
    """Add the votes for five consecutive classes, and return their sum. `n` is a multiple of LANES."""
    cdef uint8_t lanes[5][LANES]
    cdef uint8_t vote
    cdef Py_ssize_t block, lane, k
    cdef int32_t found, total = 0
    memset(lanes, 0, sizeof(lanes))
    for block in range(n // LANES):
        for lane in range(LANES):
            vote = votes[block * LANES + lane] - first
            lanes[0][lane] += vote == 0
            lanes[1][lane] += vote == 1
            lanes[2][lane] += vote == 2
            lanes[3][lane] += vote == 3
            lanes[4][lane] += vote == 4
    for k in range(5):
        found = add_lanes(lanes[k])
        counts[first + k] += found
        total += found
    return total


cdef inline Py_ssize_t count(const vote_t* votes, Py_ssize_t n, int32_t* counts) noexcept nogil:
    """Add one sample's votes to `counts`, which has four entries to spare. Return its largest class."""
    cdef Py_ssize_t g, done = 0, stretch, five, half = n // 2
    cdef vote_t largest = votes[n - 1] if n else 0
    for g in range(half):
        largest = max(largest, <vote_t> max(votes[g], votes[half + g]))
    if vote_t is uint8_t:
        while largest < FEW_CLASSES and n - done >= LANES:
            stretch = min(<Py_ssize_t> STRETCH, (n - done) // LANES * LANES)
            counts[0] += stretch  # class 0 has the votes that no other has
            for five in range((largest + 4) // 5):
                counts[0] -= count_five(votes + done, stretch, 1 + 5 * five, counts)
            done += stretch
    for g in range(done, n):
        counts[votes[g]] += 1
    return largest


def tally(const vote_t[:, ::1] votes, int32_t[:, ::1] counts):
    cdef Py_ssize_t i
    with nogil:
        for i in range(votes.shape[0]):
            count(&votes[i, 0], votes.shape[1], &counts[i, 0])


def top_two(const vote_t[:, ::1] votes, int32_t[::1] counts, Py_ssize_t abstain, int32_t void_votes, int32_t[:, :] out):
    cdef Py_ssize_t i, c, largest
    cdef int32_t first, second, most, next_most, n
    with nogil:
        for i in range(votes.shape[0]):
            largest = count(&votes[i, 0], votes.shape[1], &counts[0])
            counts[0] -= void_votes
            first = second = 0
            most = next_most = -1
            for c in range(max(largest, 1) + 1):
                n = counts[c] if c != abstain else -1
                counts[c] = 0
                second = first if n > most else (<int32_t> c if n > next_most else second)
                next_most = max(next_most, min(most, n))
                first = <int32_t> c if n > most else first
                most = max(most, n)
            out[0, i], out[1, i], out[2, i], out[3, i] = first, most, second, next_most
