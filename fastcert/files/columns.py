"""Tell the members of a vote table from its labels, ids and other columns.

A column wrongly taken for a member, or wrongly left out, certifies an ensemble that does not exist. So the
user's options decide first, then the columns' names, and a table that those leave in doubt is refused.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fastcert.files.cells import as_number
from fastcert.files.held import Held
from fastcert.files.layout import Layout
from fastcert.files.long import check_wide, widen
from fastcert.files.names import matching, plain, quoted, role, stem
from fastcert.files.strays import LONG_RUN, find_strays

_NO_MATCH = ("label", "index", "id")
_SUMMARIES = ("total", "totals", "grand_total", "sum", "mean", "average", "accuracy", "all")
_SETTLE = "name the members with --columns, or give it to --label-column or --ignore"


def split_columns(frame: Any, layout: Layout) -> Held:
    """The votes, labels and ids in a DataFrame. Columns without names go by their positions, from 0."""
    if not isinstance(frame, pd.DataFrame):
        frame = pd.DataFrame({str(name): np.asarray(frame[name]) for name in frame.columns})
    if len(layout.axes) > 2:
        raise ValueError("a table has two axes, samples and members")
    if layout.turned:
        held = split_columns(_turned(frame), replace(layout, transpose=None, axes=()))
        by_rows = tuple(line.replace(" column", " row", 1) for line in held.reading)
        return replace(held, reading=by_rows, certain=held.certain or bool(layout.axes))

    names = [str(name) for name in frame.columns]
    ignored = set(matching(names, layout.ignore))
    given = layout.long or layout.columns
    # A pattern such as `*` does not make members of the labels and ids.
    chosen = [i for i in matching(names, given) if names[i] in given or role(names[i]) not in _NO_MATCH]
    chosen = [i for i in chosen if i not in ignored]
    rest = sorted(set(range(len(names))) - ignored - set(chosen))
    label = _label(names, rest, layout.label_column)
    chosen, rest = ([i for i in part if i != label] for part in (chosen, rest))
    if layout.long:
        left_out = tuple(names[i] for i in sorted({*rest, *ignored} - {label}))
        return replace(widen(frame, chosen, label, layout.gaps), left_out=left_out)

    ids = [i for i in rest if role(names[i]) == "id"] + [i for i in rest if role(names[i]) == "index"]
    if not layout.columns:
        if len(rest) <= 8 and not (layout.axes or layout.real):
            check_wide([frame.iloc[:, i].to_numpy() for i in rest])
        chosen, first_is_ids = _members(frame, names, rest, label, layout)
        ids += [0] * first_is_ids
    if not chosen or frame.empty:
        raise ValueError("the table has no votes: no rows, or no column but ids and labels")

    members = [names[i] for i in chosen]
    alike = len(members) > 3 and len(set(map(stem, members))) == 1
    shown = f"{members[0]!r} to {members[-1]!r}" if alike else quoted(members)
    reading = [f"The members are the {len(members):,} columns {shown}."]
    reading += [] if label is None else [f"The labels are the column {names[label]!r}."]
    index = None if frame.index.equals(pd.RangeIndex(len(frame))) else frame.index.to_flat_index().to_numpy()
    return Held(
        frame.iloc[:, chosen].to_numpy(),
        labels=None if label is None else frame.iloc[:, label].to_numpy(),
        ids=frame.iloc[:, ids[0]].to_numpy() if ids else index,
        reading=tuple(reading),
        left_out=tuple(names[i] for i in sorted(set(range(len(names))) - {*chosen, label})),
        certain=bool(layout.axes),
    )


def _label(names: list[str], among: list[int], given: str | None) -> int | None:
    found = [i for i in among if role(names[i]) == "label"] if given is None else matching(names, [given])
    if len(found) > 1:
        raise ValueError(
            f"columns {names[found[0]]!r} and {names[found[1]]!r} could both be the labels; "
            "choose with --label-column, and --ignore the other"
        )
    return found[0] if found else None


def _members(
    frame: pd.DataFrame, names: list[str], among: list[int], label: int | None, layout: Layout
) -> tuple[list[int], bool]:
    """The members among some columns, and whether the table's first column turned out to hold ids."""
    members = [i for i in among if role(names[i]) not in ("index", "id", "extra")]
    if not members or frame.empty:
        return [], False
    family, size = Counter(stem(names[i]) for i in members).most_common(1)[0]
    numbered = size > 1 or (len(members) == 1 and names[members[0]][-1].isdigit())
    odd = [i for i in members if stem(names[i]) != family] if size > 1 else []
    # In a few rows, any member may disagree with the rest; only a column with no name is then suspect.
    suspects = [i for i in members if len(frame) >= LONG_RUN or as_number(names[i]) is not None]
    is_first_open = 0 in suspects and not (size > 1 and family)
    if layout.real and (not numbered or as_number(names[members[-1]]) is not None):
        raise ValueError(
            "only names such as m0, m1, ... tell columns of amounts apart; name them with --columns"
        )
    found = ([], []) if layout.real else find_strays(frame.iloc[:, members], is_first_open)
    foreign, ids = ({members[i] for i in columns} for columns in found)
    first_is_ids = 0 in ids and (is_first_open or 0 in odd)
    strays = {i for i in odd if i in foreign} | ({0} if first_is_ids else set())

    def refuse(columns: Sequence[int], cause: str) -> None:
        for i in columns:
            if i not in strays:
                raise ValueError(f"column {names[i]!r:.80} {cause}; {_SETTLE}")

    aside = sorted(set(among) - set(members))
    by_name = aside if label is None or layout.label_column else [*aside, label]
    refuse(odd, "is not named like the members, so it may not be one")
    refuse([i for i in suspects if i in ids], "looks like ids, but could be a member")
    # pandas tells apart columns of one name as `pred`, `pred.1`, ...
    refuse([i for i in by_name if f"{names[i]}.1" in names and role(names[i]) != "index"], "has namesakes")
    refuse([i for i in aside if i > members[0] and stem(names[i]) == "unnamed"], "has values but no name")
    if not numbered:
        letters = [i for i in by_name if plain(names[i]) in ("x", "y") and not frame.iloc[:, i].is_unique]
        doubtful = [i for i in members if role(names[i]) in ("doubtful", "label")]
        refuse(
            letters + doubtful, "could be a member or not (for a table with a row for each vote, see --long)"
        )
        refuse([i for i in foreign if len(frame) >= LONG_RUN], "holds values that no other column does")
    members = [i for i in members if i not in strays]
    _check_rows(frame, names, members, layout)
    return members, first_is_ids


