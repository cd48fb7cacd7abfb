"""From a table that an attacker helped to write, to rows that members can learn from.

`header` and `lines` split a file into rows, `schema` reads one row's cells, `columns` judges whole columns,
and `encoder` is each member's first step.
"""

from fastcert.ensemble.tables.encoder import TableEncoder, table_member
from fastcert.ensemble.tables.schema import Schema

__all__ = ["Schema", "TableEncoder", "table_member"]
