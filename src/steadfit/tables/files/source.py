"""A file or standard input, as bytes or as text that can be read more than once."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Literal, Self
from urllib.parse import unquote

import chardet

from steadfit.errors import InputError
from steadfit.tables.files.image_folder import images_in
from steadfit.tables.limits import MAX_LINE_CHARACTERS

Format = Literal["parquet", "feather", "excel", "json", "libsvm", "csv", "images"]

_PACKED: dict[bytes, Any] = {rb"\x1f\x8b": gzip.open, rb"BZh\d1AY&SY": bz2.open, rb"\xfd7zXZ": lzma.open}
_BINARY: dict[bytes, Format] = {
    rb"PAR1\x15": "parquet",
    rb"ARROW1\0": "feather",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel",
}
_JSON = re.compile(r'(//.*\n|```.*\n)*\s*(\[\s*)?\{\s*("|\}\s*(,|$|\{))')
_LIBSVM = re.compile(
    r"(\s*(#.*|[-+.\deE]+[ \t]*)\n)*\s*([-+.\deE]+[ \t]+)?(qid:\d+[ \t]+)?\d+:[-+.\deE]+(\s|$)"
)
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Encodings of one byte a letter cannot be told apart in a few words, so only the commonest is among these.
_LEGACY = ["cp1252", "cp932", "gb18030", "cp949", "big5"]
_BLOCK = 2**23


class Source:
    """`path` is "-" for standard input, or a folder, pattern or zip of files. The first stands for all.

    The format is told from the content, never from the name. Text is in the `encoding`, if one is given,
    or else in Unicode or the `expected` encoding.
    """

    def __init__(
        self, path: str | os.PathLike[str], encoding: str | None = None, expected: str | None = None
    ) -> None:
        self.name = "standard input" if str(path) == "-" else str(path)
        self.given_encoding, self._expected = encoding, expected
        self.partition: dict[str, str] = {}
        self.images = images_in(path)
        self._paths = self.images[:1] or files_matching(path)
        self._unpacked = _unpacked(self._paths[0]) if len(self._paths) == 1 else None
        self._paths = files_matching(self._unpacked.name) if self._unpacked else self._paths
        self._is_one_file = self._paths == [Path(path)] or bool(self.images)
        self._parts_done = 0
        self._file = _rewindable(self._paths[0])

    def parts(self) -> Iterator["Source"]:
        """Each of the files, open in its turn."""
        if self._is_one_file:
            yield self
            return
        for index, path in enumerate(self._paths):
            self._parts_done = index
            with Source(path, self.given_encoding, self._expected) as part:
                part.partition = partition_of(path, self.name)
                yield part

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        if self._unpacked:
            self._unpacked.cleanup()

    @property
    def is_archive(self) -> bool:
        return self._unpacked is not None

    @contextmanager
    def binary(self) -> Iterator[Any]:
        """The bytes from their start, unpacked if they are gzip, bzip2 or xz."""
        os.lseek(self._file.fileno(), 0, os.SEEK_SET)
        with open(self._file.fileno(), "rb", closefd=False) as file:
            if not (unpack := _by_signature(_PACKED, file.peek(10))):
                yield file
                return
            try:
                yield unpack(file)
            except (OSError, EOFError, zlib.error, lzma.LZMAError):
                raise InputError(f"{self.name} is a compressed file that is cut short or damaged.") from None

    def blocks(self) -> Iterator[list[str]]:
        """The lines, without their ends, a few megabytes at a time."""
        with self._text() as text:
            while block := text.read(_BLOCK):
                rest = text.readline(MAX_LINE_CHARACTERS)
                if len(rest) == MAX_LINE_CHARACTERS:
                    raise InputError(f"{self.name} has a line over the limit of {len(rest):,} characters.")
                yield (block + rest).replace("\0", "").removesuffix("\n").split("\n")

    def share_read(self) -> float:
        if len(self._paths) > 1:
            return self._parts_done / len(self._paths)
        return os.lseek(self._file.fileno(), 0, os.SEEK_CUR) / os.fstat(self._file.fileno()).st_size

    @property
    def legacy_encoding(self) -> str | None:
        """The encoding of a text file, unless it is Unicode."""
        is_text = self.format not in (*_BINARY.values(), "images")
        return self.encoding if is_text and not self.encoding.lower().startswith("utf") else None

    @cached_property
    def start(self) -> str:
        with self._text() as text:
            return text.read(2**14).replace("\0", "")

    @cached_property
    def format(self) -> Format:
        if self.images:
            return "images"
        with self.binary() as file:
            if binary_format := _by_signature(_BINARY, file.read(8)):
                return binary_format
        if not self.start.strip():
            raise InputError(f"{self.name} is empty.")
        return "json" if _JSON.match(self.start) else "libsvm" if _LIBSVM.match(self.start) else "csv"

    @cached_property
    def encoding(self) -> str:
        if self.given_encoding:
            return self.given_encoding
        with self.binary() as file:
            # A long file may be ASCII until late. A line over the limit is refused by `blocks`.
            while (block := file.read(2**16) + file.readline(MAX_LINE_CHARACTERS)).isascii():
                if not 0 < len(block) < MAX_LINE_CHARACTERS:
                    return "utf-8"
        candidates = [*_UNICODE, *([self._expected] if self._expected else _LEGACY)]
        guess = chardet.detect(
            block, include_encodings=candidates, no_match_encoding=candidates[len(_UNICODE)]
        )
        if not (encoding := guess["encoding"]):
            raise InputError(
                f"{self.name} is not a table in a format that can be read: it is {guess['mime_type']}."
            )
        if not encoding.lower().startswith("utf"):
            warnings.warn(
                f"{self.name} is read as {encoding} text. If it is not, give its --encoding.", stacklevel=2
            )
        return encoding

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        encoding = self.encoding
        with self.binary() as file:
            try:
                text = io.TextIOWrapper(file, encoding)
            except LookupError:
                raise InputError(f"There is no encoding {encoding!r}. Try utf-8 or cp1252.") from None
            try:
                yield text
            except UnicodeError:
                raise InputError(
                    f"{self.name} is not {encoding} text. If it is a table, give its --encoding."
                ) from None


def files_matching(path: str | os.PathLike[str]) -> list[Path]:
    """The file itself, or those of a folder or a pattern such as parts/*.parquet that are not empty."""
    if Path(path).is_dir():
        pattern = f"{glob.escape(str(path))}/**/*"
    elif Path(path).exists() or not set("*?[") & set(pattern := str(path)):
        return [Path(path)]
    found = [*map(Path, sorted(glob.glob(pattern, recursive=True)))]  # noqa: PTH207  (it may be absolute)
    if Path(path).is_dir():  # writers keep their own notes under names such as _SUCCESS
        found = [file for file in found if not any(name[0] == "_" for name in file.relative_to(path).parts)]
    if files := [file for file in found if file.is_file() and file.stat().st_size]:
        return files
    raise InputError(f"No file with any content matches {path}.")


