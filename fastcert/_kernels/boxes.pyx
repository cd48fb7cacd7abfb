"""Branch and bound over boxes of attacks on radius neighbours. docs/neighbors.md has the argument."""

from libc.math cimport sqrt
from libc.stdint cimport int8_t, int32_t, int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

import numpy as np

cdef enum:
    LEAF = -1
    MOST_DEPTH = 300
    MOST_LEAN = 60
    POLL_WORK = 1 << 22

cdef struct Pair:
    int32_t sample, rival, own, rhs


cdef inline int bucket_of(int64_t level) noexcept nogil:
    """Levels are exact below 64, and then there are 32 to each doubling."""
    cdef int shift = 0
    while level >> shift >= 64:
        shift += 1
    return 32 * shift + <int> (level >> shift)


cdef inline int64_t floor_of(int bucket) noexcept nogil:
    return bucket if bucket < 64 else <int64_t> (32 + bucket % 32) << (bucket // 32 - 1)


cdef class Search:
    cdef const int32_t[:, ::1] root
    cdef const int64_t[::1] weight
    cdef int64_t[::1] low, high, width, alone
    cdef double[::1] doubt, taken, wanted
    cdef double[:, ::1] charges, hull
    cdef int32_t[::1] hull_starts
    cdef int8_t[::1] lean
    cdef int32_t[:, ::1] nodes
    cdef int8_t[:, ::1] leans
    cdef float[:, ::1] prices
    cdef int64_t spare[2]
    cdef float price[2]
    cdef Py_ssize_t n, n_pools, pool_size, n_nodes, n_leaves, room
    cdef int64_t budget, most_work, next_poll, target, flipped, in_doubt
    cdef object stopped
    cdef readonly int64_t work, best
    cdef public int64_t top
    cdef readonly int64_t[::1] attack

    def __init__(self, pairs, weight, Py_ssize_t n_classes, int64_t budget, bint modify, Py_ssize_t most_nodes):
        self.root, self.weight, self.budget = pairs, weight, budget
        self.n, self.n_pools, self.pool_size = 2 * n_classes, 1 + modify, 2 * n_classes // (1 + modify)
        self.low, self.high, self.width, self.alone, self.attack = np.zeros((5, self.n), np.int64)
        self.doubt, self.taken, self.wanted = np.zeros((3, self.n))
        self.charges, self.lean = np.zeros((self.n, bucket_of(budget) + 1)), np.zeros(self.n, np.int8)
        self.hull, self.hull_starts = np.empty((self.charges.size, 2)), np.zeros(self.n + 1, np.int32)
        self.nodes, self.prices = np.empty((most_nodes, 2), np.int32), np.empty((most_nodes, 2), np.float32)
        self.leans = np.empty((most_nodes, self.n), np.int8)

    def root_bound(self):
        cdef Pair* pairs = <Pair*> &self.root[0, 0]
        self.low[:], self.high[:], self.flipped = 0, self.budget, 0
        with nogil:
            # Nothing is dropped from the root, so its pairs are written back as they were.
            self.narrow(pairs, len(self.root), pairs)
            for _ in range(10):
                self.relaxed(pairs, len(self.root))
                self.lean_away()
        return int(min(self.relaxed(pairs, len(self.root)), self.in_doubt))

    def prove(self, int64_t target, int64_t most_work, stopped, const int64_t[::1] high):
        cdef bint done
        self.target, self.most_work, self.stopped = target, self.work + most_work, stopped
        self.n_nodes, self.n_leaves, self.top, self.room = 0, 0, 0, 8 * len(self.root) + (1 << 22)
        self.low[:], self.high[:] = 0, high
        with nogil:
            done = self.descend(<Pair*> &self.root[0, 0], len(self.root), 0, 0)
        if not done:
            return None
        nodes, leaves = np.array(self.nodes[: self.n_nodes]), self.n_leaves
        return nodes[:, 0], nodes[:, 1], np.array(self.leans[:leaves]), np.array(self.prices[:leaves])

    cdef bint descend(self, Pair* given, Py_ssize_t size, int64_t flipped, int depth) noexcept nogil:
        """Prove the target on the present box, with a copy of the pairs that this level may narrow."""
        cdef Py_ssize_t v, taken = size, saved = self.n * (sizeof(int64_t) + 1)
        cdef int64_t low, middle
        cdef int64_t* high = <int64_t*> malloc(2 * saved + size * sizeof(Pair))
        if high == NULL or depth > MOST_DEPTH or size > self.room:
            free(high)
            return False
        cdef Pair* pairs = <Pair*> (high + self.n)
        cdef int8_t* lean = <int8_t*> (pairs + size)
        cdef bint holds = True
        memcpy(high, &self.high[0], self.n * sizeof(int64_t))
        self.room -= taken
        # The upper half of a box is a call, and the lower half is the next round of this loop.
        while holds and (holds := self.may_go_on(size)):
            self.flipped = flipped
            size = self.narrow(given, size, pairs)
            given, flipped = pairs, self.flipped
            if self.settles(pairs, size):
                break
            v = self.most_in_doubt()
            low, middle = self.low[v], self.low[v] + (self.width[v] - 1) // 2
            self.emit(v, middle)
            memcpy(lean, &self.lean[0], self.n)
            self.low[v] = middle + 1
            holds = self.descend(pairs, size, flipped, depth + 1)
            self.low[v], self.high[v] = low, middle
            memcpy(&self.lean[0], lean, self.n)
        memcpy(&self.high[0], high, self.n * sizeof(int64_t))
        self.room += taken
        free(high)
        return holds

    cdef bint may_go_on(self, Py_ssize_t size) noexcept nogil:
        if self.work > self.next_poll and self.n_nodes:
            self.next_poll = self.work + POLL_WORK
            with gil:
                if self.stopped():
                    return False
        self.work += size + 8 * self.n
        return self.n_nodes == 0 or (self.n_nodes < len(self.nodes) and self.work <= self.most_work)

    cdef void emit(self, Py_ssize_t variable, int64_t middle) noexcept nogil:
        self.nodes[self.n_nodes, 0], self.nodes[self.n_nodes, 1] = variable, middle
        self.n_nodes += 1

    cdef Py_ssize_t narrow(self, Pair* given, Py_ssize_t size, Pair* kept) noexcept nogil:
        """Keep the pairs that the box leaves in doubt, and try all that is spare on each variable alone."""
        cdef Py_ssize_t v, k, first, own, sample, j = 0, n_kept = 0
        cdef int64_t short, least, weight, together
        self.spare[0], self.spare[1], self.in_doubt = self.budget, self.budget, 0
        for v in range(self.n):
            self.spare[v >= self.pool_size] -= self.low[v]
        for v in range(self.n):
            self.width[v] = min(self.high[v] - self.low[v], self.spare[v >= self.pool_size])
            self.alone[v], self.doubt[v] = 0, 0
        together = self.spare[0] + self.spare[1] * (self.n_pools - 1)
        while j < size:
            sample, own, first, least = given[j].sample, given[j].own, n_kept, together + 1
            while j < size and given[j].sample == sample:
                v = given[j].rival
                short = given[j].rhs - self.low[v] - self.low[own]
                least, kept[n_kept] = min(least, short), given[j]
                n_kept += short <= min(together, self.width[v] + self.width[own])
                j += 1
            weight = self.weight[sample]
            if least <= 0:
                self.flipped += weight
                n_kept = first
            elif n_kept > first:
                self.in_doubt += weight
                self.doubt[own] += weight
                self.alone[own] += weight * (least <= self.width[own])
                for k in range(first, n_kept):
                    v = kept[k].rival
                    self.doubt[v] += <double> weight / (n_kept - first)
                    self.alone[v] += weight * (kept[k].rhs - self.low[v] - self.low[own] <= self.width[v])
        for v in range(self.n):
            if self.flipped + self.alone[v] > self.best:
                self.best = self.flipped + self.alone[v]
                for k in range(self.n):
                    self.attack[k] = self.low[k] + self.width[k] * (k == v)
        return n_kept

    cdef Py_ssize_t most_in_doubt(self) noexcept nogil:
        cdef Py_ssize_t v, chosen = 0
        cdef double score, most = 0
        for v in range(self.n):
            score = (self.alone[v] + 0.1 * self.doubt[v]) * sqrt(self.width[v])
            if score > most:
                chosen, most = v, score
        return chosen

    cdef bint settles(self, Pair* pairs, Py_ssize_t size) noexcept nogil:
        """Make the box a leaf if a bound on it meets the target."""
        cdef int64_t room = max(self.target, self.best) - self.flipped, most = self.in_doubt
        cdef double bound
        self.price[0] = self.price[1] = 0
        for _ in range(2 if most > room else 0):
            bound = self.relaxed(pairs, size)
            if bound < room + 1:
                most = min(<int64_t> bound, room)
                break
            self.lean_away()
            if room < 0.7 * bound:
                break
        if most > room:
            return False
        self.top = max(self.top, self.flipped + most)
        memcpy(&self.leans[self.n_leaves, 0], &self.lean[0], self.n)
        self.prices[self.n_leaves, 0], self.prices[self.n_leaves, 1] = self.price[0], self.price[1]
        self.n_leaves += 1
        self.emit(LEAF, 0)
        return True

    cdef void lean_away(self) noexcept nogil:
        """Make the variables that the knapsack wanted pay more of each shortfall."""
        cdef Py_ssize_t v
        cdef int top = -MOST_LEAN
        for v in range(self.n):
            self.lean[v] += 2 * (self.wanted[v] > 0)
            top = max(top, self.lean[v])
        for v in range(self.n):
            self.lean[v] = max(self.lean[v] - top, -MOST_LEAN)

    cdef double relaxed(self, Pair* pairs, Py_ssize_t size) noexcept nogil:
        """Charge each sample in doubt to single variables, and relax the knapsack that results."""
        cdef Py_ssize_t k, v, first, own, sample, pool, j = 0
        cdef int64_t short, level, deletions
        cdef double bound = 0
        self.work += size
        while j < size:
            sample, own, first = pairs[j].sample, pairs[j].own, j
            deletions = self.width[own] + 1
            while j < size and pairs[j].sample == sample:
                v = pairs[j].rival
                short = pairs[j].rhs - self.low[v] - self.low[own]
                level = (min(max(32 + self.lean[v] - self.lean[own], 2), 62) * short + 63) >> 6
                deletions = min(deletions, short + 1 - min(level, self.width[v] + 1))
                j += 1
            if deletions <= self.width[own]:
                self.charges[own, bucket_of(deletions)] += self.weight[sample]
            for k in range(first, j):
                v = pairs[k].rival
                level = pairs[k].rhs - self.low[v] - self.low[own] + 1 - deletions
                if level <= self.width[v]:
                    self.charges[v, bucket_of(level)] += self.weight[sample]
        self.take_hulls()
        for pool in range(self.n_pools):
            bound += self.knapsack(pool)
        return bound * (1 + 1e-6)  # far more than these sums of positive terms can be off by

    cdef void take_hulls(self) noexcept nogil:
        """Empty the buckets into each variable's concave hull of (level, weight charged up to it)."""
        cdef Py_ssize_t v, bucket, first, top = 0, n_buckets
        cdef double total, level
        for v in range(self.n):
            first, total, n_buckets = top, 0, bucket_of(self.width[v]) + 1 if self.doubt[v] else 0
            self.hull[top, 0], self.hull[top, 1] = 0, 0
            self.work += n_buckets // 6
            for bucket in range(1, n_buckets):
                if self.charges[v, bucket]:
                    total, level, self.charges[v, bucket] = total + self.charges[v, bucket], floor_of(bucket), 0
                    while top > first and (total - self.hull[top, 1]) * (self.hull[top, 0] - self.hull[top - 1, 0]) >= (
                        self.hull[top, 1] - self.hull[top - 1, 1]
                    ) * (level - self.hull[top, 0]):
                        top -= 1
                    top += 1
                    self.hull[top, 0], self.hull[top, 1] = level, total
            top += 1
            self.hull_starts[v + 1] = top

    cdef double knapsack(self, Py_ssize_t pool) noexcept nogil:
        """Minimise the Lagrangian over the price of an edit, by cutting planes."""
        cdef double price = 0, least = 1e300, spare = self.spare[pool], gain, spent
        cdef double over_gain = 0, over_spent = 0, under_gain = 0, under_spent = 0
        cdef Py_ssize_t v, k, first = pool * self.pool_size
        for _ in range(8):
            gain = spent = 0
            for v in range(first, first + self.pool_size):
                k = self.hull_starts[v + 1] - 1
                while k > self.hull_starts[v] and self.hull[k, 1] - self.hull[k - 1, 1] <= price * (
                    self.hull[k, 0] - self.hull[k - 1, 0]
                ):
                    k -= 1
                self.taken[v] = self.hull[k, 1]
                gain, spent = gain + self.hull[k, 1], spent + self.hull[k, 0]
            if gain + price * (spare - spent) < least:
                least, self.price[pool] = gain + price * (spare - spent), price
            if spent > spare or price == 0:
                memcpy(&self.wanted[first], &self.taken[first], self.pool_size * sizeof(double))
                over_gain, over_spent = gain, spent
                if spent <= spare:
                    break
            else:
                under_gain, under_spent = gain, spent
            price = <float> ((over_gain - under_gain) / (over_spent - under_spent))
            if least <= (under_gain + price * (spare - under_spent)) * 1.002:
                break
        return least
