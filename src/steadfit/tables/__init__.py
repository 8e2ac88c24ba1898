"""Files to frames, and frames to features."""

from typing import TYPE_CHECKING, Any

from steadfit.tables.design import Design
from steadfit.tables.features import Features

if TYPE_CHECKING:
    from steadfit.tables.encoder import Encoder

__all__ = ["Design", "Encoder", "Features"]


def __getattr__(name: str) -> Any:
    # Those who bring plain arrays should not wait for polars to load.
    if name == "Encoder":
        from steadfit.tables.encoder import Encoder

        return Encoder
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
