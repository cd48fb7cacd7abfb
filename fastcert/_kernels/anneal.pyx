"""Simulated annealing over controlled sets."""

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from fastcert._kernels.layout cimport Layout, count_met, is_met, make_move, shift, unpack
from fastcert._kernels.simd cimport cloned

import numpy as np

cdef enum:
    LANES = 64

# For each byte, where its set bits are, and then how many there are.
cdef const int32_t[:, ::1] PLACES = np.array(
    [[*sorted(range(8), key=lambda bit: ~byte >> bit & 1), byte.bit_count()] for byte in range(256)], np.int32
)


cdef class Walk:
    cdef Layout layout
    cdef object owner
    cdef readonly int64_t[::1] chosen, best
    cdef int64_t behind  # the weight by which `chosen` trails `best`

    def __init__(self, layout, chosen):
        self.owner, self.layout = layout, unpack(layout)
        self.chosen, self.best = chosen.astype(np.int64), chosen.astype(np.int64)


cdef inline void record(Walk walk, Py_ssize_t slot, Py_ssize_t move, int64_t change) noexcept nogil:
    walk.chosen[slot] = move
    walk.behind -= change
    if walk.behind < 0:
        walk.behind = 0
        memcpy(&walk.best[0], &walk.chosen[0], walk.chosen.shape[0] * sizeof(int64_t))


cdef class MoveWalk(Walk):
    cdef int32_t[::1] slack, held

    def __init__(self, layout, chosen):
        super().__init__(layout, chosen)
        self.slack, self.held = -layout.rhs, np.zeros(self.layout.n_members, np.int32)
        for move in chosen:
            make_move(&self.layout, &self.slack[0], &self.held[0], move, 1)

    def run(self, const int64_t[::1] slots, const int64_t[::1] proposals, const double[::1] allowances):
        with nogil:
            swap_moves(self, &slots[0], &proposals[0], &allowances[0], slots.shape[0])


cdef cloned swap_moves(
    MoveWalk walk, const int64_t* slots, const int64_t* proposals, const double* allowances, Py_ssize_t n_steps
) noexcept nogil:
    cdef const Layout* layout = &walk.layout
    cdef int32_t* slack = &walk.slack[0]
    cdef int32_t* held = &walk.held[0]
    cdef int64_t old, new, change, count = count_met(layout, slack)
    cdef Py_ssize_t step
    for step in range(n_steps):
        old, new = walk.chosen[slots[step]], proposals[step]
        make_move(layout, slack, held, new, 1)
        make_move(layout, slack, held, old, -1)
        change = count_met(layout, slack) - count
        if change + allowances[step] >= 0:
            count += change
            record(walk, slots[step], new, change)
        else:
            make_move(layout, slack, held, old, 1)
            make_move(layout, slack, held, new, -1)


cdef class MemberWalk(Walk):
    cdef const uint8_t[:, ::1] gain
    cdef const int64_t[::1] sample
    cdef int top
    cdef int16_t[::1] slack
    cdef uint8_t[::1] simple, flags, clause, met
    cdef int32_t[::1] groups, open_to, score, keys, close, light

    def __init__(self, layout, chosen, groups):
        super().__init__(layout, chosen)
        padding, n = -len(groups) % np.int64(LANES), len(layout.rhs)
        self.gain = np.ascontiguousarray(np.pad(layout.columns, ((0, padding), (0, 0))).T)
        self.sample, self.top = layout.sample, layout.columns.max()
        self.slack = (layout.columns[chosen].sum(axis=0, dtype=np.int32) - layout.rhs).astype(np.int16)
        alone = (np.diff(layout.starts) == 1) & (layout.weight < 256)
        self.simple = (layout.weight * alone).astype(np.uint8)[layout.sample]
        self.groups = np.pad(groups.astype(np.int32), (0, padding), constant_values=-1)
        self.open_to = np.where(np.isin(np.arange(len(self.groups)), chosen), np.int32(-1), self.groups)
        self.score, self.keys = np.empty((2, len(self.groups)), np.int32)
        self.clause, self.met = np.empty((2, len(self.groups)), np.uint8)
        self.flags, (self.close, self.light) = np.empty(n, np.uint8), np.empty((2, n + 8), np.int32)

    def run(self, float heat, const int64_t[::1] slots, const float[::1] noise, const int64_t[::1] offsets):
        with nogil:
            swap_members(self, heat, &slots[0], &noise[0], &offsets[0], slots.shape[0])


