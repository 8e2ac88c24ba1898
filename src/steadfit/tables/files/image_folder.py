"""A folder of images as a table: each one's name, its path, and the subfolder that it is in."""

from glob import escape, glob
from os import PathLike
from pathlib import Path

import polars as pl

from steadfit.embed.images import IMAGE_FILE
from steadfit.errors import InputError
from steadfit.tables.files.header import LINE

FILE, IMAGE, LABEL = "file", "image", "label"

_SPLITS = {"train", "test", "val", "valid", "validation"}


def images_in(path: str | PathLike[str]) -> list[Path]:
    """Those of a folder that holds mostly images, or the one that `path` names. Otherwise none."""
    if not (path := Path(path)).is_dir():
        return [path] * bool(IMAGE_FILE.search(path.name) and path.is_file())
    files = [Path(name) for name in sorted(glob(f"{escape(str(path))}/**/*.*", recursive=True))]  # noqa: PTH207  (it follows links)
    images = [file for file in files if IMAGE_FILE.search(file.name) and "__MACOSX" not in file.parts]
    return images if 2 * len(images) > len(files) else []


def read_images(folder: Path, images: list[Path]) -> pl.DataFrame:
    """An image outside any subfolder has no label."""
    names = [image.relative_to(folder if folder.is_dir() else folder.parent) for image in images]
    labels = [name.parts[0] if name.parts[1:] else None for name in names]
    if "train" in labels and set(labels) <= {*_SPLITS, None}:
        raise InputError(f"{folder} holds splits, and not classes. Name one, such as {folder / 'train'}.")
    columns = {FILE: [name.as_posix() for name in names], IMAGE: [*map(str, images)], LABEL: labels}
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String)).with_row_index(LINE, 1)
