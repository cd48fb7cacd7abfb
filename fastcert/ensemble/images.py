"""Images that an attacker may have written, as upright RGB pixels."""

import os
import stat
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

MAX_PIXELS = 2**26
MAX_FILE_BYTES = 2**28
MAX_ASPECT = 100
"""Models scale the short side to a few hundred pixels, so a thin strip would fill the memory."""
# Pillow knows many more, of which some are seldom tested and one runs Ghostscript.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF")
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif", ".heic"}


class UnreadableError(ValueError):
    """One row cannot be read, for a reason that lies in that row alone."""


def file_bytes(path: str | os.PathLike[str]) -> bytes:
    """The content of a regular file. A pipe or a device, which might never end, is not opened."""
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise UnreadableError(f"over {MAX_FILE_BYTES >> 20} MiB")
        with Path(path).open("rb") as file:
            return file.read(status.st_size)
    except (OSError, ValueError) as error:
        raise UnreadableError(getattr(error, "strerror", None) or str(error)) from error


def is_image(path: str) -> bool:
    """Whether a file is meant as an image: it is named as one, or starts as one."""
    if path[path.rfind(".") :].lower() in _SUFFIXES:
        return True
    try:
        if not Path(path).is_file():
            return False
        with Image.open(path, formats=FORMATS):
            return True
    except Exception:  # As in `read_image`.
        return False


def read_image(image: object) -> Image.Image:
    """Read a path, a file's bytes, a PIL image or an array of bytes, as a viewer shows it on white.

    Raises:
        UnreadableError: If it is damaged, or past a limit.
    """
    if isinstance(image, str | os.PathLike):
        image = file_bytes(image)
    try:
        opened = _opened(image)
        short, long = sorted(opened.size)
        if short * long > MAX_PIXELS:
            raise UnreadableError(f"over {MAX_PIXELS:,} pixels")
        if not short or long > MAX_ASPECT * short:
            raise UnreadableError(f"one side is over {MAX_ASPECT} times the other")
        return _rgb(ImageOps.exif_transpose(opened))
    except UnidentifiedImageError as error:
        raise UnreadableError(f"not {', '.join(FORMATS[:-1])} or {FORMATS[-1]}") from error
    except MemoryError:  # That is the machine's state, which other rows have a part in.
        raise
    except Exception as error:  # Decoders raise errors of every type.
        raise UnreadableError(str(error) or type(error).__name__) from error


def pixel_digest(image: Image.Image) -> bytes:
    """The same for the same picture, whatever file or array held it."""
    digest = sha256(b"%d %d " % image.size)
    digest.update(image.tobytes())
    return digest.digest()


def _opened(image: object) -> Image.Image:
    if isinstance(image, Image.Image):
        return image
    if isinstance(image, bytes):
        return Image.open(BytesIO(image), formats=FORMATS)
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8 or pixels.ndim not in (2, 3):
        raise UnreadableError(f"{pixels.dtype} of shape {pixels.shape}, not a uint8 image")
    if pixels.ndim == 3 and pixels.shape[2] > 4:
        pixels = pixels.transpose(1, 2, 0)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":
        # Pillow would clip these at 255. Only 16 bits have a known range; the rest use their own.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        low, high = (0, 2**16 - 1) if ";16" in image.mode else (values.min(), values.max())
        image = Image.fromarray(np.rint((values - low) / (high - low or 1) * 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
