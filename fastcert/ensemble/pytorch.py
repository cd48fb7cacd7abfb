"""PyTorch networks as members. Needs the `torch` extra."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap
from torch.utils.data import DataLoader, Dataset

from fastcert._runtime.arguments import check_choice
from fastcert.ensemble.data import Data
from fastcert.ensemble.members import Learner, Subset, constant_for

# By device: the most members in a stack, the most weights in a stack, and the samples that vote at once.
_SIZES = {"cpu": (8, 2**19, 256), "cuda": (128, 2**22, 2048)}
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": torch.optim.AdamW,
    "sgd": lambda weights, **options: torch.optim.SGD(weights, momentum=0.9, nesterov=True, **options),
}
# PyTorch's generator and settings belong to the process, so threads must take turns.
_TURN = threading.RLock()


@dataclass(eq=False)
class TorchLearner(Learner, BaseEstimator):
    """Trains the networks that `factory` makes, as the `estimator` of a `CertifiedBaggingClassifier`.

    Small networks train many at a time, as one vectorised model. Every member takes the same number of
    steps on full batches, and both optimisers work weight by weight, so no member's data reaches another.

    Args:
        factory: Makes a new network, which maps a float32 batch of rows to one logit for each class.
            Scaling and augmentation go inside the network. It is called under each member's seed.
        steps: Gradient steps for each member, on the cross-entropy.
        batch_size: Rows in each step. A member goes through its subset again and again, shuffled.
        learning_rate: The peak rate, reached after a tenth of the steps and then decayed to zero.
        weight_decay: As the optimiser defines it.
        optimizer: `adam` (AdamW) or `sgd` (with Nesterov momentum 0.9).
        device: `cpu`, `cuda` or `cuda:<index>`. Votes repeat exactly on one kind of device.
        stack: How many members train together. By default it follows from the network's size, and is 1
            for a network that `torch.vmap` cannot run.
    """

    factory: Callable[[], nn.Module]
    steps: int = 500
    batch_size: int = 32
    learning_rate: float = 3e-3
    weight_decay: float = 0.0
    optimizer: str = "adam"
    device: str = "cpu"
    stack: int | None = None

    def stack_size(self, X: Data) -> int:
        self._check(X)
        if self.stack is not None:
            return self.stack
        most_members, most_weights, _ = _SIZES[torch.device(self.device).type]
        with _repeatable(self.device):
            pair = [self.factory().to(self.device) for _ in range(2)]
            try:
                _Stack(pair)(
                    torch.zeros(2, self.batch_size, *X.shape[1:], device=self.device)
                ).sum().backward()
            except RuntimeError:  # Recurrent layers and branches on values cannot be vectorised.
                return 1
        return max(1, min(most_members, most_weights // sum(w.numel() for w in pair[0].parameters())))

    def fit_stack(self, subsets: Sequence[Subset], classes: np.ndarray) -> list[Any]:
        with _repeatable(self.device):
            networks = []
            for subset in subsets:
                torch.manual_seed(subset.seed)
                networks.append(self.factory().to(self.device).train())
            stack = _Stack(networks)
            self._train(stack, subsets, len(classes))
            stack.unstack()
        return [
            constant_for(subset, classes) or FittedNetwork(network.cpu().eval(), classes, self.device)
            for subset, network in zip(subsets, networks, strict=True)
        ]

    def probe(self, subset: Subset, classes: np.ndarray) -> Any:
        self._check(subset.X)
        return torch.__version__, Learner.probe(replace(self, steps=3), subset, classes)

    def _train(self, stack: "_Stack", subsets: Sequence[Subset], n_classes: int) -> None:
        X, labels, batches = self._batches(subsets)
        optimizer = _OPTIMIZERS[self.optimizer](
            stack.weights, lr=self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        warm_up = self.steps // 10 + 1
        for step, batch in enumerate(batches):
            rate = min((step + 1) / warm_up, (self.steps - step) / (self.steps - warm_up + 1))
            optimizer.param_groups[0]["lr"] = self.learning_rate * rate
            logits = stack(X[batch].float())
            if logits.shape[2:] != (n_classes,):
                raise ValueError(
                    f"the network gives shape {tuple(logits.shape[2:])} for each row, "
                    f"but there are {n_classes} classes"
                )
            # Written out, because PyTorch's own has no deterministic CUDA kernel.
            targets = labels[batch, None] == torch.arange(n_classes, device=self.device)
            loss = -torch.where(targets, logits.log_softmax(-1), 0).sum() / self.batch_size
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    def _batches(self, subsets: Sequence[Subset]) -> tuple[Tensor, Tensor, Tensor]:
        """The subsets end to end, and the rows of them for each step, member and place in the batch."""
        # An empty subset trains on one blank row: to drop it would change the others' shapes and rounding.
        blank = np.zeros((1, *subsets[0].X.shape[1:]), subsets[0].X.dtype), np.zeros(1, np.uint8)
        parts = [(s.X, s.labels) if len(s.labels) else blank for s in subsets]
        needed, first, batches = self.steps * self.batch_size, 0, []
        for subset, (_, labels) in zip(subsets, parts, strict=True):
            epochs = np.tile(np.arange(first, first + len(labels)), (-(-needed // len(labels)), 1))
            shuffled = np.random.default_rng(subset.seed).permuted(epochs, axis=1)
            batches.append(shuffled.ravel()[:needed].reshape(self.steps, self.batch_size))
            first += len(labels)
        X, labels = (np.concatenate(column) for column in zip(*parts, strict=True))
        return (
            torch.tensor(X.astype(np.float32), device=self.device),
            torch.tensor(labels.astype(np.int64), device=self.device),
            torch.tensor(np.stack(batches, axis=1), device=self.device),
        )

    def _check(self, X: Data) -> None:
        if not isinstance(X, np.ndarray) or X.dtype.kind not in "biuf":
            raise ValueError("a TorchLearner needs X as a dense array or tensor of numbers")
        if isinstance(self.factory, nn.Module) or not callable(self.factory):
            raise ValueError("factory must be a function that makes a new network, not a network")
        stack = 1 if self.stack is None else self.stack
        for name, count in {"steps": self.steps, "batch_size": self.batch_size, "stack": stack}.items():
            if not isinstance(count, Integral) or count < 1:
                raise ValueError(f"{name} must be a whole number from 1, not {count!r}")
        check_choice("optimizer", self.optimizer, tuple(_OPTIMIZERS))
        if str(self.device).partition(":")[0] not in _SIZES:
            raise ValueError(f"device must be cpu or cuda, not {self.device!r}")
        if torch.device(self.device).type == "cuda" and not torch.cuda.is_available():
            raise ValueError(f"device is {self.device}, but PyTorch finds no GPU")
        with _repeatable(self.device):
            one, other = self.factory(), self.factory()
        if _trained_storage(one) & _trained_storage(other):
            raise ValueError("factory must make new layers each time: shared ones would see every subset")


def _trained_storage(network: nn.Module) -> set[int]:
    trained = [*(weight for weight in network.parameters() if weight.requires_grad), *network.buffers()]
    return {tensor.data_ptr() for tensor in trained if tensor.numel()}


@dataclass
class FittedNetwork:
    """A trained member. It rests on the CPU, and votes on `device`."""

    network: nn.Module
    classes_: np.ndarray
    device: str

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        size = _SIZES[torch.device(self.device).type][2]
        with _repeatable(self.device), torch.no_grad():
            network = self.network.to(self.device)
            batches = (torch.from_numpy(X[i : i + size].astype(np.float32)) for i in range(0, len(X), size))
            logits = torch.cat([network(batch.to(self.device)) for batch in batches])
            self.network.cpu()
        return logits.cpu().numpy()

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.decision_function(X).argmax(axis=1)]


class _Stack:
    """Networks of one shape as one function, from (members, batch, ...) to (members, batch, classes)."""

    def __init__(self, networks: list[nn.Module]) -> None:
        self.networks = networks
        self.state = stack_module_state(networks) if len(networks) > 1 else None
        weights = self.state[0].values() if self.state else networks[0].parameters()
        self.weights = [weight for weight in weights if weight.requires_grad]

    def __call__(self, batches: Tensor) -> Tensor:
        if self.state is None:
            return self.networks[0](batches[0])[None]
        return vmap(self._forward, randomness="different")(self.state, batches)

    def _forward(self, state: tuple[dict[str, Tensor], ...], batch: Tensor) -> Tensor:
        return functional_call(self.networks[0], state, (batch,))

    @torch.no_grad()
    def unstack(self) -> None:
        """Give each network its trained weights and buffers."""
        for index, network in enumerate(self.networks):
            network.zero_grad()
            if self.state:
                stacked = self.state[0] | self.state[1]
                for name, tensor in [*network.named_parameters(), *network.named_buffers()]:
                    tensor.copy_(stacked[name][index])


@contextmanager
def _repeatable(device: str) -> Iterator[None]:
    """One thread and deterministic kernels. The caller's settings and random state come back afterwards."""
    on_gpu = torch.device(device).type == "cuda"
    if on_gpu:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    with _TURN, torch.random.fork_rng(range(torch.cuda.device_count()) if on_gpu else []):
        threads, mode = torch.get_num_threads(), torch.get_deterministic_debug_mode()
        tuning = torch.backends.cudnn.benchmark
        try:
            torch.manual_seed(0)
            torch.set_num_threads(1)
            # On one thread, CPU kernels are deterministic as they are, and this mode only slows them.
            torch.set_deterministic_debug_mode("error" if on_gpu else mode)
            torch.backends.cudnn.benchmark = False
            yield
        finally:
            torch.set_num_threads(threads)
            torch.set_deterministic_debug_mode(mode)
            torch.backends.cudnn.benchmark = tuning


def dataset_arrays(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """`X` and `y` from a data set of (tensor, label) pairs. It must apply no random transform."""
    inputs, labels = zip(*DataLoader(dataset, batch_size=1024), strict=True)
    return np.concatenate(inputs), np.concatenate(labels)
