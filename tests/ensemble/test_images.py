import os
import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from fastcert.ensemble.images import UnreadableError, pixel_digest, read_image

PIXELS = np.random.default_rng(0).integers(256, size=(6, 9, 3), dtype=np.uint8)
GREY = PIXELS[..., 0]


def saved(image, kind="PNG", **options):
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def rotated():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(Image.fromarray(np.rot90(PIXELS)), exif=exif)


def claiming(width, height):
    content = saved(Image.new("1", (1, 1)))
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize(
    "image",
    [
        *(saved(Image.fromarray(PIXELS), kind, lossless=True) for kind in ("PNG", "BMP", "TIFF", "WEBP")),
        rotated(),
        Image.open(BytesIO(rotated())),
        Image.fromarray(PIXELS).convert("RGBA"),
        PIXELS.transpose(2, 0, 1),
    ],
    ids=["png", "bmp", "tiff", "webp", "exif", "opened", "opaque", "channels-first"],
)
def test_a_picture_is_the_same_however_it_is_held(image):
    assert pixel_digest(read_image(image)) == pixel_digest(Image.fromarray(PIXELS))


@pytest.mark.parametrize(
    "image",
    [
        GREY,
        GREY[..., None],
        saved(Image.fromarray(GREY.astype(np.uint16) * 257)),
        Image.fromarray(GREY).convert("P"),
    ],
    ids=["grey", "one-channel", "16-bit", "palette"],
)
def test_grey_keeps_its_shades(image):
    assert np.array_equal(read_image(image), np.dstack([GREY] * 3))


def test_what_is_transparent_is_white():
    assert read_image(saved(Image.new("RGBA", (2, 2), (9, 9, 9, 0)))).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (b"", "not JPEG"),
        (saved(Image.fromarray(PIXELS), "EPS"), "not JPEG"),
        (saved(Image.fromarray(PIXELS))[:80], "truncated"),
        (claiming(9000, 9000), "over 67,108,864 pixels"),
        (claiming(60_000, 60_000), "pixels"),
        (saved(Image.new("L", (1, 5000))), "100 times the other"),
        (PIXELS / 255, "not a uint8 image"),
        (None, "not a uint8 image"),
        ("missing.png", "No such file"),
    ],
    ids=["empty", "postscript", "cut", "large", "bomb", "strip", "floats", "none", "missing"],
)
def test_what_cannot_be_read_says_why(image, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_image(image)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(UnreadableError, match="not a regular file"):
        read_image(tmp_path / "pipe.png")
