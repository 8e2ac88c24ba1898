"""Figures and names as text, for people and for programs."""

from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from typing import Any


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def counted(count: int, one: str = "row", many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def figure(value: float, digits: int = 3) -> str:
    """To that many significant digits, and with no exponent unless it is very large or small."""
    return f"{float(f'{value:.{digits}g}'):,.15g}"


def listed(values: Sequence[object], most: int = 8) -> str:
    """The first few of `values`, quoted, for a message."""
    shown = ", ".join(repr(str(value)[:60]) for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")


def plain(value: Any) -> Any:
    """`value` in the types that JSON has."""
    value = vars(value) if is_dataclass(value) else value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if abs(value) < float("inf") else None
    return value if isinstance(value, int | str | None) else str(value)
