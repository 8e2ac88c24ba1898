"""Write breast_cancer.csv and breast_cancer_flips.csv beside this script."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer

source = load_breast_cancer()
n_rows = len(source.target)
flipped = np.zeros(n_rows, bool)
flipped[np.random.default_rng(0).choice(n_rows, round(0.15 * n_rows), replace=False)] = True

ids = pl.DataFrame({"id": [f"S{row:03d}" for row in range(1, n_rows + 1)]})
measures = pl.DataFrame(source.data, [name.replace(" ", "_") for name in source.feature_names])
table = ids.hstack(measures).with_columns(diagnosis=source.target_names[source.target ^ flipped])
table.write_csv(Path(__file__).with_name("breast_cancer.csv"))
flips = ids.with_columns(diagnosis=source.target_names[source.target]).filter(flipped)
flips.write_csv(Path(__file__).with_name("breast_cancer_flips.csv"))
