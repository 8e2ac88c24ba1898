"""What `fit` has to say, as lines for people and as facts for programs."""

import shlex
import warnings
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steadfit.noise import Summary
from steadfit.pipeline.single_columns import leaking_columns
from steadfit.review.answers import Answers, lines_of
from steadfit.review.sheet import INSTRUCTIONS
from steadfit.tables.columns import LeftOut
from steadfit.tables.files.dataset import Dataset
from steadfit.tables.files.table import lines_skipped
from steadfit.tables.tags import NONE, UNTAGGED
from steadfit.wording import counted, listed

_READ_AS = {
    "Number": "numbers",
    "Vector": "vectors",
    "Date": "dates",
    "Category": "categories",
    "Text": "text",
    "Embedded": "encoded",
}


@dataclass
class FitReport:
    facts: dict[str, Any] = field(default_factory=dict)
    table_lines: list[str] = field(default_factory=list)
    model_lines: list[str] = field(default_factory=list)
    closing_lines: list[str] = field(default_factory=list)

    @classmethod
    def of_table(cls, data: Dataset, rows_used: str | None, *, robust: bool) -> "FitReport":
        """How the file was read."""
        readings = _readings(data)
        blank = data.n_blank
        leaks = leaking_columns(
            data.features,
            data.y,
            data.labelled,
            data.roles.label or "",
            continuous=data.roles.task == "regression",
        )
        encoder = data.features.encoder
        encoding = encoder and encoder.encoding
        lines = [f"Read {data.n_rows:,} rows" + (f" as {encoding} text." if encoding else ".")]
        columns_by_reading = defaultdict(list)
        for name, reading in readings.items():
            columns_by_reading[reading].append(name)
        lines += [f"  {reading}: {listed(names)}" for reading, names in columns_by_reading.items()]
        if blank:
            lines.append(f"Rows with a blank label{'' if robust else ', left out of training'}: {blank:,}.")
        if data.roles.task == "multilabel" and (empty := np.count_nonzero(data.y == NONE)):
            lines.append(
                f"Rows with no tags: {empty:,}. To mark a row that nobody has tagged yet, write {UNTAGGED}"
            )
        notes = [
            *(data.table.notes if data.table else ()),
            *(encoder.notes if encoder else ()),
            *data.spelled.notes,
        ]
        lines += filter(None, [lines_skipped(data.skipped), *notes, rows_used])
        if tags := data.spelled.tags_note:
            warnings.warn(tags, stacklevel=2)
        facts = {
            "rows": data.n_rows,
            "rows_in_memory": int(data.labelled.sum()),
            "blank_labels": blank,
            "columns": readings,
        }
        facts |= {
            "merged_labels": data.spelled.merged,
            "giveaways": leaks,
            "skipped_lines": +data.skipped,
            "notes": notes,
        }
        return cls({"table": facts}, lines)

    def add_model(self, model: Any, data: Dataset) -> None:
        leaks = self.facts["table"]["giveaways"]
        named = (
            [name for leak in model.summary().leaks for name in leak.columns]
            if hasattr(model, "summary")
            else []
        )
        self.table_lines += [
            f"Column {name!r} gives the label away." for name in leaks[:10] if name not in named
        ]
        leaks += [name for name in named if name not in leaks]
        if leaks:
            self.closing_lines.append(
                f"To leave out the columns that give the label away, add --ignore {shlex.join(leaks)}"
            )
        if hasattr(model, "summary"):
            self._add_findings(model)
            return
        score = model.score(data.features, data.y, sample_weight=data.sampling_weights)
        fit = (
            f"has R² {score:.3f}"
            if data.roles.task == "regression"
            else f"agrees with {score:.1%} of the labels"
        )
        self.facts["training_score"] = score
        self.model_lines.append(f"On its training rows, the {type(model).__name__} {fit}.")
        if hasattr(model, "gap_"):
            self._add_optimum(model)

    def _add_findings(self, model: Any) -> None:
        summary = model.summary()
        sets = model.conflicts_.group_by("set", maintain_order=True).agg(pl.col("row") + 1)["row"].to_list()
        self.facts |= summary.to_dict() | {"conflicts": sets}
        self.model_lines.append(
            str(replace(summary, left_out={}, reading=()))
        )  # the table's lines have said it
        if sets:
            shown = "; ".join(", ".join(map(str, rows[:6])) + " ..." * (len(rows) > 6) for rows in sets[:3])
            warnings.warn(
                f"{summary.repeats.conflict} Such as rows {shown}. --report and --json list them.",
                stacklevel=2,
            )

    def _add_optimum(self, model: Any) -> None:
        used = np.count_nonzero(np.atleast_2d(model.coef_).any(axis=0))
        self.facts |= {
            "alpha": model.alpha_,
            "objective": model.objective_,
            "gap": model.gap_,
            "weights_used": used,
        }
        certified = f", at most {model.gap_:.1e} above the optimum" if np.isfinite(model.gap_) else ""
        alpha = np.max(model.alpha_)  # a radius may stand for one in each class
        self.model_lines += [
            f"It uses {used:,} of {model.coef_.shape[-1]:,} features, with alpha {alpha:.3g}.",
            f"The objective is {model.objective_:.8g}{certified}.",
        ]

    def add_answers(self, answers: Answers, model: Any, data: Dataset) -> None:
        rows = model.findings_.doubtful if hasattr(model, "findings_") else ()
        doubtful = answers.where(np.searchsorted(data.positions, rows).tolist())
        counts = {"lost": len(answers.lost), "unsure": answers.unsure, "changed": answers.changed}
        self.facts["answers"] = {
            "read": len(answers.found) + len(answers.lost),
            **counts,
            "doubtful": [{"file": path, "line": line} for path, line in doubtful],
        }
        if answers.unsure:
            self.table_lines.append(f"Marked as unsure, and not asked again: {counted(answers.unsure)}.")
        if answers.changed:
            self.table_lines.append(
                f"Answered anew, and the later answer stands: {counted(answers.changed)}."
            )
        if doubtful:
            self.closing_lines.append(
                f"Take a second look at {lines_of(doubtful)}. Mend them there, or list them with "
                "--order doubtful."
            )

    def add_corrected(self, summary: Summary, path: Path) -> None:
        assert summary.progress
        unchecked = " Until random rows are checked, its confidence allows for random slips alone."
        tally = "" if summary.progress.has_begun else f" {summary.progress.tally}"
        self.closing_lines.append(f"The corrected table is in {path}.{tally}{unchecked * summary.is_floor}")

    def add_review(self, sheet: pl.DataFrame, task: str, rounds: list[Path]) -> None:
        drawn, expected = int(sheet["audit"].sum()), float(sheet["error_proba"].sum())
        self.facts["review"] = {"rows": len(sheet), "at_random": drawn, "expected_errors": round(expected, 1)}
        self.closing_lines += [
            f"{rounds[-1]} lists {counted(len(sheet))} to check, {drawn:,} of them at random (see --audit).",
            INSTRUCTIONS[task],
            f"Then fit again with --verified {shlex.join(map(str, rounds))}",
        ]

    def add_files(self, **files: Path | None) -> None:
        self.facts["files"] = files
        self.closing_lines += [
            f"The {what} is in {files[what]}." for what in ("model", "report") if files[what]
        ]
        if not files["model"] and self.facts.get("agreement", True):
            self.closing_lines.append("The model was not saved. To keep it, add -o model.steadfit")

    def words(self) -> str:
        return "\n\n".join(
            "\n".join(lines) for lines in (self.table_lines, self.model_lines, self.closing_lines)
        )


def _readings(data: Dataset) -> dict[str, str]:
    columns = data.table.columns if data.table else ()
    readings = {name: role for name, role in data.roles.named.items() if name in columns or not data.table}
    for column in data.features.encoder.columns if data.features.encoder else ():
        reading = (
            f"left out, {column.reason}" if isinstance(column, LeftOut) else _READ_AS[type(column).__name__]
        )
        readings.setdefault(column.name, reading)
    return readings
