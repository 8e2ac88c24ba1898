"""Writing a review file. As a workbook, it is laid out to be filled in."""

import re
import warnings
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steadfit.review.filled import confusable
from steadfit.review.sheet import ANSWER, CHANCE, GIVEN, INSTRUCTIONS, ROUND, SUGGESTED, TICKET
from steadfit.tables import cells
from steadfit.tables.files.write import write_table
from steadfit.tables.text import UNSPACED
from steadfit.wording import listed

_LIKE_A_DATE = re.compile(r"\d{1,2}[-/:]\d{1,2}")
_NARROWEST, _WIDEST, _TALLEST = 6, 75, 409


def write_review(sheet: pl.DataFrame, task: str, classes: list[Any], path: Path) -> None:
    """`classes` are what a reviewer chooses among: for numbers, none."""
    names = cells.texts_of(classes)
    fragile = [*chain(*confusable(names)), *filter(_LIKE_A_DATE.fullmatch, names)]
    if fragile and path.suffix.lower() in (".csv", ".tsv"):
        warnings.warn(
            f"A spreadsheet that opens {path} will change labels such as {listed(fragile)}. If one will be "
            f"used, write {path.with_suffix('.xlsx')} instead, which keeps them.",
            stacklevel=2,
        )
    write_table([sheet], path, for_people=True, lay_out=partial(_lay_out, sheet, task, names))


def _lay_out(table: pl.DataFrame, task: str, classes: list[str], book: Any, sheet: Any) -> None:
    """The header stays in the first row, where programs look for it, so the instructions float above it."""
    cell = {"text_wrap": True, "valign": "top", "align": "left", "bottom": 1, "bottom_color": "#D9E0E7"}
    styles = {ANSWER: {"num_format": "@", "bg_color": "#FFF8DC"}, CHANCE: {"num_format": "0%"}}
    widest = [*classes, *cells.as_text(table[GIVEN]).drop_nulls(), "unsure"]
    offered, heights = list(dict.fromkeys([*classes, "unsure"])), np.ones(len(table))
    for place, column in enumerate(table):
        texts = cells.as_text(column).fill_null("")
        longest = max(map(len, widest)) + 2 if column.name == ANSWER else _widths(texts).quantile(0.95) or 0
        width = np.clip(1.1 * max(longest, len(column.name)), _NARROWEST, _WIDEST)
        is_idle = column.name in (ROUND, TICKET) or (
            column.name in (SUGGESTED, CHANCE) and not column.count()
        )
        style = book.add_format(cell | {"indent": 1} | styles.get(column.name, {}))
        sheet.set_column(place, place, width + 3, style, {"hidden": is_idle})
        lines = (
            np.ceil(1.1 * _widths(texts).to_numpy() / width - 1e-9) + texts.str.count_matches("\n").to_numpy()
        )
        heights = heights if is_idle else np.maximum(heights, lines)
    # LibreOffice does not fit rows to their wrapped text when it opens a file.
    for place, lines in enumerate(heights, 1):
        sheet.set_row(place, min(15 * lines + 4, _TALLEST))
    header = book.add_format(
        {"bold": True, "align": "left", "indent": 1, "valign": "bottom", "bg_color": "#EEF3F9", "bottom": 2}
    )
    sheet.write_row(0, 0, table.columns, header)
    sheet.set_row(0, 42, header)
    box = {"width": 1000, "height": 28, "line": {"none": True}, "fill": {"none": True}, "object_position": 3}
    instructions = INSTRUCTIONS[task] + " To add a class, type its name." * (task == "classification")
    sheet.insert_textbox(0, 0, instructions, box | {"font": {"size": 10, "color": "#3B6EA5"}})

    choices = book.add_worksheet("tags" if task == "multilabel" else "classes")
    for place, name in enumerate(offered):
        choices.write_string(place, 0, name)
    if task != "multilabel":
        choices.hide()
    answers = table.columns.index(ANSWER)
    drop_down = {"validate": "list", "source": f"=classes!$A$1:$A${len(offered)}", "error_type": "warning"}
    drop_down["error_message"] = "That is none of the classes. Keep it as a new class?"
    if task == "classification":
        sheet.data_validation(1, answers, max(len(table), 1), answers, drop_down)
    sheet.set_selection(1, answers, 1, answers)
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)


def _widths(texts: pl.Series) -> pl.Series:
    """In Latin letters, of which a Chinese one takes two."""
    return texts.str.len_chars() + texts.str.count_matches(f"[{UNSPACED}]")
