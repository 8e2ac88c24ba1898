"""The model file: an uncompressed zip of JSON and NumPy arrays, from which loading runs no code.

`header.json` has the format's version and a SHA-256 of the other members, `model.json` has the
estimator's state, and `0.npy`, `1.npy`, ... are the arrays to which that state refers.
"""

import hashlib
import io
import json
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from steadfit.atomic import replacing
from steadfit.errors import InputError
from steadfit.persist.migrations import VERSION, migrated
from steadfit.persist.state import build, from_json, is_model, to_json
from steadfit.tables.limits import MAX_MODEL_BYTES, MAX_MODEL_JSON_BYTES

_HEADER = "header.json"
_STATE = "model.json"
_SIGNATURE = b"PK\x03\x04"


def save(model: Any, path: str | PathLike[str]) -> None:
    arrays: list[Any] = []
    members = {_STATE: json.dumps(to_json(model, arrays), allow_nan=False).encode()}
    for place, array in enumerate(arrays):
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        members[f"{place}.npy"] = buffer.getvalue()
    _require_within_limits(path, sum(map(len, members.values())), len(members[_STATE]))
    header = json.dumps({"format": "steadfit", "version": VERSION, "sha256": _digest(members)})
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {_HEADER: header.encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # no date: equal models give equal files


def load(path: str | PathLike[str]) -> Any:
    """The estimator that `save` wrote to `path`."""
    return read_model(path, plain=False)


def read_model(path: str | PathLike[str], plain: bool = True) -> Any:
    _require_within_limits(path, Path(path).stat().st_size, 0)
    with Path(path).open("rb") as file:
        if file.read(len(_SIGNATURE)) != _SIGNATURE:
            raise _foreign(path)
        try:
            with zipfile.ZipFile(file) as archive:
                version, members = _verified_members(archive, path)
        except _Refusal:
            raise
        except Exception as error:  # damage can surface as nearly any error of zipfile or json
            raise _damaged(path) from error
    try:
        state = json.loads(members.pop(_STATE))
        arrays = [np.lib.format.read_array(io.BytesIO(part)) for part in members.values()]
        model = build(migrated(from_json(state, arrays), version), plain)
    except Exception as error:
        raise InputError(
            f"{path} is whole, but holds no model that this steadfit can build: {error!r}"
        ) from error
    if not is_model(model):
        raise _foreign(path)
    return model


class _Refusal(InputError):
    """A verdict on the file, as against an error met while reading it."""


def _verified_members(archive: zipfile.ZipFile, path: str | PathLike[str]) -> tuple[int, dict[str, bytes]]:
    entries = {entry.filename: entry for entry in archive.infolist()}
    if _HEADER not in entries:
        raise _foreign(path)
    with archive.open(_HEADER) as member:
        header = json.loads(member.read(4096))
    if header.get("format") != "steadfit":
        raise _foreign(path)
    if header["version"] > VERSION:
        raise _Refusal(
            f"{path} is a model file of version {header['version']}, and this steadfit reads up to "
            f"{VERSION}. Upgrade steadfit."
        )
    # Members that are stored as they are cannot take more memory than the file takes disk.
    packed = any(entry.compress_type != zipfile.ZIP_STORED for entry in entries.values())
    if packed or sum(entry.compress_size for entry in entries.values()) > Path(path).stat().st_size:
        raise _damaged(path)
    _require_within_limits(path, 0, entries[_STATE].compress_size)
    names = [_STATE, *(f"{place}.npy" for place in range(len(entries) - 2))]
    members = {name: archive.read(name) for name in names}
    if header["version"] < 1 or _digest(members) != header["sha256"]:
        raise _damaged(path)
    return header["version"], members


def _digest(members: dict[str, bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in members.values())).hexdigest()


def _require_within_limits(path: str | PathLike[str], size: int, json_size: int) -> None:
    if size > MAX_MODEL_BYTES or json_size > MAX_MODEL_JSON_BYTES:
        raise _Refusal(
            f"{path} is too large for a model file: the limit is {MAX_MODEL_BYTES // 2**30} GiB, "
            f"of which {MAX_MODEL_JSON_BYTES // 2**20} MiB may be names and words."
        )


def _foreign(path: str | PathLike[str]) -> _Refusal:
    return _Refusal(f"{path} is not a steadfit model file. `steadfit fit` and `model.save` write those.")


def _damaged(path: str | PathLike[str]) -> _Refusal:
    return _Refusal(
        f"{path} is damaged: it was cut short or changed after it was saved. Copy or fit it again."
    )
