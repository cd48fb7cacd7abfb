"""The designs of the DPA, Finite Aggregation and Run-Off research code, which its files do not record."""

import random
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fastcert.files.held import Held

_SEED = 1_000_000_207
_MOST_ENTRIES = 1 << 26


def finite_membership(k: int, d: int) -> Any:
    """The buckets by members of the published Finite Aggregation code, as a SciPy sparse array.

    It is true of a file only if column i is member i. That code's evaluator takes its members in the order
    of `os.listdir`, and then all that is known is that one edit controls `d` of them.

    Args:
        k: Each member sees one row in `k`.
        d: Each row goes to `d` of the `k * d` members.
    """
    from scipy import sparse

    if min(k, d) < 1 or k * d * d > _MOST_ENTRIES:
        raise ValueError(f"k and d must be at least 1, and k * d * d at most {_MOST_ENTRIES:,}")
    n = k * d
    fed = np.sort((np.arange(n)[:, None] + random.Random(_SEED).sample(range(n), d)) % n, axis=1)
    return sparse.csr_array((np.ones(n * d, bool), fed.ravel(), np.arange(n + 1) * d), (n, n))


def averaged(first: Held, others: Iterable[tuple[str, Held]]) -> Held:
    """Boosted DPA: a member's scores are the mean of its networks', which come in a file each."""
    if first.array.ndim != 3 or first.array.dtype.kind not in "biuf" or first.abstain is not None:
        raise ValueError("--average needs scores of shape (samples, members, classes), with no abstentions")
    total, names = first.array.astype(np.result_type(first.array, np.float32)), []
    for name, other in others:
        if other.array.shape != total.shape or other.array.dtype.kind not in "biuf":
            raise ValueError(f"{name} must hold scores of shape {total.shape} too, not {other.array.shape}")
        for part in ("labels", "ids", "classes", "abstain", "design", "groups", "overlap", "unit"):
            if not np.array_equal(getattr(first, part), getattr(other, part)):
                raise ValueError(f"{name} differs in its {part}, so it is not of the same ensemble")
        if first.membership is not None or other.membership is not None:
            raise ValueError("files that record a membership cannot be averaged")
        total += other.array
        names.append(name)
    total /= len(names) + 1
    sentence = f"The scores are averaged with those of {', '.join(names)}."
    return replace(first, array=total, reading=(*first.reading, sentence))
