"""Image files as a person sees them: upright, in colour, on white."""

import io
import re
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from steadfit.errors import InputError

IMAGE_FILE = re.compile(r"(?i)\.(jpe?g|png|gif|bmp|tiff?|webp|avif)$")
MAX_PIXELS = 120_000_000

_FORMATS = "JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF"


def located(path: str, folder: str | None) -> Path:
    """A relative path starts from the table's `folder`, or else from the working one."""
    beside = Path(folder or "", path)
    return beside if beside.is_file() else Path(path)


def read_image(path: Path, side: int) -> Image.Image:
    """Shrunk until its shorter side is about `side`. The error says what is wrong with the file."""
    if not path.is_file():
        raise InputError("no such file")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (side, side))
            upright = _in_colour(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        raise InputError(f"over the limit of {MAX_PIXELS:,} pixels") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise InputError("damaged, or not an image") from None
    return upright.reduce(max(min(upright.size) // side, 1))


def as_jpeg(path: Path, width: int, height: int, quality: int) -> bytes:
    """No larger than `width` by `height`, and with none of the file's metadata."""
    image = read_image(path, min(width, height))
    image.thumbnail((width, height))
    image.info.clear()
    image.save(content := io.BytesIO(), "JPEG", quality=quality)
    return content.getvalue()


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode in ("I", "F") or image.mode.startswith("I;"):  # Pillow would cut these off at 255
        levels = np.nan_to_num(np.asarray(image, float)).clip(0)
        image = Image.fromarray((255 * levels / max(levels.max(), 1e-30)).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
