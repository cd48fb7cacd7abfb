"""The largest input that fastcert accepts. Readers check a file's claims against these before allocating."""

from math import prod

MAX_SAMPLES = 100_000_000
MAX_MEMBERS = 1_000_000
MAX_CLASSES = 65_536
MAX_BUDGET = 10**15
MAX_BUDGETS = 10_000
MAX_BYTES = 64 << 30
"""For any one array, as stored."""


def check_size(name: str, shape: tuple[int, ...], itemsize: int) -> None:
    """Refuse an array that is past the limit on bytes, or has an axis longer than any that we accept."""
    if prod(shape) * itemsize > MAX_BYTES or max(shape, default=0) > MAX_SAMPLES:
        raise ValueError(
            f"{name} has shape {shape}, past the limit of {MAX_BYTES >> 30} GiB an array "
            f"and {MAX_SAMPLES:,} entries an axis"
        )
