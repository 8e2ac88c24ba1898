"""Finding columns by name, however the name was typed, and what a name says of its column."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from steadfit.errors import InputError
from steadfit.tables.limits import MAX_COLUMNS
from steadfit.wording import listed

_ID = re.compile(
    r"(^| )(id|uuid|guid)$|^id |^(index|idx|row|row ?(id|no|num|number)|)$"
    r"|^(unnamed 0( \d+)?|index level \d+|null dask index)$"
)
_KEY = re.compile(
    r"(^| )(no|nr|num|number|ref|reference|key|hash|serial|sku|code|ticket)$|^(#|[in]|pk|[pu]id|rownames)$"
)
_DATE = re.compile(
    r"^(date|datum|fecha|timestamp)( |$)|(^|(?<!to) )(date|datum|timestamp|datetime|dob|birthday|birthdate)$"
    r"|^(created|updated|modified|joined|day|when|deadline)$|ed (at|on)$"
)
_VERSION = re.compile(r"(^| )(version|ver|firmware|build)$")
_LOADERS_OWN = re.compile(r"_(airbyte|dlt|fivetran|sdc)_")
# Each labelling tool's columns, and our own. The first two tell that the table is its export.
_EXPORTS = [
    "best_label basis confidence likely_slip expected_low expected_high tags_to_add tags_to_remove",
    "annotation_id lead_time annotator created_at updated_at agreement",
    "annotations data total_annotations drafts predictions meta created_at updated_at project inner_id "
    "file_upload cancelled_annotations total_predictions comment_count unresolved_comment_count "
    "last_comment_updated_at updated_by comment_authors",
    "_input_hash _task_hash _session_id _annotator_id _view_id _timestamp",
    "HITId AssignmentId HITTypeId Title Description Keywords Reward CreationTime MaxAssignments "
    "RequesterAnnotation AssignmentDurationInSeconds AutoApprovalDelayInSeconds Expiration WorkerId "
    "NumberOfSimilarHITs LifetimeInSeconds AssignmentStatus AcceptTime SubmitTime AutoApprovalTime "
    "ApprovalTime RejectionTime RequesterFeedback WorkTimeInSeconds LifetimeApprovalRate "
    "Last30DaysApprovalRate Last7DaysApprovalRate Approve Reject",
]


def is_id(name: str) -> bool:
    return bool(_ID.search(_words(name)))


def is_key(name: str) -> bool:
    """Such as order_no, which is an id, and house_number, which is not."""
    return bool(_KEY.search(_words(name)))


def is_date(name: str) -> bool:
    return bool(_DATE.search(_words(name)))


def is_version(name: str) -> bool:
    return bool(_VERSION.search(_words(name)))


def bookkeeping(names: Sequence[str]) -> set[str]:
    """The columns that a program has added to the table, and that say nothing of a row's content."""
    present = set(names)
    exported = [own for own in map(str.split, _EXPORTS) if present.issuperset(own[:2])]
    return {name for name in names if _LOADERS_OWN.match(name) or any(name in own for own in exported)}


def _words(name: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[^\w#]|_", " ", name).lower().split())


def folded(name: str) -> str:
    """`name` without the case and spacing in which two spellings of it may differ."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def find_columns(wanted: Iterable[str], names: Sequence[str]) -> list[int]:
    """Where each wanted column stands among `names`. An exact match beats one in another case."""
    indices = {name: index for index, name in enumerate(names)}
    wanted = list(wanted)
    if absent := [name for name in wanted if name not in indices]:
        taken = set(wanted)
        spare = {folded(name): index for name, index in indices.items() if name not in taken}
        indices |= {name: spare[folded(name)] for name in absent if folded(name) in spare}
        if absent := [name for name in absent if name not in indices]:
            raise InputError(_no_such_column(absent, [name for name in names if name not in taken]))
    return [indices[name] for name in wanted]


def require_usable(names: Sequence[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise InputError(f"The table has {len(names):,} columns; the limit is {MAX_COLUMNS:,}.")
    for name in names:
        if name.startswith("^") and name.endswith("$"):
            raise InputError(f"Rename column {name!r}: polars would take its ^ and $ for a pattern.")


def _no_such_column(absent: list[str], names: list[str]) -> str:
    problem = (
        f"There is no column {listed(absent)}."
        if len(absent) == 1
        else f"Columns {listed(absent)} are missing."
    )
    if len(absent) == 1 and (nearest := get_close_matches(absent[0], names, n=1)):
        return f"{problem} Did you mean {nearest[0]!r}?"
    return f"{problem} Other columns in the table: {listed(names)}." if names else problem
