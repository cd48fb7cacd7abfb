"""The kinds of member. `TorchLearner` is in `fastcert.ensemble.pytorch`, since it needs PyTorch."""

from fastcert.ensemble.learners.linear import LinearLearner

__all__ = ["LinearLearner"]
