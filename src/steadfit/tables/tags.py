"""Sets of tags as people write them: lists, or joined text. This is plain Python, as `labels` is."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from steadfit.errors import InputError
from steadfit.tables.answers import OtherAnswers, is_unsure
from steadfit.tables.labels import label_key
from steadfit.tables.limits import MAX_TAGS
from steadfit.tables.spellings import alike

NONE, UNTAGGED = "(none)", "?"
Tags = tuple[Any, ...]
_SEPARATORS = ";", r"\|", r"\n", r"\t", ",", r"(?<=\w)#(?=\w)"  # C# is a tag
YES, NO = ["1", "1.0", "true", "yes", "y", "x"], ["0", "0.0", "false", "no", "n"]
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_COLLECTIONS = list, tuple, set, frozenset, np.ndarray


def tag_sets(cells: Sequence[Any], known: Sequence[Any] = ()) -> tuple[list[Tags | None], list[list[str]]]:
    """Each cell's sorted tags, or None if it has not been tagged; and the spellings that became one tag.

    A blank has no tags among joined texts, as an empty cell of a CSV file must. Among lists it is not tagged.
    """
    cells = [
        tuple(own.tolist() if isinstance(own, np.ndarray) else own) if isinstance(own, _COLLECTIONS) else own
        for own in cells
    ]
    counts = Counter(cells)
    texts = [own for own in counts if isinstance(own, str)]
    lists = {text: _as_list(text) for text in texts} | {own: own for own in counts if isinstance(own, tuple)}
    blank = None if any(own is not None for own in lists.values()) else ()
    parts = lists | _split([text for text in texts if lists[text] is None], known)
    parts |= {own: blank if _is_blank(own) else (own,) for own in counts if own not in parts}
    parts |= {text: None for text in texts if text.strip() == UNTAGGED}
    uses: Counter[Any] = Counter()
    for cell, own in parts.items():
        uses.update(dict.fromkeys((tag for tag in own or () if not _is_blank(tag)), counts[cell]))
    names, merged = _names(uses, known)
    if len(set(names.values())) > MAX_TAGS:
        raise InputError(
            f"There are {len(names):,} tags, and the limit is {MAX_TAGS:,}. Is it the right column?"
        )
    sets = {
        cell: own if own is None else _sorted(names[tag] for tag in own if tag in names)
        for cell, own in parts.items()
    }
    return [sets.get(own, blank) for own in cells], merged


def joined(tags: Iterable[Any] | None) -> str | None:
    """One text for a set, from which `parted` gets it back."""
    if tags is None:
        return None
    names = sorted(map(str, tags))
    is_plain = not any(";" in name or name.startswith("[") or name in (NONE, UNTAGGED) for name in names)
    return "; ".join(names) or NONE if is_plain else json.dumps(names, ensure_ascii=False)


def parted(text: str | None) -> Tags | None:
    if text is None:
        return None
    return () if text == NONE else tuple(json.loads(text) if text.startswith("[") else text.split("; "))


def tags_answered(text: str, known: Sequence[Any]) -> Tags | None:
    """What a reviewer means, or None if they are unsure. An error says why it looks like a slip."""
    keys = {label_key(str(tag)) for tag in known}
    if label_key(text) not in keys and is_unsure(text):
        return None
    if label_key(text) in {"none", "no tags", "no tag"} - keys:
        return ()
    tags = tag_sets([text], known)[0][0] or ()
    others = OtherAnswers.of([tag for tag in tags if tag not in known], [*map(str, known)], "tag")
    if problems := [*others.problems.values(), *(f"{tag!r} is no tag" for tag in others.unsure)]:
        raise InputError(problems[0])
    return _sorted(others.new.get(tag, tag) for tag in tags)


def _sorted(tags: Iterable[Any]) -> Tags:
    return tuple(sorted(set(tags), key=lambda tag: (isinstance(tag, str), tag)))


def _is_blank(value: Any) -> bool:
    # pandas' NA is not even unequal to itself.
    return not value.strip() if isinstance(value, str) else value is None or str(value == value) != "True"


def _as_list(text: str) -> Tags | None:
    """As JSON, Python or NumPy writes one."""
    if (text := text.strip())[:1] + text[-1:] not in ("[]", "{}") and not re.fullmatch(
        r"""\((['"].*,.*)?\)""", text
    ):
        return None
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(text), list):
            return tuple(map(str, items))
    return tuple(map("".join, _QUOTED.findall(text))) or tuple(
        re.split("," if "," in text else r"\s", text[1:-1])
    )


def _split(texts: list[str], known: Sequence[Any]) -> dict[str, Tags]:
    """At the first separator that the column uses, and at the others only between tags that it has."""
    keys = {label_key(str(tag)) for tag in known}
    open_texts = [text for text in texts if label_key(text) not in keys and text.strip() != NONE]
    words = {word for text in open_texts for word in text.split()}
    are_words = not known and len(words) < len(open_texts)  # they recur in ever new sets
    main = next(
        (own for own in _SEPARATORS if any(re.search(own, text) for text in open_texts)),
        " " if are_words else "\0",
    )
    parts = {text: [text] * (text.strip() != NONE) for text in texts} | {
        text: re.split(main, text) for text in open_texts
    }
    keys |= (
        {label_key(part) for part in {part for own in parts.values() for part in own}} if not known else set()
    )

    def pieces(part: str) -> list[str]:
        for between in ("|".join(_SEPARATORS), r"\s+" * bool(known)):
            found = re.split(between or "\0", part.strip())
            if (
                len(found) > 1
                and keys.issuperset(filter(None, map(label_key, found)))
                and not (known and label_key(part) in keys)
            ):
                return found
        return [part]

    finer = {part: pieces(part) for part in {part for own in parts.values() for part in own}}
    return {text: tuple(piece for part in own for piece in finer[part]) for text, own in parts.items()}


def _names(uses: Counter[Any], known: Sequence[Any]) -> tuple[dict[Any, Any], list[list[str]]]:
    """Spellings that differ only in case and the like are one tag, under a known or the commonest one."""
    by_key = {label_key(str(tag)): tag for tag in known}
    groups = alike({tag: count for tag, count in uses.items() if isinstance(tag, str)}, label_key)
    names = {tag: by_key.get(key, own[0].strip()) for key, own in groups.items() for tag in own}
    others = {tag: by_key.get(label_key(str(tag)), tag) for tag in uses if tag not in names}
    if (names or any(isinstance(tag, str) for tag in known)) and not any(
        not isinstance(tag, str) for tag in known
    ):
        others = {tag: str(name) for tag, name in others.items()}
    merged = [list(dict.fromkeys(map(str.strip, own))) for own in groups.values()]
    return names | others | {tag: tag for tag in known if tag in uses}, [own for own in merged if own[1:]]
