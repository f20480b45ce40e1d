"""Exact k-means, neighbour and duplicate search, bandits, determinants and evolutionary optimisation.

These are the solvers of the program `quinkit`, and give its bits on any number of threads.
"""

# First, since on a processor that is too old another package may crash before the message.
from ._extension import core as _core

# isort: split
from ._bandit import ForestSelector, LinUCB
from ._determinant import slogdet
from ._duplicates import Duplicates, find_duplicates
from ._kmeans import KMeans
from ._minimize import minimize
from ._neighbors import KNeighborsTransformer
from ._results import Stage, load

__version__: str = _core.version
__all__ = [
    "Duplicates",
    "ForestSelector",
    "KMeans",
    "KNeighborsTransformer",
    "LinUCB",
    "Stage",
    "find_duplicates",
    "load",
    "minimize",
    "slogdet",
]

# Pickles then name only what is public, so the files behind it may change.
for _name in __all__:
    globals()[_name].__module__ = __name__
