"""Lay constraints out for the search kernels."""

import numpy as np

from fastcert._kernels.lanes import aligned
from fastcert._kernels.layout import Layout
from fastcert.problem.constraints import Constraints, halve_even
from fastcert.problem.reach import Reach


def as_layout(constraints: Constraints, reach: Reach) -> Layout:
    halved, rhs = halve_even(constraints.gain, constraints.rhs)
    n_constraints, n_members = halved.shape
    padding = -n_constraints % 64
    columns = aligned((n_members, n_constraints + padding), np.uint8)
    columns[:, :n_constraints] = halved.T
    return Layout(
        columns=columns,
        rhs=np.pad(rhs, (0, padding)).astype(np.int16 if 3 * n_members < 2**15 else np.int32),
        top=int(halved.max()),
        sample=constraints.sample,
        starts=constraints.starts,
        opens=np.append(constraints.clauses.opens, True),
        weight=constraints.weight,
        move_starts=reach.move_starts,
        move_members=reach.move_members,
    )
