"""From a sample to training rows whose folds keep apart whatever would vouch for each other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.folds import Folds
from steadfit.hashing import mix
from steadfit.noise.notes import Repeats
from steadfit.noise.task import BLANK
from steadfit.pipeline.dependence.copies import Merged, content_keys
from steadfit.pipeline.dependence.groups import codes, frequencies, in_several, joined, likeness
from steadfit.pipeline.dependence.items import item_columns
from steadfit.pipeline.dependence.near_copies import near_images, near_numbers, near_texts
from steadfit.pipeline.dependence.timeline import Timeline
from steadfit.pipeline.rows import Rows
from steadfit.stacking.training import Training
from steadfit.stacking.views import Reader, Views
from steadfit.tables import Features
from steadfit.tables.columns import Date


@dataclass(frozen=True)
class Arranged:
    """`index` gives each row of the sample its training row, and `items` a key that the same item shares."""

    training: Training
    index: Array
    items: Array
    repeats: Repeats
    timeline: Timeline | None


def arrange(sample: Rows, seed: int, sources: Array, repeats: bool = True, time: bool = True) -> Arranged:
    """`sources` names the column behind each feature. The flags say what to look for."""
    merged = Merged.of(sample, repeats)
    features, labels, groups, items = sample.features[merged.rows], merged.labels, merged.groups, merged.items
    views = (reader := Reader.fit(features)).views(features)
    del features  # the views hold all of it
    columns = sources[: views.table.shape[1]].tolist()
    counts: dict[str, Any] = {"copies": len(merged.index) - len(np.unique(items[merged.index]))}
    for kind, links, shared in _links(views, labels.strata, columns) if repeats else ():
        before, items = items, joined(items, links, labels.strata)
        if found := len(np.unique(before)) - len(np.unique(items)):
            counts[kind] = counts.get(kind, 0) + found
            counts["item_columns"] = (*counts.get("item_columns", ()), *shared)
    groups = joined(groups, items, labels.strata) if len(counts) > 1 else groups
    if (n_items := len(np.unique(items))) < len(items):
        # An item's rows are one piece of evidence, and the words that they alone share are none.
        labels = replace(labels, weights=labels.weights * n_items / len(items))
        if (terms := views.features.sparse) is not None:
            reader = reader.keeping(in_several(items, terms))
            views = reader.views(views.features)
    timeline = Timeline.find(views.features, labels, sample.positions[merged.rows], columns) if time else None
    if timeline and timeline.sways(labels.strata):
        groups = _blocked(groups, timeline.blocks(len(labels)), labels.strata)
    order = np.argsort(groups := mix(mix(groups) + np.uint64(seed)), kind="stable")
    training = Training(
        reader, views.take(order), labels[order], Folds.of(groups[order], labels.strata[order]), seed
    )
    timeline = timeline and replace(timeline, order=np.argsort(order)[timeline.order])
    return Arranged(
        training, np.argsort(order)[merged.index], items[merged.index], Repeats(**counts), timeline
    )


def conflicts(items: Array, given: Array) -> tuple[Array, Array]:
    """The rows whose item has several labels, item by item, and a number for each such item."""
    rows = np.flatnonzero(given != BLANK)
    own = codes(items[rows])
    rows = rows[frequencies(own) > frequencies(own * (given.max() + 1) + given[rows])]
    first = np.full(len(items), len(items))
    np.minimum.at(first, own := codes(items[rows]), rows)
    order = np.argsort(first[own], kind="stable")
    return rows[order], codes(first[own])[order]


def _links(views: Views, given: Array, columns: list[str]) -> Iterator[tuple[str, Array, Iterable[str]]]:
    """Each way in which rows may be one item: its name, a key for each row, and the columns that show it."""
    features, encoder = views.features, views.features.encoder
    if len(shared := item_columns(views.table)):
        keys = content_keys(Features.of(views.table[:, shared]))
        names = dict.fromkeys(columns[index] for index in shared)
        dates = {own.name for own in encoder.numeric if isinstance(own, Date)} if encoder else ()
        describes = 2 * len(names) >= len(set(columns)) or likeness(keys, given) > settings.ITEM_LIKENESS
        if describes and names.keys() - dates:  # a day is no item
            yield "repeated_items", keys, names
    yield "near_copies", near_numbers(views.matrix.dense, features.numbers.shape[1]), ()
    if features.sparse is not None:
        yield "near_copies", near_texts(features.sparse), ()
    for name, pixels in zip(encoder.images if encoder else (), features.pixels, strict=False):
        vectors = features.numbers[:, np.array(columns[: features.numbers.shape[1]]) == name]
        for own, share in zip((vectors, pixels), settings.NEAR_IMAGES, strict=True):
            yield "near_copies", near_images(own, share), ()
    for name, keys in features.ids.items():
        many = len(np.unique(keys)) >= settings.FEWEST_ITEMS
        if many and likeness(keys, given) > settings.ITEM_LIKENESS:
            yield "repeated_items", keys, [name]


def _blocked(groups: Array, blocks: Array, given: Array) -> Array:
    """Each group joins the block of its first row, since groups that span blocks would chain them all."""
    _, firsts, own = np.unique(groups, return_index=True, return_inverse=True)
    return joined(groups, blocks[firsts][own], given)
