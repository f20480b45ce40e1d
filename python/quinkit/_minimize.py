from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, OptimizeResult

from ._arguments import Seed, choice, on_host, seed_of, whole
from ._call import call
from ._ranks import Ranks

# By their numbers in the library.
ALGORITHMS = {"auto": 5, "cmaes": 3, "lshade": 0, "de": 1, "ga": 2}


def ends_of(bounds: Sequence[tuple[float, float]] | Bounds) -> NDArray[np.float64]:
    pairs: Any = bounds
    ends = np.array(np.column_stack([pairs.lb, pairs.ub]) if isinstance(bounds, Bounds) else pairs, np.float64)
    if ends.ndim != 2 or ends.shape[1] != 2 or len(ends) == 0:
        raise ValueError(f"bounds must be a (low, high) pair for each parameter, and has the shape {ends.shape}")
    for at, (low, high) in enumerate(ends):
        if not -np.inf < low <= high < np.inf:
            raise ValueError(f"bounds[{at}] is ({low:g}, {high:g}); both must be finite, and the first no larger")
    return np.ascontiguousarray(ends)


def values_in(returned: Any, count: int, rule: str) -> NDArray[np.float64]:
    values = np.asarray(on_host(returned))
    if values.dtype.kind not in "biuf" or values.size != count:
        found = f"the shape {values.shape}" if values.dtype.kind in "biuf" else f"a {type(returned).__name__}"
        raise ValueError(f"fun must return {rule}, and returned {found}")
    return np.ascontiguousarray(values, np.float64)


def minimize(
    fun: Callable[[NDArray[np.float64]], Any],
    bounds: Sequence[tuple[float, float]] | Bounds,
    *,
    algorithm: str = "auto",
    evaluations: int | None = None,
    vectorized: bool = False,
    seed: Seed = None,
    verbose: bool = False,
    comm: Any = None,
) -> OptimizeResult:
    """Finds the parameters within bounds that minimise a function, without derivatives.

    Parameters
    ----------
    fun : callable
        Takes an array (n_parameters,) and returns a number. NaN counts as the worst value. What it raises is passed on.
    bounds : sequence of (low, high), or scipy.optimize.Bounds
        Equal ends fix a parameter.
    algorithm : "auto", "cmaes", "lshade", "de" or "ga"
        "auto" combines CMA-ES, local searches and L-SHADE.
    evaluations : int or None
        The most calls of `fun`; None is 10,000 for each parameter.
    vectorized : bool
        As in SciPy, `fun` then takes an array (n_parameters, n_candidates) and returns one value for each column.
    seed : int or None
        None is 0.
    verbose : bool
        Shows progress.
    comm : mpi4py communicator
        The ranks share out the calls of `fun`, and all get the result.

    Returns
    -------
    scipy.optimize.OptimizeResult
        With `x`, `fun`, `nfev`, `nit`, `message`, and `success`, which says that the search that found `x` ran until
        it made no more progress. A better minimum may lie elsewhere.
    """
    ranks = Ranks(comm)
    with ranks.together():
        if not callable(fun):
            raise TypeError(f"fun must be callable, and is a {type(fun).__name__}")
        ends = ends_of(bounds)
        choice(algorithm, "algorithm", list(ALGORITHMS))
        options = {
            "algorithm": ALGORITHMS[algorithm],
            "evaluations": None if evaluations is None else whole(evaluations, "evaluations", 1, 10**15),
            "vectorized": bool(vectorized),
            "seed": seed_of(seed, "seed"),
        }
    ranks.agree((options, ends.tolist()), "the arguments")

    def of_one(candidate: NDArray[np.float64]) -> float:
        value = fun(candidate)
        return value if isinstance(value, float) else float(values_in(value, 1, "one number").item())

    def of_many(candidates: NDArray[np.float64]) -> NDArray[np.float64]:
        columns = candidates.reshape(-1, len(ends)).T
        return values_in(fun(columns), columns.shape[1], f"a number for each column of its {columns.shape} array")

    found = call("minimize", of_many if vectorized else of_one, ends, options, ranks=ranks, verbose=verbose)
    failure = "the budget was spent" if np.isfinite(found["fun"]) else "the best value is not finite"
    return OptimizeResult(**found, message="the search converged" if found["success"] else failure)
