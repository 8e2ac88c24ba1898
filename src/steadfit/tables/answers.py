"""A reviewer's answers that name no class: doubt, a new class, or a typo. Plain Python, as `labels` is."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from numbers import Real
from typing import Any, Self

from steadfit.tables.labels import label_key
from steadfit.wording import listed

NEW = "new:"

_UNSURE = re.compile(
    r"\?+|.*\?|-+|unsure|not sure|unclear|uncertain|ambiguous|skip(ped)?|idk|n/?a"
    r"|(i )?(do ?n.?t|do not) know|(can.?t|cannot) (tell|say)"
)
_VERDICT = re.compile(
    r"[\W_]+|x|y|n|ok(ay)?|yes|no|true|false|right|wrong|(in)?correct|(dis)?agree|good|bad|fine|same|keep"
    r"|(as )?given|(accept|reject|confirm)(ed)?|delete|remove"
)


@dataclass(frozen=True)
class OtherAnswers:
    """Each answer is `unsure`, stands for a class that is `new`, or has one of the `problems`."""

    unsure: set[Any] = field(default_factory=set)
    new: dict[Any, Any] = field(default_factory=dict)
    problems: dict[Any, str] = field(default_factory=dict)

    @classmethod
    def of(cls, answers: Iterable[Any], classes: Sequence[Any], noun: str = "class") -> Self:
        """The commonest spelling of a new class names it, and rarer ones are checked against it."""
        found, known = cls(), {label_key(str(label)): label for label in classes}
        for answer, _ in Counter(answers).most_common():
            is_text = isinstance(answer, str)
            is_marked = is_text and answer.strip().lower().startswith(NEW)
            label = answer.strip()[len(NEW) * is_marked :].strip() if is_text else answer
            if _UNSURE.fullmatch(key := label_key(str(label))) and not is_marked:
                found.unsure.add(answer)
            elif problem := _misfit(label, classes) or (not is_marked and _typo(label, known, noun)):
                found.problems[answer] = f"{answer!r} {problem}"
            else:
                found.new[answer] = known.setdefault(key, label)
        return found


def is_unsure(answer: Any) -> bool:
    return isinstance(answer, str) and bool(_UNSURE.fullmatch(label_key(answer)))


def _misfit(label: Any, classes: Sequence[Any]) -> str | None:
    like = classes[0]
    if isinstance(like, str):
        kind, fits = "text", isinstance(label, str) and label != ""
    elif isinstance(like, bool):
        kind, fits = "true or false", False
    else:
        kind, fits = "a number like them", isinstance(label, Real) and (label % 1 == 0 or like % 1 != 0)
    return None if fits else f"is none of the classes {listed(classes, 30)}, and an answer must be {kind}"


def _typo(label: Any, known: dict[str, Any], noun: str) -> str | None:
    if not isinstance(label, str) or (key := label_key(label)) in known:
        return None
    escape = f"If it is a new {noun}, write '{NEW} {label}'"
    if _VERDICT.fullmatch(key):
        return f"is no {noun}: write the right label, also where it is the given one. {escape}"
    # Classes that differ in their digits alone are a series, such as "grade 1" and "grade 2".
    words = re.sub(r"\d+", "0", key)
    rivals = [other for other in known if re.sub(r"\d+", "0", other) != words]
    if not re.search(r"[^\W\d]", key) and len(rivals) == len(known):
        return f"is none of the classes {listed([*known.values()], 30)}. {escape}"
    near = get_close_matches(key, rivals, 1, 0.8) or [other for other in rivals if _is_slip_of(key, other)]
    return f"may be a typo for {known[near[0]]!r}. {escape}" if near else None


def _is_slip_of(typed: str, word: str) -> bool:
    """Cut short, with its letters swapped, or with one of them wrong."""
    one_off = len(typed) == len(word) > 2 and sum(map(str.__ne__, typed, word)) == 1
    return one_off or word.startswith(typed) or sorted(typed) == sorted(word)