def _check_rows(frame: pd.DataFrame, names: list[str], members: list[int], layout: Layout) -> None:
    """Refuse rows that are not samples."""
    first = frame.iloc[:, 0]
    if members[0] > 0 and role(names[0]) != "label":
        ends = [str(first.iloc[0]), str(first.iloc[-1])]
        if plain(ends[1]) in _SUMMARIES:
            raise ValueError(f"its last row, {ends[1]!r}, is no sample; remove it")
        if layout.transpose is None and not layout.axes and "label" in map(role, ends):
            raise ValueError("a row holds the labels, so it looks like (members, samples); see --transpose")
        if len(members) == 1 and not first.is_unique:
            raise ValueError(f"column {names[0]!r} repeats, so a row may not be a sample; see --long")
    words = [names[i] for i in members if as_number(names[i]) is None]
    if words and (last := frame.iloc[:, members[-1]]).dtype.kind == "O" and last.isin(words).any():
        raise ValueError(
            f"sample {last.isin(words).argmax()} repeats the header; remove that row, or pass --no-header "
            "if the first row is votes, or --columns if it is not"
        )


def _turned(frame: pd.DataFrame) -> pd.DataFrame:
    """A table with a row for each member, and perhaps one for the labels, the usual way round."""
    roles = [role(str(name)) for name in frame.columns]
    if "label" in roles:
        name = frame.columns[roles.index("label")]
        raise ValueError(f"column {name!r} gives each row a label, so the rows are already samples")
    aside = [i for i, found in enumerate(roles) if found in ("index", "id", "extra")]
    if not aside and not frame.empty and (roles[0] == "doubtful" or 0 in find_strays(frame, True)[1]):
        aside = [0]
    samples = frame.iloc[:, sorted(set(range(len(roles))) - set(aside))]
    members = frame.iloc[:, aside[0]] if aside else frame.index
    return pd.DataFrame(samples.to_numpy().T, samples.columns, list(members))