cdef inline Py_ssize_t list_close(MemberWalk walk) noexcept nogil:
    """List the constraints that one more member could meet, eight at a time and without a branch."""
    cdef const int16_t* slack = &walk.slack[0]
    cdef uint8_t* flags = &walk.flags[0]
    cdef int32_t* close = &walk.close[0]
    cdef const int32_t* entry
    cdef int32_t places[8]
    cdef int16_t low = -walk.top
    cdef Py_ssize_t k, j, n_close = 0, n = walk.layout.n_constraints
    for k in range(n):
        flags[k] = (slack[k] < 0) & (slack[k] >= low)
    for k in range(n // 8):
        entry = &PLACES[(<uint64_t*> flags)[k] * 0x0102040810204080ULL >> 56, 0]  # eight bytes as eight bits
        for j in range(8):
            places[j] = entry[j] + <int32_t> (8 * k)
        for j in range(8):
            close[n_close + j] = places[j]
        n_close += entry[8]
    return n_close


cdef inline void score_sample(MemberWalk walk, Py_ssize_t sample) noexcept nogil:
    """Credit the members who would flip a sample of any shape, which is not flipped yet."""
    cdef uint8_t* clause = &walk.clause[0]
    cdef uint8_t* met = &walk.met[0]
    cdef int32_t* score = &walk.score[0]
    cdef const uint8_t* gain
    cdef uint8_t lack, fresh = 1, alive = 1
    cdef int32_t weight = walk.layout.weight[sample]
    cdef Py_ssize_t k, g, n = walk.score.shape[0]
    memset(met, 0, n)
    for k in range(walk.layout.starts[sample], walk.layout.starts[sample + 1]):
        alive &= walk.slack[k] >= -walk.top
        if alive and walk.slack[k] < 0:
            gain, lack = &walk.gain[k, 0], -walk.slack[k]
            for g in range(n):
                clause[g] = (clause[g] | fresh) & (gain[g] >= lack)
            fresh = 0
        if walk.layout.opens[k + 1]:
            for g in range(n * alive):
                met[g] |= clause[g]
            fresh = alive = 1
    for g in range(n):
        score[g] += weight & -<int32_t> met[g]


cdef inline void score_members(MemberWalk walk) noexcept nogil:
    """For each member, the weight of the samples that controlling it would flip."""
    cdef uint8_t hits[LANES]
    cdef int32_t* score = &walk.score[0]
    cdef const uint8_t* gain
    cdef uint8_t lack, weight
    cdef Py_ssize_t j, k, g, block, room, last = -1, n_light = 0
    memset(score, 0, walk.score.shape[0] * sizeof(int32_t))
    for j in range(list_close(walk)):
        k = walk.close[j]
        if walk.simple[k]:
            walk.light[n_light] = k
            n_light += 1
        elif walk.sample[k] != last:
            last = walk.sample[k]
            if not is_met(&walk.layout, &walk.slack[0], last):
                score_sample(walk, last)
    # A light sample with one constraint, as most are, is added up in bytes.
    for block in range(walk.score.shape[0] // LANES):
        j = 0
        while j < n_light:
            memset(hits, 0, LANES)
            room = 255
            while j < n_light and walk.simple[walk.light[j]] <= room:
                k = walk.light[j]
                gain, lack, weight = &walk.gain[k, block * LANES], -walk.slack[k], walk.simple[k]
                for g in range(LANES):
                    hits[g] += weight if gain[g] >= lack else 0
                j, room = j + 1, room - weight
            for g in range(LANES):
                score[block * LANES + g] += hits[g]


cdef inline int32_t draw(MemberWalk walk, int32_t group, float heat, const float* noise) noexcept nogil:
    """Draw a free member of the group from the Gibbs distribution: the highest score after Gumbel noise."""
    cdef const int32_t* score = &walk.score[0]
    cdef const int32_t* open_to = &walk.open_to[0]
    cdef int32_t* keys = &walk.keys[0]
    cdef int32_t highest = 0, drawn = 0
    cdef Py_ssize_t g, n = walk.keys.shape[0]
    for g in range(n):
        keys[g] = (<int32_t> ((score[g] + heat * noise[g]) * 64) & 0x7FFFFFFF) | -(open_to[g] != group)
        highest = max(highest, keys[g])
    for g in range(n):
        drawn = max(drawn, <int32_t> g & -(keys[g] == highest))
    return drawn


cdef cloned swap_members(
    MemberWalk walk, float heat, const int64_t* slots, const float* noise, const int64_t* offsets, Py_ssize_t n_steps
) noexcept nogil:
    cdef Py_ssize_t step, old, new
    for step in range(n_steps):
        old = walk.chosen[slots[step]]
        walk.open_to[old] = walk.groups[old]
        shift(&walk.layout, &walk.slack[0], old, -1)
        score_members(walk)
        new = draw(walk, walk.groups[old], heat, noise + offsets[step])
        walk.open_to[new] = -1
        shift(&walk.layout, &walk.slack[0], new, 1)
        record(walk, slots[step], new, walk.score[new] - walk.score[old])
