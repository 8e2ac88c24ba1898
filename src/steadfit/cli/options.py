"""The options that say how a file is to be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter, validators

if TYPE_CHECKING:
    from steadfit.tables.cells import Conventions
    from steadfit.tables.files.dataset import Dataset
    from steadfit.tables.files.source import Source
    from steadfit.tables.kinds import Kind
    from steadfit.tables.roles import Roles

DataFile = Annotated[
    Path,
    Parameter(
        help="CSV, Parquet, xlsx, JSON or LIBSVM; a folder or quoted pattern of them, or of images; or -."
    ),
]
ModelFile = Annotated[Path, Parameter(help="A file that `steadfit fit` or `model.save` wrote.")]
Count = Annotated[int, Parameter(validator=validators.Number(gte=0))]
Names = Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)]


@Parameter(name="*", group=Group("Files whose spelling is ambiguous", sort_key=5))
@dataclass(frozen=True)
class Reading:
    encoding: str | None = None
    """The text encoding, such as cp1252."""

    decimal: Literal["point", "comma"] | None = None
    """The decimal mark."""

    dates: Literal["day-first", "month-first"] | None = None
    """How to read 01/02/2024."""

    def open(self, path: Path, model: Any = None) -> "Source":
        """A `model` expects the encoding of its training file."""
        from steadfit.tables.files.source import Source

        encoder = getattr(model, "encoder_", None)
        return Source(path, self.encoding, encoder.expected_encoding if encoder else None)

    @property
    def conventions(self) -> "Conventions":
        from steadfit.tables.cells import Conventions

        return Conventions(self.decimal, self.dates)


@Parameter(name="*", group=Group("Columns", sort_key=1))
@dataclass(frozen=True)
class Columns:
    label: Names = ()
    """The column to predict, or one for each source. LIBSVM text and most tools' exports need none."""

    task: Literal["classification", "regression", "multilabel"] = "classification"
    """What a label is: a class, a number, or a set of tags. Tags may also have a column each."""

    annotator: str | None = None
    """If the table has a row for each answer, the column that says whose it is. Also give --id."""

    abstain: Annotated[tuple[str, ...], Parameter(show_default=False, allow_leading_hyphen=True)] = ()
    """A label that means no answer, such as -1 or unsure. It may be given several times."""

    id: str | None = None
    """The column that names each row. By default, one that looks like it."""

    groups: str | None = None
    """A column whose equal cells mark rows that must not vouch for each other, such as a customer."""

    weights: str | None = None
    """A column of sample weights."""

    ignore: Names = ()
    """Leave these columns out."""

    number: Names = ()
    """Read these columns as numbers."""

    category: Names = ()
    """Read these columns as categories, with each spelling its own. The label may be one of them."""

    date: Names = ()
    """Read these columns as dates."""

    text: Names = ()
    """Read these columns as free text."""

    embed: Annotated[tuple[str, ...] | None, Parameter(consume_multiple=(0, 1), show_default=False)] = None
    """Also read text and images with a pretrained encoder: the one named, or else one that is downloaded."""

    @property
    def encoder(self) -> bool | str:
        return self.embed is not None and next(iter(self.embed), True)

    @property
    def roles(self) -> "Roles":
        from steadfit.tables.roles import Roles

        label, sources = next(iter(self.label), None), self.label * (len(self.label) > 1)
        return Roles(
            label, self.id, self.groups, self.weights, self.annotator, sources, self.abstain, self.task
        )

    @property
    def kinds(self) -> "dict[str, Kind]":
        asked: dict[Kind, tuple[str, ...]] = {
            "number": self.number,
            "category": self.category,
            "date": self.date,
            "text": self.text,
            "ignored": self.ignore,
        }
        return {name: kind for kind, names in asked.items() for name in names}


DEFAULT_READING = Reading()
DEFAULT_COLUMNS = Columns()


@contextmanager
def labelled(path: Path, columns: Columns, reading: Reading, unlabelled: bool = False) -> "Iterator[Dataset]":
    """The rows of a file, which stays open during the block so that rows can be looked up."""
    from steadfit.progress import announce

    announce("Reading the table", 0)
    from steadfit.tables.files.dataset import read_dataset

    with reading.open(path) as source:
        yield read_dataset(
            source,
            columns.roles,
            columns.kinds,
            reading.conventions,
            unlabelled=unlabelled,
            embed=columns.encoder,
        )