def partition_of(file: Path, pattern: str) -> dict[str, str]:
    """The cells that folders such as region=north stand for, below the part that `pattern` names outright."""
    folders = [part.partition("=") for part in file.parent.parts if part not in Path(pattern).parts]
    return {
        unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")
        for name, sign, value in folders
        if sign
    }


def _unpacked(path: Path) -> tempfile.TemporaryDirectory[str] | None:
    """A folder with the files of a zip archive, if all of them are tables in text."""
    if not path.is_file() or not zipfile.is_zipfile(path):
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/")]
            if not names or not all(name.lower().endswith((".jsonl", ".json", ".csv")) for name in names):
                return None
            # doccano writes a file with no rows for each member who has confirmed none.
            filled = [name for name in names if archive.getinfo(name).file_size > len("[]\n")]
            archive.extractall((folder := tempfile.TemporaryDirectory()).name, filled or names)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise InputError(f"{path} is a zip archive that is damaged or locked.") from None
    return folder


def _by_signature(table: dict[bytes, Any], start: bytes) -> Any:
    return next((found for signature, found in table.items() if re.match(signature, start)), None)


def _rewindable(path: Path) -> IO[bytes]:
    """The file itself, or a nameless temporary copy of what comes through a pipe."""
    if path.is_file() and str(path) != "-":
        return path.open("rb")
    copy = tempfile.TemporaryFile()  # noqa: SIM115  (the Source closes it)
    if str(path) == "-":
        shutil.copyfileobj(sys.stdin.buffer, copy)
    else:
        with path.open("rb") as pipe:
            shutil.copyfileobj(pipe, copy)
    copy.flush()
    return copy
