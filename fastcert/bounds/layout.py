"""Lay constraints out for the search kernels."""

from typing import NamedTuple

import numpy as np

from fastcert.problem.constraints import Constraints, halve_even


class Layout(NamedTuple):
    """Constraints and moves. Constraints that are always met pad `columns` and `rhs` to a multiple of 64."""

    columns: np.ndarray
    """(members, constraints): the gains."""
    rhs: np.ndarray
    sample: np.ndarray
    starts: np.ndarray
    opens: np.ndarray
    """Whether each constraint begins a clause, with one more True at the end."""
    weight: np.ndarray
    move_starts: np.ndarray
    move_members: np.ndarray


def as_layout(constraints: Constraints, move_starts: np.ndarray, move_members: np.ndarray) -> Layout:
    halved, rhs = halve_even(constraints.gain, constraints.rhs)
    n_constraints, n_members = halved.shape
    padding = -n_constraints % 64
    columns = aligned((n_members, n_constraints + padding), np.uint8)
    columns[:, :n_constraints] = halved.T
    return Layout(
        columns=columns,
        rhs=np.pad(rhs, (0, padding)).astype(np.int32),
        sample=constraints.sample,
        starts=constraints.starts,
        opens=np.append(constraints.clauses.opens, True).view(np.uint8),
        weight=constraints.weight.astype(np.int64, copy=False),
        move_starts=move_starts,
        move_members=move_members.astype(np.int32, copy=False),
    )


def aligned(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)
