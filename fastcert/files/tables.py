"""Tables as pandas, NumPy, R and Excel write them. pandas does the parsing."""

import os
import re
import warnings
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from fastcert.files.dialect import Head, read_head, tidy
from fastcert.files.header import is_header
from fastcert.files.limits import MAX_SAMPLES
from fastcert.files.names import role
from fastcert.files.text import open_text

_CELLS_FOR_FREE = 1 << 22


def read_table(
    path: Path, header: bool | None = None, *, gaps: bool = False, lone: bool = False
) -> pd.DataFrame:
    """Read a table, skipping title lines, blank rows and empty columns that have no name.

    Names and text are stripped and in Unicode form NFC. A column without a name, such as the index that
    pandas and R write, is called `Unnamed: <position>`. With no header, the columns are numbered from 0.

    Args:
        header: Whether the first row names the columns, if the user says.
        gaps: Empty cells are data. A row of them is kept, and a row that lacks cells is an error.
        lone: A table of one row or one column is given whole, since its header would look like a value.
    """
    with open_text(path) as file:
        head = read_head(file, gaps)
        if header is None:
            is_lone = lone and (len(head.first.cells) == 1 or not head.below)
            header = not is_lone and is_header(head.first.cells, head.below)
        names = (head.first.cells if header else []) + [""] * head.n_fields
        skip = head.first.end if header else head.first.start
        if gaps:
            skip = _check_whole(file, head, skip, header)
        frame = _parse(file, head, skip, [i for i, name in enumerate(names) if name and role(name) == "id"])

        if not gaps and (suspects := frame[0].isna()).any():
            frame = frame.drop(index=frame.index[suspects][frame[suspects].isna().all(axis=1)])
            frame = frame.reset_index(drop=True)
        if len(frame) == 0:
            raise ValueError("it has a header but no rows")
        empty = [c for c in np.flatnonzero(frame.iloc[0].isna()) if not names[c] and frame[c].isna().all()]
        if not header:  # Then an empty column may be a member that cast no vote, unless it is a margin.
            filled = frame.columns.difference(empty)
            empty = [] if gaps else [c for c in empty if not filled[0] < c < filled[-1]]
        frame = frame.drop(columns=empty)
        if header:
            frame.columns = pd.Index([names[c] or _free_name(c, names) for c in frame.columns])
            if frame.columns.has_duplicates:
                raise ValueError(
                    f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r:.80}"
                )
        return frame


def _free_name(position: int, names: list[str]) -> str:
    name = f"Unnamed: {position}"
    return name + ".1" * (name in names)


def _check_whole(file: TextIO, head: Head, skip: int, header: bool) -> int:
    """Where the rows start. pandas fills a short row with empty cells, which would pass for abstentions."""
    file.seek(0)
    if not header and not any(line.strip().strip(head.separator) for line in islice(file, skip)):
        skip = 0  # Every member abstains on the first samples.
    file.seek(0)
    for number, line in islice(enumerate(file, 1), skip, None):
        if line.strip() and (n := len(line.split(head.separator.strip(" ") or None))) < head.n_fields:
            raise ValueError(f"line {number} has {n} cells, but the table has {head.n_fields} columns")
    return skip


def _parse(file: TextIO, head: Head, skip: int, text_columns: list[int]) -> pd.DataFrame:
    # Short rows are filled, so a few wide ones could make a vast table of a small file.
    most_rows = min(MAX_SAMPLES, max(_CELLS_FOR_FREE, 2 * file.seek(0, os.SEEK_END)) // head.n_fields)
    file.seek(0)
    # pandas's own `skiprows` goes by quotes, so a quote in a title would cost rows of data.
    for _ in range(skip):
        file.readline()
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                file,
                sep=r"\s+" if head.separator == " " else head.separator,
                names=range(head.n_fields),
                nrows=most_rows + 1,
                dtype=dict.fromkeys(text_columns, str),
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
            )
    except pd.errors.ParserError as error:
        cause = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        raise ValueError(re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + skip), cause)) from error
    except OverflowError as error:
        raise ValueError("it holds a number of hundreds of digits") from error
    if len(frame) > most_rows:
        raise ValueError(f"most of its rows lack cells, or there are more than the limit of {MAX_SAMPLES:,}")
    for column, dtype in frame.dtypes.items():
        if dtype.kind == "O":
            cleaned = {
                cell: tidy(cell) for cell in set(np.asarray(frame[column]).tolist()) if isinstance(cell, str)
            }
            if changes := {cell: clean for cell, clean in cleaned.items() if cell != clean}:
                frame[column] = frame[column].map(changes).fillna(frame[column])
    return frame
