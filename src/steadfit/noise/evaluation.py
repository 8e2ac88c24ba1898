"""How a model did on new rows, whose labels may be wrong too."""

from dataclasses import asdict, dataclass
from typing import Any

from steadfit.noise.audit import Estimate


@dataclass(frozen=True)
class Evaluation:
    """`agreement` is with the labels as given, `accuracy` with the true ones, and `noise` is between them."""

    rows: int
    agreement: float
    accuracy: Estimate
    noise: Estimate

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        agrees = f"The model agrees with {self.agreement:.1%} of the {self.rows:,} labels."
        if not self.noise.high:
            return f"{agrees}\nThey are taken to be right, so its true accuracy is {self.accuracy}."
        return (
            f"{agrees} If they are all right, that is its accuracy.\n"
            f"About {self.noise.value:.1%} of them look wrong, as would the model's own confident mistakes.\n"
            f"True accuracy, if those are random errors in the labels: {self.accuracy}"
        )

    __repr__ = __str__
