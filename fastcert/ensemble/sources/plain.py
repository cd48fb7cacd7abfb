"""Features of texts and images without a pretrained model. Nothing is fitted, so no row touches another."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import cpu_count
from PIL import Image
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from tqdm.auto import tqdm

from fastcert.ensemble.encoders import Encoded
from fastcert.ensemble.hashing import text_key
from fastcert.ensemble.images import UnreadableError, pixel_digest, read_image

SIDE = 32
WIDTH = 1024


def ngrams(texts: Sequence[str]) -> Encoded:
    """Hashed counts of the runs of two to five characters in words, which needs no spaces between them."""
    hashed = HashingVectorizer(
        analyzer="char_wb", ngram_range=(2, 5), n_features=WIDTH, norm=None, dtype=np.float32
    )
    counts = hashed.transform(text.encode(errors="replace") for text in texts)
    counts.data = np.sign(counts.data) * np.sqrt(np.abs(counts.data))  # Lest common runs drown the rest.
    return Encoded(normalize(counts).toarray(), np.array(list(map(text_key, texts)), np.uint64), {})


def thumbnails(paths: Sequence[str], progress: bool) -> Encoded:
    """The pixels of each image, squeezed into a small square."""
    encoded = Encoded(np.zeros((len(paths), SIDE * SIDE * 3), np.uint8), np.zeros(len(paths), np.uint64), {})

    def fill(row: int) -> None:
        try:
            image = read_image(paths[row])
        except UnreadableError as error:
            encoded.faults[row] = str(error)
        else:
            encoded.keys[row] = int.from_bytes(pixel_digest(image)[:8], "little")
            encoded.features[row] = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)).ravel()

    with ThreadPoolExecutor(cpu_count()) as pool:
        list(tqdm(pool.map(fill, range(len(paths))), "reading", len(paths), unit="row", disable=not progress))
    return encoded
