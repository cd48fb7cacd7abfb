"""Parquet tables."""

from json import JSONDecodeError
from pathlib import Path

import pandas as pd

from fastcert.files.limits import MAX_MEMBERS, check_size, check_unpacked


def read_parquet(path: Path) -> pd.DataFrame:
    """Read a table of plain columns. Text comes as categories, so that a long string is held only once."""
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError as error:
        raise ValueError("reading Parquet needs PyArrow: pip install pyarrow") from error

    try:
        claims = parquet.read_metadata(path)
        groups = [claims.row_group(i) for i in range(claims.num_row_groups)]
        columns = [claims.schema.column(i) for i in range(claims.num_columns)]
        if len(columns) > MAX_MEMBERS or any(column.max_repetition_level for column in columns):
            raise ValueError(f"it must have at most {MAX_MEMBERS:,} columns, none of which holds lists")
        n_rows = max(claims.num_rows, sum(group.num_rows for group in groups))
        check_size("the table", (n_rows, len(columns)), 1)
        n_bytes = n_rows * max(1, sum(max(8, column.length) for column in columns))
        check_unpacked(max(n_bytes, sum(group.total_byte_size for group in groups)), path.stat().st_size)
        text = [column.path for column in columns if column.physical_type == "BYTE_ARRAY"]
        with parquet.ParquetFile(path, read_dictionary=text) as file:
            table = file.read()
        table.validate(full=True)
        return table.to_pandas()
    except (
        pyarrow.ArrowException,
        OSError,
        LookupError,
        TypeError,
        AttributeError,
        SyntaxError,
        UnicodeError,
        JSONDecodeError,
    ) as error:
        raise ValueError(
            f"it is cut short or damaged ({str(error).strip().partition(chr(10))[0]})"
        ) from error
