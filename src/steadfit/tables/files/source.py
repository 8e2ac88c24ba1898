"""A file or standard input, as bytes or as text that can be read more than once."""

import glob
import gzip
import io
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Literal, Self

import chardet

from steadfit.errors import InputError
from steadfit.tables.limits import MAX_LINE_CHARACTERS

Format = Literal["parquet", "excel", "json", "libsvm", "csv"]

_SIGNATURES: dict[bytes, Format] = {b"PAR1": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}
_JSON = re.compile(r'(//.*\n|```.*\n)*\s*(\[\s*)?\{\s*"')
_LIBSVM = re.compile(
    r"(\s*(#.*|[-+.\deE]+[ \t]*)\n)*\s*([-+.\deE]+[ \t]+)?(qid:\d+[ \t]+)?\d+:[-+.\deE]+(\s|$)"
)
_BEYOND_ASCII = re.compile(rb"[A-Za-z ]{0,20}[\x80-\xff]+[ -~]{0,20}")
_BLOCK = 2**23


class Source:
    """`path` is "-" for standard input, or a pattern for several files, the first of which stands for all.

    The format is told from the content, never from the name.
    """

    def __init__(self, path: str | os.PathLike[str], encoding: str | None = None) -> None:
        self.name = "standard input" if str(path) == "-" else str(path)
        self.given_encoding = encoding
        self._paths = files_matching(path)
        self._parts_done = 0
        self._file = _rewindable(self._paths[0])

    def parts(self) -> Iterator["Source"]:
        """Each of the files, open in its turn."""
        if len(self._paths) == 1:
            yield self
            return
        for place, path in enumerate(self._paths):
            self._parts_done = place
            with Source(path, self.given_encoding) as part:
                yield part

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @contextmanager
    def binary(self) -> Iterator[Any]:
        """The bytes from their start, unpacked if they are gzip."""
        os.lseek(self._file.fileno(), 0, os.SEEK_SET)
        with open(self._file.fileno(), "rb", closefd=False) as file:
            try:
                yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            except (gzip.BadGzipFile, EOFError, zlib.error):
                raise InputError(f"{self.name} is a gzip file that is cut short or damaged.") from None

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
    def unusual_encoding(self) -> str | None:
        """The encoding, if it had to be guessed among several that could be meant."""
        is_text = self.format not in _SIGNATURES.values()
        return self.encoding if is_text and not self.encoding.lower().startswith("utf") else None

    @cached_property
    def start(self) -> str:
        with self._text() as text:
            return text.read(2**14).replace("\0", "")

    @cached_property
    def format(self) -> Format:
        with self.binary() as file:
            if binary_format := _SIGNATURES.get(file.read(4)):
                return binary_format
        if not self.start.strip():
            raise InputError(f"{self.name} is empty.")
        return "json" if _JSON.match(self.start) else "libsvm" if _LIBSVM.match(self.start) else "csv"

    @cached_property
    def encoding(self) -> str:
        """Judged from the words with bytes beyond ASCII, which may first come late in a long file."""
        if self.given_encoding:
            return self.given_encoding
        words = b""
        with self.binary() as file:
            while len(words) < 2**14 and (block := file.read(2**18) + file.readline(2**20)):
                words += b"" if block.isascii() else b"".join(_BEYOND_ASCII.findall(block))
        guess = chardet.detect(words, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
        return guess["encoding"] or "utf-8"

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
    """The file itself or, for a pattern such as parts/*.parquet, the files that match and are not empty."""
    if Path(path).exists() or not set("*?[") & set(str(path)):
        return [Path(path)]
    found = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207  (it takes absolute patterns)
    if files := [file for file in found if file.is_file() and file.stat().st_size]:
        return files
    raise InputError(f"No file with any content matches {path}.")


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
