"""From a table, a folder of images or an .npz that an attacker helped to write, to rows for members.

`tables`, `folders` and `arrays` each open one kind and give its schema. A `Source` joins a schema to an
encoder, and reads new rows in the same way. `split` adds the test rows and the account of it all.
"""

from fastcert.ensemble.sources.source import Source
from fastcert.ensemble.sources.split import Split, load_split

__all__ = ["Source", "Split", "load_split"]
