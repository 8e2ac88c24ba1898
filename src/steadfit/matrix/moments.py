"""Weighted column means and variances that add up across groups of rows."""

from dataclasses import dataclass

from steadfit.arrays import Array


@dataclass(frozen=True)
class Moments:
    weight: float
    mean: Array
    variance: Array

    def __add__(self, other: "Moments") -> "Moments":
        if not self.weight or not other.weight:
            return self if self.weight else other
        weight = self.weight + other.weight
        share, apart = other.weight / weight, other.mean - self.mean
        variance = (1 - share) * (self.variance + share * apart**2) + share * other.variance
        return Moments(weight, self.mean + share * apart, variance)
