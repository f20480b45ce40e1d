"""A simulator of prey and predators, for config/calibrate.yaml. Its observations are simulated too, with noise."""

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
YEARS, STEPS_A_YEAR = 20, 10


def simulate(birth: float, hunting: float, death: float, feeding: float) -> Vector:
    """The logarithms of both populations in each year, by the Lotka-Volterra equations."""
    prey, predators, step = np.log(30), np.log(4), 1 / STEPS_A_YEAR
    years = []
    for _ in range(YEARS):
        for _ in range(STEPS_A_YEAR):
            prey += step * (birth - hunting * np.exp(predators))
            predators += step * (feeding * np.exp(prey) - death)
        years.append((prey, predators))
    return np.array(years)


OBSERVED = simulate(0.55, 0.028, 0.8, 0.024) + np.random.default_rng(0).normal(0, 0.1, (YEARS, 2))


def loss(parameters: Vector) -> float:
    with np.errstate(all="ignore"):
        return float(((simulate(*parameters) - OBSERVED) ** 2).sum())
