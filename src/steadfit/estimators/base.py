"""A model as a scikit-learn estimator."""

import html
from typing import Any

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, estimator_html_repr

from steadfit.estimators.model import Model


class Estimator(Model, BaseEstimator):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """In a notebook, a fitted model that has a summary shows it below scikit-learn's diagram."""
        page = estimator_html_repr(self) if get_config()["display"] == "diagram" else ""
        if hasattr(self, "summary") and hasattr(self, "n_features_in_"):
            page += f'<pre style="white-space: pre-wrap">{html.escape(str(self.summary()))}</pre>'
        return {"text/plain": repr(self)} | ({"text/html": page} if page else {})
