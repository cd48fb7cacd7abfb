"""Vote counting, a tile of samples at a time, with one-byte counters that the compiler vectorises."""

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastcert._kernels.simd cimport cloned

ctypedef fused vote_t:
    uint8_t
    uint16_t

cdef enum:
    TILE = 32
    HALF = 32
    LANES = 2 * HALF
    STRETCH = 31 * LANES  # so that eight lanes add up within a byte
    FEW_CLASSES = 50      # past this, one pass for every five classes loses to a plain histogram

cdef uint8_t SKIP[2 * LANES]  # from entry n on, a mask that hides all but the last n votes of a block
memset(SKIP, 255, LANES)


cdef inline void add_block(uint8_t[5][LANES] lanes, const uint8_t* votes, const uint8_t* skip, uint8_t first) noexcept nogil:
    """Count a block of votes. A block with a mask starts the count afresh."""
    cdef uint8_t vote, kept = 0 if skip else 255
    cdef int lane
    for lane in range(LANES):
        vote = votes[lane] | skip[lane] if skip else votes[lane]
        lanes[0][lane] = (lanes[0][lane] & kept) + (vote == first)
        lanes[1][lane] = (lanes[1][lane] & kept) + (vote == <uint8_t> (first + 1))
        lanes[2][lane] = (lanes[2][lane] & kept) + (vote == <uint8_t> (first + 2))
        lanes[3][lane] = (lanes[3][lane] & kept) + (vote == <uint8_t> (first + 3))
        lanes[4][lane] = (lanes[4][lane] & kept) + (vote == <uint8_t> (first + 4))


cdef inline void count_five(
    const uint8_t* votes, Py_ssize_t n_rows, Py_ssize_t stride, Py_ssize_t n, uint8_t first, int32_t* counts
) noexcept nogil:
    """Add the first `n` votes of each row for five consecutive classes. It may read a block before a row."""
    cdef uint8_t lanes[5][LANES]
    cdef uint8_t folded[5 * TILE][HALF]
    cdef uint64_t* words = <uint64_t*> folded
    cdef uint64_t word
    cdef uint32_t half
    cdef Py_ssize_t row, block, k, lane, n_blocks = (n - 1) // LANES
    if n_rows < TILE:
        memset(folded, 0, sizeof(folded))
    for row in range(n_rows):
        add_block(lanes, votes + row * stride + n - LANES, SKIP + n - n_blocks * LANES, first)
        for block in range(n_blocks):
            add_block(lanes, votes + row * stride + block * LANES, NULL, first)
        for lane in range(HALF):
            folded[row][lane] = lanes[0][lane] + lanes[0][HALF + lane]
            folded[TILE + row][lane] = lanes[1][lane] + lanes[1][HALF + lane]
            folded[2 * TILE + row][lane] = lanes[2][lane] + lanes[2][HALF + lane]
            folded[3 * TILE + row][lane] = lanes[3][lane] + lanes[3][HALF + lane]
            folded[4 * TILE + row][lane] = lanes[4][lane] + lanes[4][HALF + lane]
    for k in range(5 * TILE):
        word = words[4 * k] + words[4 * k + 1] + words[4 * k + 2] + words[4 * k + 3]
        word = (word & 0x00FF00FF00FF00FFULL) + (word >> 8 & 0x00FF00FF00FF00FFULL)
        half = <uint32_t> (word + (word >> 32))
        counts[k] += (half & 0xFFFF) + (half >> 16)


cdef cloned count(
    const vote_t* votes, Py_ssize_t n_rows, Py_ssize_t n, bint padded, int32_t* counts, Py_ssize_t* n_classes
) noexcept nogil:
    """Count a tile into `counts[class * TILE + row]`, which is zero. `padded` says that a block precedes it."""
    cdef Py_ssize_t row, first, g, stretch, five, half = n_rows * n // 2
    cdef vote_t largest = votes[n_rows * n - 1] if n else 0
    for g in range(half):
        largest = max(largest, <vote_t> max(votes[g], votes[half + g]))
    n_classes[0] = max(2, largest + 1)
    if vote_t is uint8_t:
        if largest < FEW_CLASSES and (padded or n >= LANES):
            for stretch in range((n + STRETCH - 1) // STRETCH):
                g = stretch * STRETCH
                for five in range(largest // 5 + 1):
                    count_five(votes + g, n_rows, n, min(<Py_ssize_t> STRETCH, n - g), 5 * five, counts + 5 * five * TILE)
            return
    # Along one row, each increment would wait for the last. Across too many, they would evict one another.
    for first in range(0, n_rows, 8):
        for g in range(n):
            for row in range(first, min(first + 8, n_rows)):
                counts[votes[row * n + g] * TILE + row] += 1


cdef cloned rank(int32_t* counts, int32_t n_classes, int32_t[4][TILE] out) noexcept nogil:
    """Find the top two of each row of a tile, and leave its counts zero."""
    cdef int32_t first[TILE]
    cdef int32_t most[TILE]
    cdef int32_t second[TILE]
    cdef int32_t next_most[TILE]
    cdef int32_t c, n, leads, places
    cdef Py_ssize_t row
    for row in range(TILE):
        first[row], most[row], second[row], next_most[row] = 0, -1, 0, -1
    for c in range(n_classes):
        for row in range(TILE):
            n, counts[row] = counts[row], 0
            leads, places = -(n > most[row]), -(n > next_most[row])  # masks, which vectorise where branches do not
            second[row] ^= (second[row] ^ c) & places
            second[row] ^= (second[row] ^ first[row]) & leads
            first[row] ^= (first[row] ^ c) & leads
            next_most[row] = max(next_most[row], min(most[row], n))
            most[row] = max(most[row], n)
        counts += TILE
    for row in range(TILE):
        out[0][row], out[1][row], out[2][row], out[3][row] = first[row], most[row], second[row], next_most[row]


def tally(const vote_t[:, ::1] votes, int32_t[:, ::1] scratch, int32_t[:, ::1] counts):
    cdef Py_ssize_t tile, at, n_rows, row, c, n_classes, n = votes.shape[1]
    with nogil:
        for tile in range((votes.shape[0] + TILE - 1) // TILE):
            at = tile * TILE
            n_rows = min(<Py_ssize_t> TILE, votes.shape[0] - at)
            count(&votes[at, 0], n_rows, n, at * n >= LANES, &scratch[0, 0], &n_classes)
            for c in range(min(n_classes, counts.shape[1])):
                for row in range(n_rows):
                    if scratch[c, row]:
                        counts[at + row, c], scratch[c, row] = scratch[c, row], 0


def top_two(const vote_t[:, ::1] votes, int32_t[:, ::1] scratch, Py_ssize_t abstain, int32_t void_votes, int32_t[:, ::1] out, Py_ssize_t start):
    cdef Py_ssize_t tile, at, n_rows, row, k, n_classes, n = votes.shape[1]
    cdef int32_t found[4][TILE]
    with nogil:
        for tile in range((votes.shape[0] + TILE - 1) // TILE):
            at = tile * TILE
            n_rows = min(<Py_ssize_t> TILE, votes.shape[0] - at)
            count(&votes[at, 0], n_rows, n, at * n >= LANES, &scratch[0, 0], &n_classes)
            for row in range(TILE):
                scratch[0, row] -= void_votes
            if 0 <= abstain < n_classes:
                memset(&scratch[abstain, 0], 255, sizeof(found[0]))  # -1 votes
            rank(&scratch[0, 0], n_classes, found)
            for k in range(4):
                memcpy(&out[k, start + at], found[k], n_rows * sizeof(int32_t))


TILE_ROWS = TILE
