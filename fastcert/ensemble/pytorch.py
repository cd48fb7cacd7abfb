"""PyTorch networks as members. Needs the `torch` extra."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from fastcert._runtime.arguments import check_choice
from fastcert.ensemble.banks import Bank, Learner, Subset
from fastcert.ensemble.data import Data
from fastcert.ensemble.failures import Failure, attempt
from fastcert.ensemble.generators import borrowed_process, seed_generators
from fastcert.ensemble.labels import Classes
from fastcert.ensemble.learners.models import ModelBank, member_of
from fastcert.ensemble.learners.prefit import fitted_parts
from fastcert.ensemble.learners.stacking import Stack, stackable

# By device: the most members in a stack, the most weights in a stack, and the samples that vote at once.
_SIZES = {"cpu": (8, 2**19, 256), "cuda": (128, 2**22, 2048)}
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": torch.optim.AdamW,
    "sgd": lambda weights, **options: torch.optim.SGD(weights, momentum=0.9, nesterov=True, **options),
}


@dataclass(eq=False)
class TorchLearner(Learner, BaseEstimator):
    """Trains the networks that `factory` makes, as the `estimator` of a `CertifiedBaggingClassifier`.

    Small networks train many at a time, as one vectorised model. Every member takes the same number of
    steps on full batches, and both optimisers work weight by weight, so no member's data reaches another.

    Args:
        factory: Makes a new network, which maps a float32 batch of rows to one logit for each class.
            Scaling and augmentation go inside the network. It is called under each member's seed.
            The outputs follow the declared classes or, with none declared, the member's own labels in order.
        steps: Gradient steps for each member, on the cross-entropy.
        batch_size: Rows in each step. A member goes through its subset again and again, shuffled.
        learning_rate: The peak rate, reached after a tenth of the steps and then decayed to zero.
        weight_decay: As the optimiser defines it.
        optimizer: `adam` (AdamW) or `sgd` (with Nesterov momentum 0.9).
        device: `cpu`, `cuda` or `cuda:<index>`. Votes repeat exactly on one kind of device.
        stack: How many members train together, if the network is made of layers that are known to be safe
            in a stack. By default it follows from the network's size. Other networks train one by one.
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
        with borrowed_process(), _deterministic(self.device):
            pair = [self._network(seed) for seed in range(2)]
            if not stackable(pair):
                return 1
            try:
                Stack(pair)(
                    torch.zeros(2, self.batch_size, *X.shape[1:], device=self.device)
                ).sum().backward()
            except RuntimeError:  # Some settings of safe layers cannot be vectorised.
                return 1
        most_members, most_weights, _ = _SIZES[torch.device(self.device).type]
        fitting = most_weights // sum(weight.numel() for weight in pair[0].parameters())
        return self.stack or max(1, min(most_members, fitting))

    def fit_stack(self, subsets: Sequence[Subset], classes: Classes) -> Bank:
        with _deterministic(self.device):
            networks = [self._network(subset.seed) for subset in subsets] if len(subsets) > 1 else []
            width = self._train(networks, subsets, classes) if networks and stackable(networks) else None

            def alone(subset: Subset) -> tuple[nn.Module, int]:
                network = self._network(subset.seed)
                return network, self._train([network], [subset], classes)

            def fitted(place: int, seen: np.ndarray) -> FittedNetwork | Failure:
                subset = subsets[place]
                if width is not None:
                    network, outputs = networks[place], width
                elif isinstance(
                    trained := attempt(subset.member, subset.seed, partial(alone, subset)), Failure
                ):
                    return trained
                else:
                    network, outputs = trained
                names = classes.names[seen] if classes.open else classes.names
                if outputs < len(names):
                    return Failure(f"the network has {outputs} outputs, too few for the member's classes")
                return FittedNetwork(network.cpu().eval(), names, self.device)

            members = [member_of(s, classes, partial(fitted, place)) for place, s in enumerate(subsets)]
        return ModelBank(members, classes)

    def fitted_parts(self) -> list[str]:
        with borrowed_process():
            one, other = self._network(0), self._network(1)
            reseeds = torch.initial_seed() != 1
        # Weights that no seed changes were loaded, unless they are a constant or an identity.
        loaded = any(
            a is b or (not reseeds and torch.equal(a, b) and len(a.unique()) > 2)
            for a, b in zip(one.parameters(), other.parameters(), strict=False)
            if not nn.parameter.is_lazy(a)
        )
        return [*fitted_parts(self.factory), *(["network weights"] if loaded else [])]

    def quick(self) -> Learner:
        return replace(self, steps=3)

    def stamp(self, trial: Any) -> Any:
        return torch.__version__, trial

    def _network(self, seed: int) -> nn.Module:
        seed_generators(seed)
        return self.factory().to(self.device).train()

    def _train(self, networks: list[nn.Module], subsets: Sequence[Subset], classes: Classes) -> int:
        """Train the networks in place, and return their number of outputs."""
        if classes.open:  # A place in the whole list would move with every new class.
            subsets = [s._replace(labels=np.unique(s.labels, return_inverse=True)[1]) for s in subsets]
        stack = Stack(networks)
        X, labels, batches = self._batches(subsets)
        optimizer = _OPTIMIZERS[self.optimizer](
            stack.weights, lr=self.learning_rate, weight_decay=self.weight_decay, fused=True
        )
        warm_up = self.steps // 10 + 1
        for step, batch in enumerate(batches):
            rate = min((step + 1) / warm_up, (self.steps - step) / (self.steps - warm_up + 1))
            optimizer.param_groups[0]["lr"] = self.learning_rate * rate
            logits = stack(X[batch].float())
            # Written out, because PyTorch's own has no deterministic CUDA kernel.
            targets = labels[batch, None] == torch.arange(logits.shape[2], device=self.device)
            loss = -torch.where(targets, logits.log_softmax(-1), 0).sum() / self.batch_size
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        stack.unstack()
        return logits.shape[2]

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

    def check(self, X: Data, classes: Classes) -> None:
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
        with borrowed_process(), _deterministic(self.device), torch.no_grad():
            one, other = self._network(0), self._network(1)
            rows = torch.zeros(self.batch_size, *X.shape[1:], device=self.device)
            shape, _ = (tuple(network.eval()(rows).shape[1:]) for network in (one, other))
        if _trained_storage(one) & _trained_storage(other):
            raise ValueError("factory must make new layers each time: shared ones would see every subset")
        # An open list may be the longer, through one inserted row.
        if shape != (len(classes),) and not (classes.open and len(shape) == 1 and shape[0] < len(classes)):
            raise ValueError(
                f"the network gives shape {shape} for each row, but there are {len(classes)} classes"
                + ("; if the training set lacks some, declare classes" if classes.open else "")
            )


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
        with borrowed_process(), _deterministic(self.device), torch.no_grad():
            network = self.network.to(self.device)
            batches = (torch.from_numpy(X[i : i + size].astype(np.float32)) for i in range(0, len(X), size))
            logits = torch.cat([network(batch.to(self.device)) for batch in batches])
            self.network.cpu()
        return logits[:, : len(self.classes_)].cpu().numpy()

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.decision_function(X).argmax(axis=1)]


@contextmanager
def _deterministic(device: str) -> Iterator[None]:
    """Deterministic kernels on a GPU. A CPU's are so on one thread, and the mode would only slow them."""
    if torch.device(device).type != "cuda":
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    mode, tuning = torch.get_deterministic_debug_mode(), torch.backends.cudnn.benchmark
    try:
        torch.set_deterministic_debug_mode("error")
        torch.backends.cudnn.benchmark = False
        yield
    finally:
        torch.set_deterministic_debug_mode(mode)
        torch.backends.cudnn.benchmark = tuning


def dataset_arrays(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """`X` and `y` from a data set of (tensor, label) pairs. It must apply no random transform."""
    inputs, labels = zip(*DataLoader(dataset, batch_size=1024), strict=True)
    return np.concatenate(inputs), np.concatenate(labels)
