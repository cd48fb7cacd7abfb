"""The constraints as the searches hold them, with each constraint's slack in a lane of its own."""

from typing import NamedTuple

import numpy as np

from fastcert._kernels.jit import helper


class Layout(NamedTuple):
    """Constraints and moves. Constraints that are always met pad `columns` and `rhs` to a multiple of 64."""

    columns: np.ndarray
    """(members, constraints): the gains."""
    rhs: np.ndarray
    """In the narrowest type that holds every slack."""
    top: int
    sample: np.ndarray
    starts: np.ndarray
    opens: np.ndarray
    """Whether each constraint begins a clause, with one more True at the end."""
    weight: np.ndarray
    move_starts: np.ndarray
    move_members: np.ndarray


@helper
def shift(layout: Layout, slack: np.ndarray, member: int, sign: int) -> None:
    """Take control of a member, or with a negative sign release it."""
    step = np.int16(sign)
    for k in range(len(slack)):
        slack[k] += np.int16(step * layout.columns[member, k])


@helper
def make_move(layout: Layout, slack: np.ndarray, held: np.ndarray, move: int, sign: int) -> None:
    """Make or undo a move. `held` counts the moves that control each member."""
    for j in range(layout.move_starts[move], layout.move_starts[move + 1]):
        member = layout.move_members[j]
        held[member] += sign
        if held[member] == (sign > 0):
            shift(layout, slack, member, sign)


@helper
def is_met(layout: Layout, slack: np.ndarray, sample: int) -> bool:
    met, clause = False, True
    for k in range(np.uint64(layout.starts[sample]), np.uint64(layout.starts[sample + 1])):
        closes = layout.opens[k + np.uint64(1)]
        clause &= slack[k] >= 0
        met |= clause & closes
        clause |= closes
    return met


@helper
def count_met(layout: Layout, slack: np.ndarray) -> int:
    count = 0
    for sample in range(len(layout.weight)):
        count += layout.weight[sample] * is_met(layout, slack, sample)
    return count
