"""Opening a table to learn from: where its labels are, and in which form."""

from collections.abc import Mapping
from dataclasses import replace

from steadfit.errors import InputError
from steadfit.noise.annotations import abstains_as_snorkel
from steadfit.tables import cells
from steadfit.tables.cells import Conventions
from steadfit.tables.files import image_folder
from steadfit.tables.files.exports import Export, export_of
from steadfit.tables.files.items import Items
from steadfit.tables.files.source import Source
from steadfit.tables.files.table import Table
from steadfit.tables.kinds import Kind
from steadfit.tables.roles import Roles
from steadfit.wording import listed


def open_labelled(
    source: Source, roles: Roles, kinds: Mapping[str, Kind], conventions: Conventions
) -> tuple[Table, Roles, dict[str, Kind]]:
    """The table, and the columns that the user named, under its own spellings."""
    if source.images:
        roles = replace(roles, label=roles.label or image_folder.LABEL, id=roles.id or image_folder.FILE)
    table = Table(source, roles.columns, conventions)
    has_tags = roles.task == "multilabel"
    export = None if roles.has_sources else export_of(table.first, roles.label, source.is_archive, has_tags)
    if not roles.label and not export:
        raise InputError(f"Name the column to predict with --label. The table has {listed(table.columns)}.")
    if roles.annotator and (roles.sources or not roles.id):
        raise InputError("With --annotator, give one --label column, and name each answer's row with --id.")
    found = {role: table.find(name) for name, role in roles.named.items() if role != "label" or not export}
    roles = replace(roles, **found, sources=tuple(dict.fromkeys(map(table.find, roles.sources))))  # type: ignore[arg-type]
    kinds = {table.find(name): kind for name, kind in kinds.items()}
    if roles.annotator:
        export = Export.of_columns(str(roles.id), str(roles.label), roles.annotator)
    if export:
        export = replace(export, id=roles.id or export.id)
        table = Items(table, export, [*roles.columns, *kinds], has_tags)
        roles = replace(roles, id=export.id, label=export.label, annotator=roles.annotator or export.tool)
        return table, roles, {name: kind for name, kind in kinds.items() if name in table.columns}
    values = [set(cells.as_text(table.first[name]).drop_nulls().unique()) for name in roles.sources]
    if (
        not roles.abstain
        and roles.task == "classification"
        and any("-1" in own for own in values)
        and abstains_as_snorkel(values, has_names=True)
    ):
        roles = replace(roles, abstain=("-1",))
        table.notes.append("The sources look like rules, so -1 is read as no answer.")
    return table, roles, kinds
