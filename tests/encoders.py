"""Tiny encoders with random weights, and data that they can tell apart."""

import string

import numpy as np
import pytest
from PIL import Image

# Widths that fill no vector register, so that rounding depends on a row's place if it ever can.
SIZES = {"hidden_size": 42, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 75}
COLOURS = {"blue": (40, 40, 200), "green": (40, 200, 40), "red": (200, 40, 40)}
LETTERS = {"early": "abcdefgh", "late": "stuvwxyz", "middle": "jklmnopq"}


def save_model(folder, kind, config, *parts):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = getattr(transformers, kind)
        for part in (model(model.config_class(**config)), *parts):
            part.save_pretrained(folder)
    return str(folder)


def tokenizer():
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    words += [f"##{letter}" for letter in string.ascii_lowercase]
    return pytest.importorskip("transformers").BertTokenizer({word: n for n, word in enumerate(words)})


def processor():
    return pytest.importorskip("transformers").BitImageProcessorPil(
        size={"shortest_edge": 16}, crop_size={"height": 16, "width": 16}
    )


def tiny_text_encoder(folder):
    config = {**SIZES, "vocab_size": 57, "max_position_embeddings": 64, "initializer_range": 0.1}
    return save_model(folder, "BertModel", config, tokenizer())


def tiny_image_encoder(folder):
    config = {**SIZES, "image_size": 16, "patch_size": 8, "initializer_range": 0.1}
    return save_model(folder, "Dinov2Model", config, processor())


def texts(count, seed=0):
    """Each class has letters of its own."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(LETTERS), count)
    words = [rng.choice(list(LETTERS[label]), (rng.integers(2, 5), 3)) for label in labels]
    return [" ".join(map("".join, text)) for text in words], labels


def images(count, seed=0):
    """Each class has a colour of its own, and each image a size."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(COLOURS), count)
    noisy = [rng.integers(-40, 40, (*rng.integers(8, 24, 2), 3)) + COLOURS[label] for label in labels]
    return [pixels.astype(np.uint8) for pixels in noisy], labels


def write_images(folder, count, seed=0):
    for number, (pixels, label) in enumerate(zip(*images(count, seed), strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / label / f"{number:03}.png")
