"""Depth-first search over controlled sets, which drops a member as soon as it spoils too many samples."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from fastcert._kernels.layout cimport Layout, count_met, shift, unpack
from fastcert._kernels.simd cimport cloned

import numpy as np


cdef class Descent:
    cdef Layout layout
    cdef object owner
    cdef const int32_t[::1] worth
    cdef int32_t[::1] slack, chosen
    cdef int32_t[:, ::1] candidates
    cdef readonly int32_t[::1] best
    cdef readonly int64_t to_beat
    cdef public int64_t tries_left

    def __init__(self, layout, worth, start, to_beat):
        self.owner, self.layout, self.worth, self.slack = layout, unpack(layout), worth, -layout.rhs
        self.best, self.chosen, self.to_beat = start.astype(np.int32), start.astype(np.int32), to_beat
        self.candidates = np.tile(np.arange(len(layout.columns), dtype=np.int32), (len(start) + 1, 1))

    def run(self, Py_ssize_t first):
        with nogil:
            choose(self, 0, first, self.layout.n_members)


cdef cloned sift(Descent descent, const int32_t* members, Py_ssize_t n, int32_t* kept, Py_ssize_t* n_kept) noexcept nogil:
    """Keep the members with which the set so far could still win."""
    cdef const Layout* layout = &descent.layout
    cdef const int32_t* worth = &descent.worth[0]
    cdef int32_t* slack = &descent.slack[0]
    cdef const uint8_t* deficit
    cdef int32_t at_most
    cdef Py_ssize_t j, k
    for j in range(n):
        at_most, deficit = 0, layout.columns + members[j] * layout.n_constraints
        for k in range(layout.n_constraints):
            at_most += worth[k] & -(slack[k] >= deficit[k])
        if at_most > descent.to_beat:
            shift(layout, slack, members[j], -1)
            kept[n_kept[0]] = members[j]
            n_kept[0] += count_met(layout, slack) > descent.to_beat
            shift(layout, slack, members[j], 1)
            descent.tries_left -= 8
    descent.tries_left -= n + 8


cdef void choose(Descent descent, Py_ssize_t depth, Py_ssize_t place, Py_ssize_t n) noexcept nogil:
    """Take the candidate at `place`, of the `n` at this depth, and search on among those after it."""
    cdef int32_t* candidates = &descent.candidates[depth, 0]
    cdef Py_ssize_t j, n_kept = 0, missing = descent.chosen.shape[0] - depth - 1
    descent.chosen[depth] = candidates[place]
    shift(&descent.layout, &descent.slack[0], candidates[place], -1)
    if missing:
        sift(descent, candidates + place + 1, n - place - 1, &descent.candidates[depth + 1, 0], &n_kept)
        for j in range(n_kept - missing + 1):
            if descent.tries_left > 0:
                choose(descent, depth + 1, j, n_kept)
    elif count_met(&descent.layout, &descent.slack[0]) > descent.to_beat:
        descent.to_beat = count_met(&descent.layout, &descent.slack[0])
        memcpy(&descent.best[0], &descent.chosen[0], descent.chosen.shape[0] * sizeof(int32_t))
    shift(&descent.layout, &descent.slack[0], candidates[place], 1)
