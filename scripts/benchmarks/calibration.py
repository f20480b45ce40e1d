"""Optimising in few evaluations: quality on the BBOB functions, NIST's fits, a Gaussian process, CMA-ES and NSGA-II.

NIST may name a folder of the Statistical Reference Datasets for nonlinear regression, as .dat files.
"""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from .harness import Bench, Comparison, Contenders, Outcome

DIMENSIONS, FLOOR = 10, 1e-8
INSTANCES = range(1, 6)
BBOB_FUNCTION = """import ioh
problem = ioh.get_problem({}, {}, {})
best = problem.optimum.y
def error(x): return problem(x) - best
"""


def bbob_with_quinkit(bench: Bench, budget: int, number: int, instance: int) -> float:
    (bench.folder / "bbob.py").write_text(BBOB_FUNCTION.format(number, instance, DIMENSIONS))
    objective = {"python": "bbob.py:error", "interpreter": sys.executable}
    stage = {"task": "evolve", "objective": objective, "dimensions": DIMENSIONS, "bounds": [-5, 5]}
    bench.run_config({"seed": instance, "stages": {"s": {**stage, "evaluations": budget, "target": FLOOR}}}, threads=1)
    return float(bench.result("best_value"))


def bbob_with_pycma(budget: int, number: int, instance: int) -> float:
    import cma
    import ioh

    problem, random = ioh.get_problem(number, instance, DIMENSIONS), np.random.default_rng(instance)
    best = problem.optimum.y
    errors: list[float] = []

    def error(x: Any) -> float:
        errors.append(problem(x) - best)
        return errors[-1]

    options = {"bounds": [-5, 5], "maxfevals": budget, "ftarget": FLOOR, "seed": instance, "verbose": -9}
    cma.fmin2(error, lambda: random.uniform(-4, 4, DIMENSIONS), 2, options, restarts=9, bipop=True)
    return min(errors[:budget])


def bbob(bench: Bench, budget: int) -> Comparison:
    """The answer is the mean of log10 of the error, which counts as at least FLOOR."""

    def over_all(solve: Callable[[int, int, int], float]) -> Outcome:
        start = time.perf_counter()
        errors = np.maximum([solve(budget, *case) for case in product(range(1, 25), INSTANCES)], FLOOR)
        return Outcome(time.perf_counter() - start, np.log10(errors).mean(), notes=f"{(errors <= FLOOR).sum()} solved")

    contenders: Contenders = {
        "Quinkit": partial(over_all, partial(bbob_with_quinkit, bench)),
        "pycma, BIPOP": partial(over_all, bbob_with_pycma),
    }
    return bench.compare(f"BBOB, {budget:,} evaluations", contenders, None)


def is_certified(bench: Bench, path: Path, seed: int) -> bool:
    """From bounds a factor of 10 around the parameters, whose terms may come out in another order."""
    head, table = path.read_text().rsplit("Data:", 1)
    (bench.folder / "nist.txt").write_text(table.strip() + "\n")
    formula = re.findall(r"^\s*(y|log\[y\])\s*=(.*?)\+\s*e\s*$", head.replace("arctan", "atan"), re.S | re.M)[0]
    target, model = (" ".join(part.translate(str.maketrans("[]", "()")).split()) for part in formula)
    rows = re.findall(r"(b\d) =\s+\S+\s+\S+\s+(\S+)\s+(\S+)", head)
    bounds = {name: sorted([float(value) / 10, float(value) * 10]) for name, value, _ in rows}
    stage = {"task": "evolve", "objective": {"fit": model, "target": target, "data": "nist.txt"}, "bounds": bounds}
    bench.run_config({"seed": seed, "stages": {"s": stage}})
    certified = float(re.findall(r"Residual Sum of Squares:\s+(\S+)", head)[0])
    errors = np.sort(bench.result("standard_errors")), sorted(float(row[2]) for row in rows)
    is_rounding = certified < 1e-20  # the residuals then have few digits
    return bool(
        np.isclose(bench.result("best_value"), certified, rtol=1e-8, atol=1e-24)
        and np.allclose(*errors, rtol=1e-2 if is_rounding else 1e-4, atol=0)
    )


def nist(bench: Bench) -> Outcome:
    """The answer is the share of runs with the certified sum and standard errors."""
    start = time.perf_counter()
    cases = list(product(sorted(Path(os.environ["NIST"]).glob("*.dat")), range(3)))
    missed = [path.stem for path, seed in cases if not is_certified(bench, path, seed)]
    return Outcome((time.perf_counter() - start) / len(cases), 1 - len(missed) / len(cases), notes=" ".join(missed))


