"""Several networks as one vectorised model, where that lets no member's rows reach another."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap

# A stack shares one random stream and the first network's code. So a layer is safe if how much it draws
# follows from shapes alone (unlike RReLU), and if all its state is in parameters and buffers.
_FAMILIES = (
    "Conv ConvTranspose BatchNorm InstanceNorm MaxPool AvgPool AdaptiveAvgPool AdaptiveMaxPool Dropout"
)
_OTHERS = (
    "Sequential Identity Flatten Unflatten Linear LayerNorm GroupNorm RMSNorm Dropout AlphaDropout "
    "ReLU ReLU6 LeakyReLU PReLU ELU SELU GELU SiLU Mish Tanh Sigmoid Softplus Hardswish Softmax LogSoftmax"
)
_SAFE = {getattr(nn, name) for name in _OTHERS.split()} | {
    getattr(nn, f"{family}{n}d") for family in _FAMILIES.split() for n in (1, 2, 3)
}
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_BOOKKEEPING = vars(nn.Module()).keys() - {"training"}


def stackable(networks: Sequence[nn.Module]) -> bool:
    """Whether the networks hold only safe layers, and differ in nothing but their weights and buffers.

    A class of the user's own is safe if it says `stackable = True` itself. A subclass does not inherit that.
    """
    layouts = []
    for network in networks:
        layout: list[Any] = [(n, w.shape, w.requires_grad) for n, w in network.named_parameters()]
        for name, layer in network.named_modules():
            settings = {key: value for key, value in vars(layer).items() if key not in _BOOKKEEPING}
            known = type(layer) in _SAFE or vars(type(layer)).get("stackable") is True
            if (
                not known
                or any(getattr(layer, hooks) for hooks in _HOOKS)
                or not _plain([*settings.values()])
            ):
                return False
            layout.append((name, type(layer), settings))
        layouts.append(layout)
    return all(layout == layouts[0] for layout in layouts)


def _plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_plain, value))
    return value is None or isinstance(value, int | float | str)


class Stack:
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
