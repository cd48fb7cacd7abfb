"""A program's gains as a linear map on vectors of moments."""

from typing import NamedTuple

import numpy as np

from fastcert._kernels import products
from fastcert._kernels.vectors import FLOATS
from fastcert._runtime.chunks import chunks
from fastcert.bounds.layout import aligned

_DIGITS = {2: 5, 3: 5, 4: 4}
"""By the number of values that a gain takes, the gains in a byte. With more values, BLAS is as fast."""


class Coded(NamedTuple):
    codes: np.ndarray
    """(passes, lines, TABLES) bytes."""
    base: int
    digits: int


class Gains:
    """A product covers some constraints and one `part` of FLOATS columns, so that threads can share."""

    def __init__(self, gain: np.ndarray) -> None:
        self.gain, base = gain, max(2, int(gain.max()) + 1)
        self.coded = _encode(gain, base) if base in _DIGITS and gain.dtype == np.uint8 else None

    def multiply(self, lines: np.ndarray, x: np.ndarray, part: int, out: np.ndarray) -> None:
        """`out[lines] = gain[lines] @ x`."""
        if self.coded:
            products.multiply(*self.coded, lines, x, part, out, _tables(len(lines)))
            return
        columns = slice(part * FLOATS, (part + 1) * FLOATS)
        for some in chunks(len(lines), 128):
            out[lines[some], columns] = self.gain[lines[some]].astype(np.float32) @ x[:, columns]

    def multiply_transposed(
        self, lines: np.ndarray, y: np.ndarray, part: int, half: int, out: np.ndarray
    ) -> None:
        """`out = gain[lines].T @ y[lines]`, for one `half` of the variables."""
        if self.coded:
            passes = np.array_split(self.coded.codes, 2)
            first = half * len(passes[0]) * products.TABLES * self.coded.digits
            coded = self.coded._replace(codes=passes[half])
            products.multiply(*coded, lines, y, part, out[first:], _tables(len(lines)), transposed=True)
            return
        variables, columns = (
            chunks(len(out), -(-len(out) // 2))[half],
            slice(part * FLOATS, (part + 1) * FLOATS),
        )
        out[variables, columns] = 0
        for some in chunks(len(lines), 128):
            gain = self.gain[lines[some], variables].astype(np.float32)
            out[variables, columns] += gain.T @ y[lines[some], columns]


def _encode(gain: np.ndarray, base: int) -> Coded:
    digits = _DIGITS[base]
    n_passes, spare = (
        -(-gain.shape[1] // (digits * products.TABLES)),
        -gain.shape[1] % (digits * products.TABLES),
    )
    coded = Coded(np.zeros((n_passes, len(gain), products.TABLES), np.uint8), base, digits)
    for some in chunks(len(gain), 1024):
        products.encode(np.pad(gain[some], ((0, 0), (0, spare))), some.start, *coded)
    return coded


def _tables(n_lines: int) -> np.ndarray:
    return aligned((256 * products.TABLES + n_lines, FLOATS), np.float32)
