"""Counting flips for 1,024 controlled sets at once, one in each bit of a vector.

A set is a head of moves followed by a tail. A table holds, for each constraint and each level, the tails
that gain at least that level. A head leaves each constraint lacking some level, which picks one vector for
the constraint: the tails that complete it. Carry-save adders then sum those vectors, bit position by bit
position.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from fastcert._kernels.layout cimport Layout, count_met, make_move, unpack
from fastcert._kernels.simd cimport cloned

import numpy as np

cdef enum:
    WORDS = 16
    ALL = 0  # the table begins with a full vector and an empty one
    NONE = 1

BITS, RESERVED = 64 * WORDS, 2


cdef class Search:
    cdef Layout layout
    cdef object owner
    cdef const int32_t[:, ::1] columns, tails
    cdef const int32_t[::1] rhs, entry, again
    cdef const uint8_t[::1] ends
    cdef const int64_t[::1] digit_starts
    cdef int32_t n_levels, level_stride, scratch
    cdef uint64_t[:, ::1] table
    cdef int32_t[::1] picks, repeated, slack, held
    cdef readonly int64_t[::1] best
    cdef readonly int64_t to_beat

    def __init__(self, layout, order, table, tails, start, to_beat):
        self.owner, self.layout = layout, unpack(layout)
        self.columns, self.rhs, self.entry, self.ends = order.columns, order.rhs, order.entry, order.ends
        self.n_levels, self.level_stride, self.scratch = order.n_levels, order.level_stride, order.scratch
        self.again, self.digit_starts = order.again, order.digit_starts
        self.table, self.tails, self.best, self.to_beat = table, tails, start.astype(np.int64), to_beat
        self.picks, self.repeated = np.empty(order.n_picks, np.int32), np.empty_like(order.again)
        self.slack, self.held = np.empty_like(layout.rhs), np.empty(len(layout.columns), np.int32)
        memset(&self.table[ALL, 0], 255, 8 * WORDS)

    def run(self, const int32_t[:, ::1] heads, const int64_t[::1] n_tails):
        cdef Py_ssize_t i
        with nogil:
            for i in range(heads.shape[0]):
                try_head(self, &heads[i, 0], heads.shape[1], n_tails[i])


cdef inline void pick(Search search, const int32_t* head, Py_ssize_t split) noexcept nogil:
    """Choose each constraint's vector."""
    cdef int32_t* picks = &search.picks[0]
    cdef const int32_t* entry = &search.entry[0]
    cdef const int32_t* gain
    cdef int32_t lack, level, n_levels = search.n_levels, stride = search.level_stride
    cdef Py_ssize_t j, k, n = search.rhs.shape[0]
    memcpy(picks, &search.rhs[0], n * sizeof(int32_t))
    for j in range(split):
        gain = &search.columns[head[j], 0]
        for k in range(n):
            picks[k] -= gain[k]
    for k in range(n):
        lack = picks[k]
        level = entry[k] + (lack - 1) * stride
        picks[k] = ALL if lack <= 0 else NONE if lack > n_levels else level


cdef inline uint64_t word(const uint64_t* table, Py_ssize_t vector, Py_ssize_t w) noexcept nogil:
    return table[vector * WORDS + w]


cdef inline Py_ssize_t join(Search search) noexcept nogil:
    """List one vector for each sample with several constraints, after theirs. Return how many."""
    cdef uint64_t met[WORDS]
    cdef uint64_t clause[WORDS]
    cdef uint64_t* table = &search.table[0, 0]
    cdef uint64_t* joined = &search.table[search.scratch, 0]
    cdef int32_t* picks = &search.picks[0]
    cdef const uint8_t* ends = &search.ends[0]
    cdef Py_ssize_t w, k = 0, n = 0
    while k < search.ends.shape[0]:
        for w in range(WORDS):
            met[w] = 0
        while True:
            for w in range(WORDS):
                clause[w] = word(table, picks[k], w)
            while not ends[k]:
                k += 1
                for w in range(WORDS):
                    clause[w] &= word(table, picks[k], w)
            for w in range(WORDS):
                met[w] |= clause[w]
            k += 1
            if ends[k - 1] == 2:
                break
        for w in range(WORDS):
            joined[n * WORDS + w] = met[w]
        picks[search.rhs.shape[0] + n] = search.scratch + n
        n += 1
    return n


