"""Frozen pretrained models, which turn each image or text into features by that row alone.

`encoder` is the interface and imports no PyTorch. `hub` finds a model's files, `networks` and `pooling` run
it, `batches` keeps rows from touching each other, and `cache` keeps what was computed.
"""

from fastcert.ensemble.encoders.encoder import Encoded, Encoder, as_encoder

__all__ = ["Encoded", "Encoder", "as_encoder"]
