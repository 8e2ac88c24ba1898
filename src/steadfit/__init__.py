"""Learn accurate models from imperfect labels."""

from importlib import import_module
from typing import Any

# Names load on first use: scikit-learn alone takes longer to import than `steadfit --help` may.
_HOMES = {
    "Annotations": "noise",
    "BoostingClassifier": "estimators.boosting",
    "LinearClassifier": "estimators.linear_classifier",
    "LinearRegressor": "estimators.linear_regressor",
    "MixtureClassifier": "estimators.mixture",
    "RobustClassifier": "estimators.robust",
    "RobustMultilabelClassifier": "estimators.robust",
    "RobustRegressor": "estimators.robust",
    "SupportVectorClassifier": "estimators.svm",
    "aggregate": "estimators.aggregate",
    "find_label_errors": "estimators.label_errors",
    "load": "persist.archive",
    "stress": "theory",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
