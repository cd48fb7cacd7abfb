"""`--scheduler`: run joblib's tasks on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send joblib's work to the Dask scheduler at `address`. With None, it stays on this machine."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    from joblib import parallel_config

    with Client(address, timeout=10), parallel_config(backend="dask"):
        yield
