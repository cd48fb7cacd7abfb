"""Encoding, beside the library's own batched loop, and again from the cache.

pytest bench/test_encoding.py --benchmark-only
"""

from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

from fastcert import Encoder

torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
BANKING = Path(__file__).parents[2] / "shared/datasets/banking77-train.csv"
MODELS = {"text": "sentence-transformers/all-MiniLM-L6-v2", "images": "facebook/dinov2-small"}
BATCH = 32


def texts(folder):
    if not BANKING.exists():
        pytest.skip("needs the Banking77 data")
    return pd.read_csv(BANKING)["text"].sample(2000, random_state=0).tolist()


def images(folder):
    photo = Image.fromarray(load_sample_image("china.jpg"))
    for shift in range(200):
        photo.crop((shift, shift, shift + 300, shift + 220)).save(folder / f"{shift}.jpg")
    return sorted(folder.glob("*.jpg"))


def library(kind):
    model = transformers.AutoModel.from_pretrained(MODELS[kind])
    if kind == "text":
        tokenizer = transformers.AutoTokenizer.from_pretrained(MODELS[kind])
    else:
        processor = transformers.AutoImageProcessor.from_pretrained(MODELS[kind])

    @torch.inference_mode()
    def batch(rows):
        if kind == "images":
            return model(**processor(list(map(Image.open, rows)), return_tensors="pt")).pooler_output
        tokens = tokenizer(rows, padding=True, truncation=True, return_tensors="pt")
        return (model(**tokens).last_hidden_state * tokens.attention_mask[..., None]).sum(dim=1)

    return lambda rows: torch.cat([batch(rows[at : at + BATCH]) for at in range(0, len(rows), BATCH)])


@pytest.mark.parametrize(
    ("kind", "way"),
    [*((kind, way) for kind in MODELS for way in ("library", "fastcert", "cached")), ("text", "sorted")],
)
def test_encoding(benchmark, kind, way, tmp_path, monkeypatch):
    """`sorted` is the library's loop on texts in order of length, as sentence-transformers has it."""
    monkeypatch.setenv("FASTCERT_CACHE", str(tmp_path))
    rows = {"text": texts, "images": images}[kind](tmp_path)
    encode = library(kind) if way in ("library", "sorted") else Encoder(MODELS[kind])
    encode(rows if way == "cached" else rows[:1])
    benchmark.group = kind
    benchmark.pedantic(encode, (sorted(rows, key=len) if way == "sorted" else rows,), rounds=1)
