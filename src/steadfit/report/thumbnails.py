"""Small pictures of the images that a table names."""

import base64
from contextlib import suppress

import polars as pl

from steadfit.embed.images import as_jpeg, located
from steadfit.errors import InputError
from steadfit.tables.embedded import holds_images

_SIDE, _MOST = 128, 1000


def thumbnails(rows: pl.DataFrame, folder: str | None) -> dict[str, str]:
    """A data address for each path that can be read. It holds none of the file's metadata."""
    found = {}
    for path in {path for column in rows.head(_MOST) if holds_images(column) for path in column.drop_nulls()}:
        with suppress(InputError):
            picture = as_jpeg(located(str(path), folder), _SIDE, _SIDE, quality=85)
            found[path] = "data:image/jpeg;base64," + base64.b64encode(picture).decode()
    return found
