"""Encodes rows in parallel, so that no row changes another's features by a bit.

Rounding depends on the shape of a batch, on a row's place in it, and on how threads share a product. So each
of these is fixed by the row alone: it is batched only with rows of its own shape, in a batch whose size that
shape decides, at a place that its hash decides, and one thread computes the whole batch.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache, partial
from hashlib import sha256
from importlib.metadata import version
from itertools import zip_longest
from typing import Any, TypeVar

import numpy as np
import torch
from tqdm.auto import tqdm

from fastcert.ensemble.encoders.cache import open_cache
from fastcert.ensemble.encoders.networks import Network, Prepared
from fastcert.ensemble.images import UnreadableError

T = TypeVar("T")
_LIBRARIES = ("numpy", "pillow", "tokenizers", "torch", "transformers")


def encode(
    network: Network, rows: Sequence[object], progress: bool
) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
    """Each row's features and key, and why some have none."""
    with _workers() as pool:
        fingerprint, width = pool.submit(_fingerprint, network).result()
        features, keys = np.zeros((len(rows), width), np.float32), np.zeros(len(rows), np.uint64)
        faults: dict[int, str] = {}
        copies = defaultdict(list)
        for index, row in enumerate(tqdm(rows, "reading", unit="row", delay=2, disable=not progress)):
            if isinstance(digest := _or_fault(network.digest, row), str):
                faults[index] = digest
            else:
                copies[digest].append(index)

        def fill(digest: bytes, key: bytes, vector: bytes) -> None:
            keys[copies[digest]] = int.from_bytes(key, "little")
            features[copies[digest]] = np.frombuffer(vector, np.float32)

        with open_cache(fingerprint) as cache:
            new = {}
            for digest, indices in copies.items():
                if known := cache.get(digest):
                    fill(digest, *known)
                else:
                    new[digest] = rows[indices[0]]
            computed, total = _compute(network, new, pool), len(copies)
            shown = progress and bool(new)
            for digest, result in tqdm(
                computed, "encoding", total, initial=total - len(new), unit="row", disable=not shown
            ):
                if isinstance(result, str):
                    faults.update(dict.fromkeys(copies[digest], result))
                else:
                    fill(digest, *result)
                    cache.put(digest, *result)
    return features, keys, faults


def _compute(
    network: Network, rows: dict[bytes, object], pool: Executor
) -> Iterator[tuple[bytes, tuple[bytes, bytes] | str]]:
    """Each row's key and features, or its fault, as soon as they are known."""
    digests = list(rows)
    for start in range(0, len(digests), network.chunk):
        chunk, ready = digests[start : start + network.chunk], {}
        outcomes = pool.map(partial(_or_fault, network.prepare), map(rows.get, chunk), chunk)
        for digest, outcome in zip(chunk, outcomes, strict=True):
            if isinstance(outcome, str):
                yield digest, outcome
            else:
                ready[digest] = outcome
        batches = list(_batches(network, ready))
        # An empty place is filled with a copy of another row.
        filled = (
            [ready[digest or next(filter(None, batch))].inputs for digest in batch] for batch in batches
        )
        for batch, vectors in zip(batches, pool.map(network, filled), strict=True):
            for held, vector in zip(batch, vectors, strict=True):
                if held and np.isfinite(vector).all():
                    yield held, (ready[held].content[:8], vector.tobytes())
                elif held:
                    yield held, "its features are not finite"


def _batches(network: Network, rows: dict[bytes, Prepared]) -> Iterator[tuple[bytes | None, ...]]:
    queues: dict[tuple[Any, ...], list[list[bytes]]] = {}
    for digest, row in rows.items():
        shape = tuple(array.shape for array in row.inputs.values())
        if shape not in queues:
            queues[shape] = [[] for _ in range(network.slots(row.inputs) if _can_batch(network) else 1)]
        queues[shape][int.from_bytes(row.content[8:16]) % len(queues[shape])].append(digest)
    for places in queues.values():
        yield from zip_longest(*places)


@lru_cache(maxsize=2)
def _can_batch(network: Network) -> bool:
    """Whether the model keeps a batch's rows apart. Experts each get a number of tokens that all decide."""
    if any("expert" in name for name, _ in network.model.named_parameters()):
        return False
    one, other = network.probes()
    others = network.slots(one) - 1
    return not others or np.array_equal(
        network([one] + [one] * others)[0], network([one] + [other] * others)[0]
    )


def _fingerprint(network: Network) -> tuple[str, int]:
    """A name for all that decides the features, and their number.

    The features of a probe stand for what cannot be listed, such as the kernels that this processor gets.
    """
    probe = network(network.probes()[:1])
    return sha256(_identity(network).encode() + probe.tobytes()).hexdigest()[:32], probe.shape[1]


@lru_cache(maxsize=2)
def _identity(network: Network) -> str:
    probe = network.probes()[:1]
    if not np.array_equal(network(probe), network(probe)):
        raise ValueError(f"the encoder {network.files.name} gives one row different features each time")
    on_cpu = network.device.type == "cpu"
    device = torch.backends.cpu.get_cpu_capability() if on_cpu else torch.cuda.get_device_name()
    return " ".join([network.files.revision, type(network).__name__, device, *map(version, _LIBRARIES)])


def _or_fault(function: Callable[..., T], *arguments: object) -> T | str:
    try:
        return function(*arguments)
    except UnreadableError as error:
        return str(error)


@contextmanager
def _workers() -> Iterator[Executor]:
    """As many threads as PyTorch would use, each of which computes alone."""

    def work_alone() -> None:
        torch.get_num_threads()  # A thread's first call sets its count, and would undo the next line.
        torch.set_num_threads(1)

    count = torch.get_num_threads()
    pool = ThreadPoolExecutor(count, initializer=work_alone)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(count)
