"""Products of a matrix of small whole numbers with vectors, by the method of Four Russians.

A byte codes a few adjacent entries of a line as the digits of one number. A table holds the sum of vectors
that each code stands for, so one look-up does the work of up to five multiplications.
"""

from typing import NamedTuple

import numpy as np

from fastcert._kernels.jit import helper, kernel
from fastcert._kernels.lanes import FLOATS, load, splat, store

TABLES = 8
"""The bytes of a line that are looked up in one pass. Their tables fit the second-level cache."""


class Coded(NamedTuple):
    codes: np.ndarray
    """(passes, lines, TABLES) bytes."""
    base: int
    digits: int


@kernel
def encode(padded: np.ndarray, first: int, coded: Coded) -> None:
    """Write the codes of some lines, from `first` on. They are padded with zeros to whole passes."""
    base, digits = np.uint8(coded.base), np.uint64(coded.digits)
    for block in range(len(coded.codes)):
        for line in range(len(padded)):
            at = np.uint64(block * TABLES) * digits
            for _ in range(digits):
                for table in range(TABLES):
                    code = coded.codes[block, first + line, table]
                    coded.codes[block, first + line, table] = (
                        code * base + padded[line, at + np.uint64(table)]
                    )
                at += np.uint64(TABLES)


@helper
def _column(coded: Coded, block: int, table: int, digit: int) -> int:
    """The column behind a digit, counted from the least significant."""
    return ((block + 1) * coded.digits - 1 - digit) * TABLES + table


@kernel
def multiply(
    coded: Coded, lines: np.ndarray, x: np.ndarray, part: int, out: np.ndarray, tables: np.ndarray
) -> None:
    """`out[lines] = matrix[lines] @ x`, for one `part` of FLOATS columns. `tables` is scratch space."""
    width, codes, sums = x.shape[1] // FLOATS, coded.codes, TABLES * 256
    for at in range(len(lines)):
        store(tables, sums + at, splat(0.0))
    for block in range(len(codes)):
        for table in range(TABLES):
            first, step = 256 * table, 1
            store(tables, first, splat(0.0))
            for digit in range(coded.digits):
                column = _column(coded, block, table, digit)
                vector = load(x, column * width + part) if column < len(x) else splat(0.0)
                for code in range(first + step, first + step * coded.base):
                    store(tables, code, load(tables, code - step) + vector)
                step *= coded.base
        for at in range(len(lines)):
            line, vector = np.uint64(lines[at]), load(tables, sums + at)
            for table in range(TABLES):
                vector = vector + load(tables, 256 * table + codes[block, line, table])
            store(tables, sums + at, vector)
    for at in range(len(lines)):
        store(out, lines[at] * width + part, load(tables, sums + at))


@kernel
def multiply_transposed(
    coded: Coded, lines: np.ndarray, y: np.ndarray, part: int, out: np.ndarray, tables: np.ndarray
) -> None:
    """`out = matrix[lines].T @ y[lines]`: the steps of `multiply`, backwards."""
    width, codes, terms = y.shape[1] // FLOATS, coded.codes, TABLES * 256
    for at in range(len(lines)):
        store(tables, terms + at, load(y, lines[at] * width + part))
    for block in range(len(codes)):
        for code in range(terms):
            store(tables, code, splat(0.0))
        for at in range(len(lines)):
            line, vector = np.uint64(lines[at]), load(tables, terms + at)
            for table in range(TABLES):
                code = 256 * table + codes[block, line, table]
                store(tables, code, load(tables, code) + vector)
        for table in range(TABLES):
            first, step = 256 * table, coded.base**coded.digits
            for digit in range(coded.digits - 1, -1, -1):
                step //= coded.base
                vector = splat(0.0)
                for code in range(first + step * coded.base - 1, first + step - 1, -1):
                    vector = vector + load(tables, code)
                    store(tables, code - step, load(tables, code - step) + load(tables, code))
                column = _column(coded, block, table, digit)
                if column < len(out):
                    store(out, column * width + part, vector)
