"""The largest input that fastcert accepts. Readers check a file's claims against these before allocating."""

from math import prod

MAX_SAMPLES = 100_000_000
MAX_MEMBERS = 1_000_000
MAX_CLASSES = 65_536
MAX_BUDGET = 10**15
MAX_BUDGETS = 10_000
MAX_BYTES = 64 << 30
"""For any one array, as stored."""
MAX_PACKING = 1032
"""How many times its own size a file may unpack to. Deflate, which NumPy and gzip use, can do no more."""


def check_size(name: str, shape: tuple[int, ...], itemsize: int) -> None:
    """Refuse an array that is past the limit on bytes, or has an axis longer than any that we accept."""
    if prod(shape) * itemsize > MAX_BYTES or max(shape, default=0) > MAX_SAMPLES:
        raise ValueError(
            f"{name} has shape {shape}, past the limit of {MAX_BYTES >> 30} GiB an array "
            f"and {MAX_SAMPLES:,} entries an axis"
        )


def check_unpacked(n_bytes: int, file_size: int) -> None:
    """Refuse a small file that would fill a great deal of memory."""
    if n_bytes > max_unpacked(file_size):
        raise ValueError(
            f"it unpacks to more than {MAX_PACKING:,} times its size, which is past the limit; "
            "if it really is that large, store it as plain CSV or .npy"
        )


def max_unpacked(file_size: int) -> int:
    return min(max(1 << 25, MAX_PACKING * file_size), MAX_BYTES)
