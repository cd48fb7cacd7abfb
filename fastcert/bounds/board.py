"""Lay rows out for the search kernels."""

import numpy as np

from fastcert._kernels.board import Board
from fastcert._kernels.lanes import aligned
from fastcert.problem.constraints import Rows, halve_even
from fastcert.problem.reach import Reach


def as_board(rows: Rows, reach: Reach) -> Board:
    halved, need = halve_even(rows.gain, rows.need)
    n_rows, n_members = halved.shape
    padding = -n_rows % 64
    columns = aligned((n_members, n_rows + padding), np.uint8)
    columns[:, :n_rows] = halved.T
    return Board(
        columns=columns,
        need=np.pad(need, (0, padding)).astype(np.int16 if 3 * n_members < 2**15 else np.int32),
        top=int(halved.max()),
        sample=rows.sample,
        starts=rows.starts,
        opens=np.append(rows.conditions.opens, True),
        weight=rows.weight.astype(np.int32),
        move_starts=reach.move_starts,
        move_members=reach.move_members,
    )
