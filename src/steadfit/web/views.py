"""What the page shows of a session, in the types that JSON has."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.review.session import Session
from steadfit.review.sheet import as_texts
from steadfit.review.spelling import UNSURE
from steadfit.tables import cells
from steadfit.tables.embedded import holds_images
from steadfit.tables.files.votes import said_in
from steadfit.tables.tags import parted
from steadfit.wording import plain

PAGE_ROWS = 50

_MOST_CHARACTERS, _PREVIEW_CHARACTERS, _LONG = 50_000, 160, 80


class Views:
    def __init__(self, session: Session) -> None:
        self._session, self._data = session, session.data
        encoder = session.data.features.encoder
        self.images = [name for name in session.shown if holds_images(session.frame[name])]
        self._texts = [own.name for own in encoder.texts] if encoder else []
        self._cards = lru_cache(16)(self._card)
        votes = session.data.votes
        self._sources = (
            []
            if votes is None or self._data.roles.task != "classification"
            else sorted(set(votes.source.tolist()))
        )

    def state(self) -> dict[str, Any]:
        """The counts are of the answers as they stand, and the estimates those of the latest model."""
        session, latest = self._session, self._session.latest
        answers = {row: label for row, label in session.answers.items() if label != UNSURE}
        given = cells.texts_of(self._data.y[list(answers)].tolist())
        progress = latest.model.summary().progress if latest else None
        figures = {
            name: progress and getattr(progress, name)
            for name in ("remaining", "accuracy", "forecast", "recommendation")
        }
        if latest and self._data.roles.task != "classification" and not latest.model.summary().is_floor:
            figures["accuracy"] = latest.model.summary().accuracy
        return plain(figures) | {
            "task": self._data.roles.task,
            "title": Path(self._data.name).resolve().name,
            "rows": len(self._data.y),
            "classes": session.classes,
            "sources": self._sources,
            "answers": len(answers),
            "unsure": len(session.answers) - len(answers),
            "fixed": sum(was not in (None, now) for was, now in zip(given, answers.values(), strict=True)),
            "learning": not session.is_current,
            "failure": session.failure,
        }

    def card(self, row: int) -> dict[str, Any]:
        """It says neither how the row was picked nor what the model thinks."""
        card = self._cards(row) | {"answer": (answer := self._session.answers.get(row))}
        if self._data.roles.task == "multilabel":
            card["tags"] = parted(card["given"] if answer in (None, UNSURE) else answer) or ()
        return card

    def _card(self, row: int) -> dict[str, Any]:
        session, roles = self._session, self._data.roles
        values = {
            name: (text or "")[:_MOST_CHARACTERS]
            for name, text in self._cells([row], session.shown)[0].items()
        }
        long = [
            name
            for name, text in values.items()
            if name not in self.images and (name in self._texts or len(text) > _LONG)
        ]
        said = said_in(session.frame[[row]], roles) if roles.has_sources else None
        return self._labels([row])[0] | {
            "images": [
                {"name": values[name], "address": f"image/{row}/{index}"}
                for index, name in enumerate(self.images)
                if values[name]
            ],
            "texts": [[name, values[name]] for name in long],
            "cells": [
                [name, text] for name, text in values.items() if name not in long and name not in self.images
            ],
            "sources": [] if said is None else said.select("source", "label").rows(),
        }

    def table(self, filters: Mapping[str, str], start: int) -> dict[str, Any]:
        """A page of the rows that pass the `filters`, the likeliest errors first."""
        latest = self._session.latest
        order = latest.by_suspicion if latest else np.arange(len(self._data.y))
        passing = order[self._passes(filters)[order]]
        rows = passing[start : start + PAGE_ROWS].tolist()
        found, names = self._labels(rows), [name for name in self._session.shown if name not in self.images]
        for own, values in zip(found, self._cells(rows, self._texts[:1] or names[:8]), strict=True):
            parts = [
                text if name in self._texts else f"{name}: {text}" for name, text in values.items() if text
            ]
            own["preview"] = " · ".join(parts)[:_PREVIEW_CHARACTERS]
            own["image"] = f"image/{own['row']}/0?small" if self.images else None
        if latest:
            findings = latest.model.findings_.rows.take(np.array(rows, int))
            best = findings.best(task := latest.model.findings_.task).tolist()
            if self._data.roles.task != "classification":
                changes = as_texts(pl.DataFrame(findings.changes(task)))
                slip = pl.format("({})", "slip") if "slip" in changes else pl.lit(None)
                words = pl.concat_str(
                    pl.lit(cells.as_text(changes["suggested"])), slip, separator=" ", ignore_nulls=True
                )
                best = changes.select(words).to_series().to_list()
            best = cells.texts_of(best)
            for own, label, chance in zip(found, best, findings.error_proba.tolist(), strict=True):
                own |= {"best": label, "chance_wrong": None if own["given"] is None else chance}
        return {"total": len(passing), "start": start, "step": PAGE_ROWS, "rows": found}

    def _passes(self, filters: Mapping[str, str]) -> Array:
        session, count = self._session, len(self._data.y)
        answered = np.zeros(count, bool)
        answered[list(session.answers)] = True
        kinds = {"answered": answered, "open": ~answered, "blank": ~self._data.labelled}
        shown, everything = filters.get("show", ""), np.ones(count, bool)
        if not (latest := session.latest):
            return kinds.get(shown, everything)
        found = latest.model.findings_
        kinds |= {
            "suspect": ~answered & (found.rows.error_proba > 0.5),
            "doubtful": np.isin(found.rows.row, found.doubtful),
        }
        passes = kinds.get(shown, everything)
        for name in {"given", "best"} & set(filters) if self._data.roles.task != "regression" else ():
            names, rows = cells.texts_of(latest.model.classes_.tolist()), found.rows
            if filters[name] not in names:
                return np.zeros(count, bool)
            if self._data.roles.task == "multilabel":
                marks = found.task.certain(rows.given) if name == "given" else rows.marks(found.task)
                passes = passes & (marks[:, names.index(filters[name])] > 0)
            else:
                passes = passes & (
                    (rows.given if name == "given" else rows.likeliest[:, 0]) == names.index(filters[name])
                )
        if "source" in filters and self._sources:
            codes = {str(own.source): code for code, own in enumerate(found.overview.sources)}
            said = found.said[found.said.source == codes.get(filters["source"], -1)]
            differs = said.label != found.rows.likeliest[said.row, 0]
            passes = passes & (
                np.bincount(said.row[differs | ("differs" not in filters)], minlength=count) > 0
            )
        return passes

    def _labels(self, rows: list[int]) -> list[dict[str, Any]]:
        ids = [None] * len(rows) if self._data.ids is None else self._data.ids.gather(rows).to_list()
        found = zip(
            rows,
            ids,
            cells.texts_of(self._data.y[rows].tolist()),
            map(self._session.answers.get, rows),
            strict=True,
        )
        return [dict(zip(("row", "id", "given", "answer"), own, strict=True)) for own in found]

    def _cells(self, rows: list[int], names: list[str]) -> list[dict[str, str | None]]:
        if not names or not rows:
            return [{} for _ in rows]
        return pl.DataFrame(
            [cells.as_text(self._session.frame[name].gather(rows)) for name in names]
        ).to_dicts()
