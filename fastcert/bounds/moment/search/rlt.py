"""The RLT multipliers of an ascent, by dual averaging.

Each multiplier is a strength times the amount by which the moments so far break its constraint on average.
The averages are kept at low rank, so a short vector for each sample and each variable stands for them all.
"""

import numpy as np

from fastcert._kernels import rlt as kernels
from fastcert._runtime.chunks import chunks
from fastcert._runtime.effort import Effort
from fastcert.bounds.moment.search.majorants import Majorants
from fastcert.records.proofs import RltFactors

_BLOCK_CELLS = 1 << 20
"""Threads take blocks whose size is set in advance, so that their number changes no sum."""


class Rlt:
    def __init__(self, fit: Majorants, n_variables: int, threads: Effort) -> None:
        self.fit, self.threads, self.total = fit, threads, 0.0
        self.level, self.strength = np.ones(len(fit.base), np.float32), np.zeros(len(fit.base), np.float32)
        self.flips, self.vectors = (
            np.zeros((n, fit.base.shape[1]), np.float32) for n in (len(fit.base), n_variables)
        )
        self._room = np.empty((2, 0, n_variables), np.float32)
        self.expand(np.zeros(0, int))

    def step(self, samples: np.ndarray, x: np.ndarray, rate: float) -> None:
        """Average the point in, with the weight `rate`. Only these `samples` then have multipliers."""
        level, response = self.level[samples], self.fit.response[samples]
        flips = response / level[:, None]
        kept, strength = self.total / (self.total + rate), self.strength[samples, None]
        new = rate / (strength + rate)
        self.flips[samples] *= 1 - new
        self.flips[samples, :1] += new * flips[:, :1]
        self.vectors[:, 0] += (1 - kept) * (x[:, 0] - self.vectors[:, 0])
        # Side by side, the vectors have the averages as their inner products. Keep their principal axes.
        both = np.hstack([kept**0.5 * self.vectors[:, 1:], (1 - kept) ** 0.5 * x[:, 1:]])
        axes = np.linalg.eigh(both.T @ both)[1][:, 1 - self.vectors.shape[1] :]
        old_axes, new_axes = np.split(axes, [axes.shape[1]])
        self.vectors[:, 1:] = both @ axes
        self.flips[:, 1:] = self.flips[:, 1:] @ (old_axes / (kept or 1) ** 0.5)
        self.flips[samples, 1:] += new * (flips[:, 1:] @ (new_axes / (1 - kept) ** 0.5))
        self.total += rate
        self.strength[samples] += rate
        best = 2 * np.einsum("sr,sr->s", response, self.fit.base[samples]) / flips[:, 0].clip(1e-3) - level**2
        self.level[samples] = 0.7 * level + 0.3 * np.sqrt(best.clip(0.1, 2))
        self.expand(samples)

    def expand(self, samples: np.ndarray) -> None:
        """Work out the multipliers of these samples, and take away those of the others."""
        fit, n = self.fit, len(self.vectors)
        fit.has_rlt[:], fit.base[:], fit.extra[:] = False, 0, 0
        fit.has_rlt[samples], fit.base[:, 0], self.samples = True, 1, samples
        if len(samples) > self._room.shape[1]:
            self._room = np.empty((2, len(samples) * 5 // 4, n), np.float32)
        self.slopes, self.off_flip = self._room[:, : len(samples)]
        self.at_zero, means = np.empty((len(samples), 2), np.float32), self.vectors[:, 0].copy()
        self.lines = chunks(len(samples), max(128, _BLOCK_CELLS // n))

        def expand(some: slice) -> None:
            flips, strength = self.flips[samples[some]], self.strength[samples[some]]
            joint = np.matmul(flips, self.vectors.T, out=self.slopes[some])
            kernels.expand(joint, flips[:, 0], means, strength, self.off_flip[some], self.at_zero[some])

        self.threads.map(expand, self.lines)

    def set_bases(self, x: np.ndarray) -> None:
        means = x[:, 0].copy()

        def set_bases(some: slice) -> None:
            samples, base, (on, off) = self.samples[some], self.slopes[some] @ x, self.at_zero[some].T
            base[:, 0] += 1 + self.level[samples] ** 2 + on - off
            self.fit.base[samples] = base / (2 * self.level[samples, None])
            self.fit.extra[samples] = self.off_flip[some] @ means + off

        self.threads.map(set_bases, self.lines)

    def add_gradient(self, weight: np.ndarray, gradient: np.ndarray) -> None:
        """The gradient in x through the bases and through b."""
        weight = (weight * self.fit.blend)[self.samples].astype(np.float32)
        pull = self.fit.response[self.samples] * (weight / self.level[self.samples])[:, None]

        def add(columns: slice) -> None:
            gradient[columns] += (pull.T @ self.slopes[:, columns]).T
            gradient[columns, 0] += weight @ self.off_flip[:, columns]

        self.threads.map(add, chunks(len(gradient), max(512, _BLOCK_CELLS // (len(weight) + 1))))

    def rounded(self, samples: np.ndarray) -> RltFactors:
        """The factors for these samples, in half precision."""
        kept = self.fit.has_rlt[samples]
        factors = (
            self.level[samples] * kept,
            self.strength[samples] * kept,
            self.flips[samples] * kept[:, None],
            self.vectors,
        )
        return RltFactors(*(values.astype(np.float16) for values in factors))