def gaussian_process(bench: Bench) -> Comparison:
    """The answer is the log likelihood. The peer's time leaves out its start and its imports."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    random = np.random.default_rng(0)
    points = random.uniform(-3, 3, (1500, 2))
    targets = np.sin(2 * points[:, 0]) * np.cos(points[:, 1]) + 0.1 * random.normal(size=1500)
    np.save(bench.folder / "x.npy", points)
    np.save(bench.folder / "y.npy", targets)
    wide, noise = [1e-2, 1e2], [1e-5, 10]

    def ours() -> Outcome:
        process = {"task": "determinant", "matrix": {"kernel": "rbf", "data": "x.npy"}, "targets": "y.npy"}
        bounds = {"matrix.variance": wide, "matrix.length_scale": wide, "matrix.noise": noise}
        objective = {"stage": process, "result": "log_likelihood"}
        run = bench.quinkit(
            {"task": "evolve", "objective": objective, "maximize": True, "bounds": bounds, "log_scale": list(bounds)}
        )
        return Outcome(
            run.seconds_of_process, run.results["best_value"], notes=f"{run.results['evaluations']} evaluations"
        )

    def peer() -> Outcome:
        kernel = kernels.ConstantKernel(1, wide) * kernels.RBF(1, wide) + kernels.WhiteKernel(1, noise)
        start = time.perf_counter()
        likelihood = GaussianProcessRegressor(kernel).fit(points, targets).log_marginal_likelihood_value_
        return Outcome(time.perf_counter() - start, likelihood)

    return bench.compare("tuning a Gaussian process on 1,500 points", {"Quinkit": ours, "scikit-learn": peer}, 1e-6)


def cmaes_pace(bench: Bench) -> Comparison:
    """The time of an evaluation of Rosenbrock's function."""
    import cma
    from threadpoolctl import threadpool_limits

    budget = 34_000

    def ours() -> Outcome:
        stage = {"task": "evolve", "objective": "rosenbrock", "dimensions": 100, "bounds": [-5, 5]}
        run = bench.quinkit({**stage, "algorithm": "cmaes", "evaluations": budget}, threads=1)
        return Outcome(run.seconds / budget, run.results["best_value"])

    def peer() -> Outcome:
        """Without bounds, which would slow it."""
        with threadpool_limits(1):
            start = time.perf_counter()
            search = cma.CMAEvolutionStrategy(np.zeros(100), 2, {"verbose": -9, "seed": 1})
            while search.countevals < budget:
                x = np.array(rows := search.ask())
                search.tell(rows, (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(1).tolist())
            return Outcome((time.perf_counter() - start) / budget, search.best.f)

    return bench.compare("CMA-ES in 100 dimensions, 1 core", {"Quinkit": ours, "pycma": peer}, None)


def front(bench: Bench) -> Comparison:
    """ZDT1 in 30 dimensions. The answer is the mean distance from the true front to the one that is found."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem
    from scipy.spatial.distance import cdist

    members, generations, line = 1000, 200, np.linspace(0, 1, 5000)

    def distance(values: Any) -> float:
        return float(cdist(np.c_[line, 1 - np.sqrt(line)], values).min(1).mean())

    def ours() -> Outcome:
        g = f"(1 + 9 * ({' + '.join(f'x{j}' for j in range(1, 30))}) / 29)"
        stage = {"task": "evolve", "objective": {"expression": ["x0", f"{g} * (1 - sqrt(x0 / {g}))"]}}
        run = bench.quinkit(
            {**stage, "dimensions": 30, "bounds": [0, 1], "population": members, "generations": generations}
        )
        return Outcome(run.seconds_of_process, distance(bench.result("front_values")))

    def peer() -> Outcome:
        start = time.perf_counter()
        found = minimize(get_problem("zdt1"), NSGA2(pop_size=members), ("n_gen", generations + 1), seed=0)
        return Outcome(time.perf_counter() - start, distance(found.F))

    return bench.compare("NSGA-II, 1,000 members", {"Quinkit": ours, "pymoo": peer}, None)


def on_cpu(bench: Bench) -> Iterator[Comparison]:
    for name, case in {"Gaussian process": gaussian_process, "CMA-ES": cmaes_pace, "NSGA-II": front}.items():
        if bench.wants(name):
            yield case(bench)
    if bench.wants("NIST") and "NIST" in os.environ:
        yield bench.compare("NIST's fits, a run", {"Quinkit": partial(nist, bench)}, None)
    for budget in (2000, 20_000):
        if bench.wants(f"BBOB {budget:,}"):
            yield bbob(bench, budget)


def full_generation(bench: Bench, stage: dict[str, Any]) -> Outcome:
    """The time for as many evaluations as the first population has, since L-SHADE's shrinks."""
    stage = {**stage, "generations": 100}
    notes = f"the whole process {bench.quinkit(stage).seconds_of_process:.2f} s"
    run = bench.quinkit(stage, warm=True)
    seconds = run.seconds * stage["population"] / run.results["evaluations"]
    return Outcome(seconds, run.results["best_value"], notes=notes)


def on_gpu(bench: Bench) -> Iterator[Comparison]:
    stage = {"task": "evolve", "objective": "rastrigin", "dimensions": 128, "bounds": [-5, 5], "population": 262_144}
    contenders: Contenders = {
        "Quinkit, L-SHADE": partial(full_generation, bench, {**stage, "algorithm": "lshade"}),
        "Quinkit, CMA-ES": partial(full_generation, bench, {**stage, "algorithm": "cmaes"}),
    }
    yield bench.compare("a generation of 262,144 x 128", contenders, None)