cdef inline uint64_t add(uint64_t* total, uint64_t a, uint64_t b) noexcept nogil:
    """A full adder on every bit. Return the carry."""
    cdef uint64_t odd = a ^ b, carry = (a & b) | (odd & total[0])
    total[0] ^= odd
    return carry


cdef inline void add_digit(uint64_t* table, const int32_t* picks, Py_ssize_t n, int64_t digit, uint64_t* carries) noexcept nogil:
    """Add `8 * n` picked vectors to an octal digit, and write the `n` vectors that it carries."""
    cdef uint64_t ones[WORDS]
    cdef uint64_t twos[WORDS]
    cdef uint64_t fours[WORDS]
    cdef uint64_t eights[WORDS]
    cdef uint64_t a, b, low, high
    cdef Py_ssize_t j, w
    for w in range(WORDS):
        ones[w], twos[w], fours[w] = -(digit & 1), -(digit >> 1 & 1), -(digit >> 2 & 1)
    for j in range(n):
        for w in range(WORDS):
            a = add(&ones[w], word(table, picks[0], w), word(table, picks[1], w))
            b = add(&ones[w], word(table, picks[2], w), word(table, picks[3], w))
            low = add(&twos[w], a, b)
            a = add(&ones[w], word(table, picks[4], w), word(table, picks[5], w))
            b = add(&ones[w], word(table, picks[6], w), word(table, picks[7], w))
            high = add(&twos[w], a, b)
            eights[w] = add(&fours[w], low, high)
        for w in range(WORDS):
            carries[j * WORDS + w] = eights[w]
        picks += 8


cdef inline void beating(Search search, Py_ssize_t n_joined, uint64_t* overflow) noexcept nogil:
    """The bits whose vectors weigh more than the count to beat: those whose counter overflows."""
    cdef int32_t* picks = &search.picks[0]
    cdef Py_ssize_t digit, j, w, n_digits = search.digit_starts.shape[0] - 1, carries = search.scratch + n_joined
    cdef Py_ssize_t start = search.ends.shape[0], stop = search.rhs.shape[0] + n_joined
    cdef int64_t counter = (<int64_t> 1 << 3 * n_digits) - 1 - search.to_beat
    for j in range(search.again.shape[0]):
        search.repeated[j] = picks[search.again[j]]
    for digit in range(n_digits):
        for j in range(search.digit_starts[digit], search.digit_starts[digit + 1]):
            picks[stop] = search.repeated[j]
            stop += 1
        for j in range(8):
            picks[stop + j] = NONE
        stop = (stop - start + 7) // 8
        add_digit(&search.table[0, 0], picks + start, stop, counter, &search.table[carries, 0])
        for j in range(stop):
            picks[j] = carries + j
        start, counter = 0, counter >> 3
    memset(overflow, 0, 8 * WORDS)
    for j in range(stop):
        for w in range(WORDS):
            overflow[w] |= search.table[carries + j, w]


cdef inline void recount(Search search, const int32_t* head, Py_ssize_t split, const int32_t* tail) noexcept nogil:
    """Count one set exactly: the table counts a member twice if two moves share it."""
    cdef const Layout* layout = &search.layout
    cdef int32_t* slack = &search.slack[0]
    cdef Py_ssize_t j, n = layout.n_constraints
    for j in range(n):
        slack[j] = -layout.rhs[j]
    memset(&search.held[0], 0, layout.n_members * sizeof(int32_t))
    for j in range(search.best.shape[0]):
        make_move(layout, slack, &search.held[0], head[j] if j < split else tail[j - split], 1)
    cdef int64_t count = count_met(layout, slack)
    if count > search.to_beat:
        search.to_beat = count
        for j in range(search.best.shape[0]):
            search.best[j] = head[j] if j < split else tail[j - split]


cdef cloned try_head(Search search, const int32_t* head, Py_ssize_t split, Py_ssize_t n_tails) noexcept nogil:
    cdef uint64_t better[WORDS]
    cdef Py_ssize_t w, bit
    pick(search, head, split)
    beating(search, join(search), better)
    for w in range(WORDS):
        if better[w]:
            for bit in range(64 * w, min(64 * w + 64, n_tails)):
                if better[w] >> bit % 64 & 1:
                    recount(search, head, split, &search.tails[bit, 0])
