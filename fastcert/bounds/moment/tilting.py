"""The tilts of an ascent: multipliers that move by gradient steps, between which the point climbs."""

import numpy as np

from fastcert._kernels import tilts as kernels
from fastcert._kernels.lanes import aligned
from fastcert._kernels.majorants import Majorants
from fastcert._kernels.tilts import Tilts
from fastcert.bounds.moment.program import Program
from fastcert.problem.constraints import spans

MOST_CELLS = 1 << 27
"""Samples times variables. Room is set aside for every tilt, though about one in twenty is ever used."""


class Tilting:
    def __init__(self, program: Program, fit: Majorants) -> None:
        self.weight, self.fit, fill = program.weight, fit, program.fill
        n_samples, padded = len(self.weight), len(fill) + -len(fill) % 64
        self.tilts, self.spare = (_empty(n_samples, len(fill)) for _ in range(2))
        self.across, self.lines = (
            aligned((fit.base.shape[1], padded), np.float32),
            aligned((3, padded), np.float32),
        )
        self.marks = np.zeros(padded, np.uint8)
        # The second moments of x, which limit a stable step, grow with the members controlled.
        self.unit_rate = 1 / float(fill.sum())
        fit.tilted[:] = True

    def set_bases(self, x: np.ndarray) -> None:
        kernels.set_bases(self.tilts, x, self.fit)

    def add_gradient(self, gradient: np.ndarray) -> None:
        kernels.add_gradient(self.tilts, self.weight, self.fit, gradient)

    def step(self, x: np.ndarray, rate: float) -> None:
        self.across[:, : len(x)] = x.T
        rate *= self.unit_rate
        kernels.step(self.tilts, self.spare, self.across, self.fit, rate, len(x), self.lines, self.marks)
        self.tilts, self.spare = self.spare, self.tilts

    def select(self, tilted: np.ndarray) -> None:
        self.fit.tilted[:] = tilted
        self.fit.base[:], self.fit.extra[:] = 0, 0
        self.fit.base[:, 0] = 1

    def rounded(self, wanted: np.ndarray) -> Tilts:
        """The tilts of the wanted samples, in half precision, with a level of 0 for the others."""
        tilts, kept = self.tilts, wanted & self.fit.tilted
        entries = spans(tilts.starts, np.flatnonzero(kept))
        boost, cushion, level = (
            a.astype(np.float16) for a in (tilts.boost[entries], tilts.cushion[entries], tilts.level * kept)
        )
        return Tilts(
            np.append(0, np.cumsum(np.diff(tilts.starts) * kept)),
            tilts.columns[entries],
            boost,
            cushion,
            level,
        )


def _empty(n_samples: int, n_variables: int) -> Tilts:
    room = n_samples * n_variables
    boost, cushion = np.empty((2, room), np.float32)
    return Tilts(
        np.zeros(n_samples + 1, np.int64), np.empty(room, np.uint16), boost, cushion, np.ones(n_samples)
    )
