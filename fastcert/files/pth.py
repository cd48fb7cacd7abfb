"""The .pth files of the DPA, Finite Aggregation and Run-Off research code: a dict of tensors."""

import pickletools
import re
import warnings
import zipfile
from pathlib import Path
from typing import IO, Any

from fastcert.files.arrays import open_zip

_SAFE_VERSION = "2.10"
"""Before it, a crafted file could corrupt memory even with `weights_only` (GHSA-63cw-57p8-fm3p)."""
_TENSOR_PARTS = re.compile(
    r"collections OrderedDict|torch\._utils _rebuild_(tensor(_v[23])?|parameter)"
    r"|torch(\.storage)? \w+Storage|torch (bool|b?float|u?int)\w*"
)
_MOST_STEPS = 1 << 18
_LONGEST_NAME = 1 << 10


def read_pth(path: Path) -> dict[str, Any]:
    """Load tensors and plain values only, onto the CPU. A bare tensor comes back under the key `arr_0`."""
    try:
        import torch
    except ImportError as error:
        raise ValueError("reading a PyTorch file needs PyTorch: pip install torch") from error
    if torch.torch_version.TorchVersion(torch.__version__) < _SAFE_VERSION:
        raise ValueError(
            f"PyTorch {torch.__version__} cannot read a file safely; "
            f"upgrade it to {_SAFE_VERSION} or later, or save the scores with np.savez"
        )

    mapped = False
    with path.open("rb") as file:
        if file.peek(2).startswith(b"PK"):
            with open_zip(path) as archive:
                # Mapping would take compressed bytes for numbers.
                mapped = all(entry.compress_type == zipfile.ZIP_STORED for entry in archive.infolist())
                for name in archive.namelist():
                    if name.lower().endswith("data.pkl"):
                        _check_pickle(archive.open(name))
        else:
            for _ in range(5):  # The older format: three headers, the content, and a list of storages.
                _check_pickle(file)
    try:
        with warnings.catch_warnings(action="ignore"):
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=mapped)
    except Exception as error:  # PyTorch reports damage through almost any type of exception.
        cause = str(error).partition("\n")[0].partition(". ")[0] or type(error).__name__
        raise ValueError(f"it is not a readable PyTorch file ({cause:.100})") from error

    content = content if isinstance(content, dict) else {"arr_0": content}
    if not all(isinstance(key, str) for key in content):
        raise ValueError("its keys must be names, such as 'scores' and 'labels'")
    for key, value in content.items():
        if torch.is_tensor(value) and value.nbytes > value.untyped_storage().nbytes():
            raise ValueError(f"{key!r} claims shape {tuple(value.shape)}, more than the file holds")
    return content


def check_plain(key: str, value: Any) -> None:
    """Refuse a list that NumPy would blow up, as it does by padding every name to the longest."""
    if not hasattr(value, "detach") and not all(
        isinstance(item, int | float) or (isinstance(item, str) and len(item) <= _LONGEST_NAME)
        for item in (value if isinstance(value, list | tuple) else [value])
    ):
        raise ValueError(f"{key!r} must be a tensor, or a flat list of numbers or names")


def _check_pickle(file: IO[bytes]) -> None:
    """Refuse all but tensors, names and numbers.

    `weights_only` also builds things of any size, such as a `bytearray`. And by naming a list or a tuple
    again and again, a few bytes can stand for billions of entries.
    """
    reusable, last = {}, ""
    try:
        for step, (operation, argument, _) in enumerate(pickletools.genops(file)):
            name = operation.name
            if name.endswith("PUT"):
                reusable[argument] = last in ("GLOBAL", "BINUNICODE", "REDUCE")
            if (
                step > _MOST_STEPS
                or (name == "GLOBAL" and not _TENSOR_PARTS.fullmatch(str(argument)))
                or (name.endswith("GET") and not reusable.get(argument))
            ):
                raise ValueError(name)
            last = name
    except (ValueError, MemoryError, OverflowError) as error:
        raise ValueError(
            "it is damaged, or holds nested lists or objects other than tensors, which are never loaded"
        ) from error
