"""From a text model's tokens to one vector, as a sentence-transformers model declares it.

That library would do this too, but it imports the classes that a model's files name, and reads pickles.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn


def _weighted_mean(tokens: Tensor) -> Tensor:
    weights = torch.arange(1, tokens.shape[1] + 1, device=tokens.device)
    return (tokens * weights[:, None]).sum(dim=1) / weights.sum()


# No row is ever padded, so none needs a mask. Several modes are joined in this order.
_MODES: dict[str, Callable[[Tensor], Tensor]] = {
    "cls": lambda tokens: tokens[:, 0],
    "max": lambda tokens: tokens.amax(dim=1),
    "mean": lambda tokens: tokens.mean(dim=1),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(dim=1) / tokens.shape[1] ** 0.5,
    "weightedmean": _weighted_mean,
    "lasttoken": lambda tokens: tokens[:, -1],
}
_FLAGS = {"cls": "cls_token", "max": "max_tokens", "mean": "mean_tokens"}
_ACTIVATIONS = {kind.__name__: kind for kind in (nn.Identity, nn.Tanh, nn.ReLU, nn.GELU, nn.Sigmoid)}


def settings(path: Path) -> Any:
    """A JSON file that a model may lack."""
    return json.loads(path.read_bytes()) if path.exists() else {}


def declared_pooling(folder: Path) -> nn.Module:
    """The steps that follow the transformer in `modules.json`, or else the mean of the tokens."""
    steps: list[nn.Module] = []
    for module in settings(folder / "modules.json"):
        kind, home = module["type"].rpartition(".")[2], folder / module["path"]
        if kind == "Pooling":
            steps.append(_Pooling(settings(home / "config.json")))
        elif kind == "Dense":
            steps += _dense(home)
        elif kind == "Normalize":
            steps.append(_Normalize())
        elif kind != "Transformer":
            raise ValueError(f"its step {module['type']} is not supported")
    return nn.Sequential(*steps) if steps else _Pooling({"pooling_mode": "mean"})


class _Pooling(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        flagged = [mode for mode in _MODES if config.get(f"pooling_mode_{_FLAGS.get(mode, mode)}")]
        modes = config.get("pooling_mode") or flagged
        self.modes = [_MODES[mode] for mode in ([modes] if isinstance(modes, str) else modes)]

    def forward(self, tokens: Tensor) -> Tensor:
        return torch.cat([mode(tokens) for mode in self.modes], dim=1)


class _Normalize(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors)


def _dense(home: Path) -> list[nn.Module]:
    config, weights = settings(home / "config.json"), load_file(home / "model.safetensors")
    layer = nn.utils.skip_init(nn.Linear, config["in_features"], config["out_features"], config["bias"])
    layer.load_state_dict({name.removeprefix("linear."): value for name, value in weights.items()})
    return [layer, _ACTIVATIONS[config["activation_function"].rpartition(".")[2]]()]
