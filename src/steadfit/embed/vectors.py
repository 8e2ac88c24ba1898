"""The vectors of texts and of image files. Each distinct one is encoded once, ever."""

import hashlib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from steadfit.arrays import Array
from steadfit.embed.cache import file_digest, recalled, remember
from steadfit.embed.hub import Checkpoint
from steadfit.embed.images import read_image
from steadfit.errors import InputError
from steadfit.progress import announce, is_heard
from steadfit.wording import counted

_MOST_CHARACTERS = 40_000  # more than any encoder reads
_AT_ONCE = {"text": 512, "image": 16}
_SIDE, _MINIATURE = 512, 8
_MOST_NAMED = 5


def text_vectors(checkpoint: Checkpoint, texts: Sequence[str]) -> Array:
    texts = [text[:_MOST_CHARACTERS] for text in texts]
    keys = [_key(checkpoint, b"text" + text.encode()) for text in texts]
    by_length = dict(sorted(zip(keys, texts, strict=True), key=lambda pair: -len(pair[1])))
    found = _vectors(checkpoint, "text", by_length, str)
    return np.array([found[key] for key in keys])


def image_vectors(checkpoint: Checkpoint, paths: Sequence[Path], length: int) -> Array:
    """NaN for a file that cannot be read, which a warning names."""
    problems = {}

    def read(path: Path) -> Any:
        try:
            return read_image(path, _SIDE)
        except InputError as error:
            problems[path] = str(error)
            return None

    keys = [_key(checkpoint, b"image" + _content(path)) for path in paths]
    found = _vectors(checkpoint, "image", readers := dict(zip(keys, paths, strict=True)), read)
    if skipped := [(path, key) for path, key in zip(paths, keys, strict=True) if key not in found]:
        named = [f"{path} ({problems[readers[key]]})" for path, key in skipped[:_MOST_NAMED]]
        more = f", and {len(skipped) - _MOST_NAMED:,} more" * (len(skipped) > _MOST_NAMED)
        warnings.warn(f"Skipped {counted(len(skipped), 'image')}: {', '.join(named)}{more}.", stacklevel=2)
    return np.array([found.get(key, np.full(length, np.nan, np.float32)) for key in keys])


def miniatures(paths: Sequence[Path]) -> Array:
    """A few pixels of each image, which resizing and compressing leave alone. NaN if it cannot be read."""
    keys = [b"miniature" + _content(path) for path in paths]
    found, new = recalled(keys), {}
    for key, path in dict(zip(keys, paths, strict=True)).items():
        with suppress(InputError):
            if key not in found:
                image = read_image(path, 8 * _MINIATURE).resize((_MINIATURE, _MINIATURE))
                new[key] = np.asarray(image, np.float32).ravel()
    remember(new)
    found |= new
    return np.array([found.get(key, np.full(3 * _MINIATURE**2, np.nan, np.float32)) for key in keys])


def vector_length(checkpoint: Checkpoint, medium: str) -> int:
    probe = {_key(checkpoint, medium.encode()): "" if medium == "text" else Image.new("RGB", (64, 64))}
    return len(*_vectors(checkpoint, medium, probe, lambda value: value).values())


def _vectors(
    checkpoint: Checkpoint, medium: str, values: Mapping[bytes, Any], read: Callable[[Any], Any]
) -> dict[bytes, Array]:
    """Those that `read` makes None of are left out. If all are in the cache, PyTorch is never imported."""
    checkpoint.require()
    found = recalled(values)
    for keys in _with_progress([key for key in values if key not in found], medium):
        if inputs := {key: value for key in keys if (value := read(values[key])) is not None}:
            from steadfit.embed.networks import network

            remember(
                new := dict(zip(inputs, network(checkpoint, medium)(list(inputs.values())), strict=True))
            )
            found |= new
    return found


def _with_progress(keys: list[bytes], medium: str) -> Iterator[list[bytes]]:
    """The command has a bar of its own. Elsewhere, long work shows one on a terminal or in a notebook."""
    from tqdm.auto import tqdm

    step = f"Encoding {counted(len(keys), medium)}"
    with tqdm(total=len(keys), desc=step, delay=2, leave=False, disable=is_heard() or None) as bar:
        for start in range(0, len(keys), _AT_ONCE[medium]):
            announce(step, start / len(keys))
            yield (some := keys[start : start + _AT_ONCE[medium]])
            bar.update(len(some))


def _key(checkpoint: Checkpoint, value: bytes) -> bytes:
    return hashlib.blake2b(checkpoint.revision.encode() + value, digest_size=16).digest()


def _content(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            return file_digest(path)
    return b"\0" + bytes(path)
