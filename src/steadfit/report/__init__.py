"""Plots of the findings, and the HTML report that holds them."""

from steadfit.report.page import write_report
from steadfit.report.plots import (
    plot_calibration,
    plot_class_noise,
    plot_errors,
    plot_features,
    plot_noise_matrix,
)

__all__ = [
    "plot_calibration",
    "plot_class_noise",
    "plot_errors",
    "plot_features",
    "plot_noise_matrix",
    "write_report",
]
