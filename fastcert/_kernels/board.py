"""The rows as the searches hold them, with each row's surplus in a lane of its own."""

from typing import NamedTuple

import numpy as np

from fastcert._kernels.jit import helper


class Board(NamedTuple):
    """Rows and moves. Rows that are always met pad `columns` and `need` to a multiple of 64."""

    columns: np.ndarray
    """(members, rows): the gains."""
    need: np.ndarray
    """In the narrowest type that holds every surplus."""
    top: int
    sample: np.ndarray
    starts: np.ndarray
    opens: np.ndarray
    """Whether each row begins a clause, with one more True at the end."""
    weight: np.ndarray
    move_starts: np.ndarray
    move_members: np.ndarray


@helper
def shift(board: Board, surplus: np.ndarray, member: int, sign: int) -> None:
    """Take control of a member, or with a negative sign release it."""
    step = np.int16(sign)
    for k in range(len(surplus)):
        surplus[k] += np.int16(step * board.columns[member, k])


@helper
def make_move(board: Board, surplus: np.ndarray, held: np.ndarray, move: int, sign: int) -> None:
    """Make or undo a move. `held` counts the moves that control each member."""
    for j in range(board.move_starts[move], board.move_starts[move + 1]):
        member = board.move_members[j]
        held[member] += sign
        if held[member] == (sign > 0):
            shift(board, surplus, member, sign)


@helper
def is_met(board: Board, surplus: np.ndarray, sample: int) -> bool:
    met, clause = False, True
    for k in range(np.uint64(board.starts[sample]), np.uint64(board.starts[sample + 1])):
        closes = board.opens[k + np.uint64(1)]
        clause &= surplus[k] >= 0
        met |= clause & closes
        clause |= closes
    return met


@helper
def count_met(board: Board, surplus: np.ndarray) -> int:
    count = 0
    for sample in range(len(board.weight)):
        count += board.weight[sample] * is_met(board, surplus, sample)
    return count
