"""The arrays of frozen members, the checks that make them safe to index by, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from fastcert._kernels.frozen import score_members
from fastcert.ensemble.data import Data, as_frame
from fastcert.ensemble.tables.encoder import column_cells, column_numbers

PLAIN, CLIPPED, CATEGORY = range(3)
"""The kinds of feature: a standardised number, the same as `TableEncoder` clips it, and one category."""
_LANES = 16
_MOST_SCORES = 1 << 27


def _empty(dtype: str, *tail: int) -> Any:
    return lambda: np.empty((0, *tail), dtype)


@dataclass(eq=False)
class Layout:
    """Members end to end. Each makes features of a sample's columns, and from them a score for each line.

    A member with no trees is linear. One with trees averages their leaves, and if it has no features they
    read the columns themselves. Every index counts from the start of its own member or tree.
    """

    width: int = 0
    """The columns of a sample, or 0 if no member reads any."""
    categories: tuple[str, ...] = ()
    """The name of each feature that is a category."""
    sizes: np.ndarray = field(default_factory=_empty("int32", 3))
    """Each member's numbers of features, lines and trees."""
    columns: np.ndarray = field(default_factory=_empty("int32"))
    kinds: np.ndarray = field(default_factory=_empty("uint8"))
    centres: np.ndarray = field(default_factory=_empty("float64"))
    spreads: np.ndarray = field(default_factory=_empty("float64"))
    labels: np.ndarray = field(default_factory=_empty("int32"))
    """The class of each line."""
    offsets: np.ndarray = field(default_factory=_empty("float64"))
    weights: np.ndarray = field(default_factory=_empty("float64"))
    """Lines by features, for each linear member."""
    tree_sizes: np.ndarray = field(default_factory=_empty("int32"))
    nodes: np.ndarray = field(default_factory=_empty("int32", 4))
    """A feature, and the next node if it is at most the threshold, is above it, or is missing."""
    thresholds: np.ndarray = field(default_factory=_empty("float32"))
    leaf_sizes: np.ndarray = field(default_factory=_empty("int32"))
    """For each node, how many lines it adds to."""
    leaf_lines: np.ndarray = field(default_factory=_empty("int32"))
    leaf_values: np.ndarray = field(default_factory=_empty("float64"))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts], dtype=like.dtype, casting="unsafe")
            for name, like in cls().arrays().items()
        }
        categories = tuple(name for part in parts for name in part.categories)
        return cls(max(part.width for part in parts), categories, **arrays)

    def arrays(self) -> dict[str, np.ndarray]:
        return {each.name: getattr(self, each.name) for each in fields(self)[2:]}

    @cached_property
    def most_lines(self) -> int:
        return int(self.sizes[:, 1].max())

    def check(self) -> None:
        """Raise ValueError unless every index is in range and every path down a tree ends.

        The kernel trusts them, so arrays from a file must pass this first.
        """
        require(len(self.sizes) and (self.sizes >= [0, 1, 0]).all(), "sizes")
        features, lines, trees = self.sizes.T.astype(np.int64)
        require(len(lines) * self.most_lines <= _MOST_SCORES, "sizes")
        require((self.tree_sizes > 0).all() and (self.leaf_sizes >= 0).all(), "trees")
        counts = {
            ("columns", "kinds", "centres", "spreads"): features.sum(),
            ("labels", "offsets"): lines.sum(),
            ("weights",): (features * lines)[trees == 0].sum(),
            ("tree_sizes",): trees.sum(),
            ("nodes", "thresholds", "leaf_sizes"): self.tree_sizes.sum(dtype=np.int64),
            ("leaf_lines", "leaf_values"): self.leaf_sizes.sum(dtype=np.int64),
            ("categories",): np.count_nonzero(self.kinds == CATEGORY),
        }
        for names, count in counts.items():
            for name in names:
                require(len(getattr(self, name)) == count, name)
        require(within(self.columns, self.width) and within(self.kinds, CATEGORY + 1), "features")

        def by_node(by_member: np.ndarray) -> np.ndarray:
            return by_member.repeat(trees).repeat(self.tree_sizes)

        own = np.arange(len(self.nodes)) - _starts(self.tree_sizes)[:-1].repeat(self.tree_sizes)
        ends, is_leaf = self.tree_sizes.repeat(self.tree_sizes), self.nodes[:, 1] == own
        for child in self.nodes.T[1:]:
            require(np.where(is_leaf, child == own, (own < child) & (child < ends)).all(), "trees")
        require(within(self.nodes[:, 0], by_node(np.where(features, features, self.width))), "trees")
        require(within(self.leaf_lines, by_node(lines).repeat(self.leaf_sizes)), "leaves")

    def cells(self, X: Data) -> np.ndarray:
        """The samples as numbers, followed by the category of each cell that is read as a table's."""
        n_samples, width, parsed = X.shape[0], self.width, self._n_parsed
        if not width:
            return np.empty((n_samples, 1))
        if X.shape[1:] != (width,):
            raise ValueError(f"the members read rows of {width:,} columns, not of shape {X.shape[1:]}")
        X = X.toarray() if sparse.issparse(X) else X
        if not parsed and isinstance(X, np.ndarray) and X.dtype in (np.float32, np.float64):
            return self._readable(np.require(X, requirements=("C", "ALIGNED")))
        cells = np.empty((n_samples, width + parsed))
        if parsed:
            table = as_frame(X) if parsed == width else as_frame(X).iloc[:, :parsed]
            for index, (_, column) in enumerate(table.items()):
                if index not in self._categorical:
                    cells[:, index] = column_numbers(column)
                    continue
                positions, numbers, names = column_cells(column)
                codes = np.array([self._codes.get(name, -1) for name in names])
                cells[:, index], cells[:, width + index] = numbers[positions], codes[positions]
        if parsed < width:
            plain = cells[:, parsed:width]
            is_frame = isinstance(X, pd.DataFrame)
            try:
                plain[:] = X.iloc[:, parsed:].to_numpy(float, na_value=np.nan) if is_frame else X[:, parsed:]
            except (TypeError, ValueError) as error:
                raise ValueError(f"the members read numbers only ({error!s:.100})") from None
            if is_frame or X.dtype.kind not in "biu":
                self._readable(plain)
        return cells

    def _readable(self, numbers: np.ndarray) -> np.ndarray:
        """The same numbers, unless one is infinite or, for linear members, missing."""
        if np.isinf(numbers).any() if len(self.nodes) else not np.isfinite(numbers).all():
            raise ValueError("X contains NaN or infinity, which the members cannot read")
        return numbers

    def scores(self, X: Data) -> np.ndarray:
        """(samples, members, lines), with -inf past a member's last line."""
        scores = np.full((X.shape[0], len(self.sizes), self.most_lines), -np.inf)
        scratch = np.zeros((self.sizes[:, 0].max() + 1, _LANES))
        score_members(self.cells(X), *self._arguments, features=scratch, scores=scores)  # type: ignore[misc]
        return scores

    @cached_property
    def _n_parsed(self) -> int:
        return int(self.columns[self.kinds != PLAIN].max(initial=-1)) + 1

    @cached_property
    def _categorical(self) -> set[int]:
        return set(self.columns[self.kinds == CATEGORY].tolist())

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(dict.fromkeys(self.categories))}

    @cached_property
    def _arguments(self) -> tuple[np.ndarray, ...]:
        features, lines, trees = self.sizes.T.astype(np.int64)
        starts = _starts(np.column_stack([self.sizes, features * lines * (trees == 0)]))
        named, centres = self.kinds == CATEGORY, self.centres.copy()
        centres[named] = [self._codes[name] for name in self.categories]
        return (
            *(starts, self.columns + named * np.int32(self.width), self.kinds, centres, self.spreads),
            *(self.weights, self.offsets, _starts(self.tree_sizes), self.nodes, self.thresholds),
            *(_starts(self.leaf_sizes), self.leaf_lines, self.leaf_values),
        )


def _starts(sizes: np.ndarray) -> np.ndarray:
    starts = np.zeros((len(sizes) + 1, *sizes.shape[1:]), np.int64)
    np.cumsum(sizes, axis=0, dtype=np.int64, out=starts[1:])
    return starts


def within(indices: np.ndarray, ends: np.ndarray | int) -> bool:
    return bool(((indices >= 0) & (indices < ends)).all())


def require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"the model is damaged: its {part} do not fit the rest of it")
