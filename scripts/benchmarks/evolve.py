"""Evolution: generations of rand/1/bin on Rastrigin in float64, and selection.

Selection is timed by the CMake target quinkit_selection_benchmark, which must be built beside the program.
"""

import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from .formulas import BOUND, CR, F, generation, jax_evolution, pygmo_evolution, rastrigin
from .harness import Bench, Comparison, Contenders, Outcome
from .limits import CORES, Work


def stage_for(shape: tuple[int, int], generations: int, as_expression: bool = False) -> dict[str, Any]:
    terms = (f"x{gene}^2 + 10 - 10 * cos(2 * pi * x{gene})" for gene in range(shape[1]))
    objective = {"expression": " + ".join(terms)} if as_expression else "rastrigin"
    problem = {"task": "evolve", "objective": objective, "dimensions": shape[1], "bounds": [-BOUND, BOUND]}
    return {**problem, "algorithm": "de", "f": F, "cr": CR, "population": shape[0], "generations": generations}


def plain_work(shape: tuple[int, int]) -> Work:
    """Each member and three parents are read."""
    return Work(4 * 8 * shape[0] * shape[1])


def quinkit(bench: Bench, stage: dict[str, Any], threads: int | None = None, warm: bool = False) -> Outcome:
    """A generation's share of the whole time, the start included."""
    run = bench.quinkit(stage, threads=threads, warm=warm)
    return Outcome(run.seconds / stage["generations"], float(run.results["best_value"]))


def with_pygmo(shape: tuple[int, int], generations: int) -> Outcome:
    algorithm, population = pygmo_evolution(shape, generations)
    start = time.perf_counter()
    population = algorithm.evolve(population)
    return Outcome((time.perf_counter() - start) / generations, population.champion_f[0])


def with_scipy(shape: tuple[int, int], generations: int) -> Outcome:
    from scipy.optimize import differential_evolution

    start = time.perf_counter()
    options = {
        "mutation": F,
        "recombination": CR,
        "tol": 0,
        "polish": False,
        "vectorized": True,
        "updating": "deferred",
    }
    found = differential_evolution(
        lambda x: rastrigin(np, x.T),
        [(-BOUND, BOUND)] * shape[1],
        strategy="rand1bin",
        maxiter=generations,
        popsize=shape[0] // shape[1],
        **options,
    )
    return Outcome((time.perf_counter() - start) / generations, found.fun)


def timed_generations(step: Callable[[Any], Any], state: Any, count: int) -> Outcome:
    """The state's second item is the values, and reading their least waits for the device."""
    for generations in (3, count):  # the first compile and load
        start = time.perf_counter()
        for _ in range(generations):
            state = step(state)
        best = float(state[1].min())
    return Outcome((time.perf_counter() - start) / count, best)


def with_pytorch(shape: tuple[int, int], generations: int) -> Outcome:
    import torch

    def step(state: Any) -> Any:
        crosses = torch.rand(shape, device="cuda") < CR
        crosses.scatter_(1, torch.randint(shape[1], (shape[0], 1), device="cuda"), True)
        return generation(torch, state[0], state[1], torch.randint(shape[0], (3, shape[0]), device="cuda"), crosses)

    x = BOUND * (2 * torch.rand(shape, dtype=torch.float64, device="cuda") - 1)
    return timed_generations(step, (x, rastrigin(torch, x)), generations)


def with_jax(shape: tuple[int, int], generations: int) -> Outcome:
    step, state = jax_evolution(shape)
    return timed_generations(step, state, generations)


def selection(bench: Bench) -> Iterator[Comparison]:
    """The answer is the mean value of the parents that are drawn."""
    import torch

    size = 2**20
    values = torch.rand(size, dtype=torch.float64, device="cuda")

    def tournament() -> Any:
        entrants = torch.randint(size, (size, 3), device="cuda")
        return entrants.gather(1, values[entrants].argmin(1, keepdim=True))

    def roulette() -> Any:
        sums = (values.max() - values).cumsum(0)
        return torch.searchsorted(sums, torch.rand_like(sums) * sums[-1])

    def peer(select: Callable[[], Any]) -> Outcome:
        times = []
        for _ in range(21):
            start = time.perf_counter()
            chosen = select()
            torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return Outcome(statistics.median(times), float(values[chosen].mean()))

    def ours(line: int) -> Outcome:
        printed = subprocess.check_output([bench.program.parent / "quinkit_selection_benchmark"])
        seconds, answer = map(float, printed.splitlines()[line].split())
        return Outcome(seconds, answer)

    for line, select in enumerate((tournament, roulette)):
        yield bench.compare(
            f"selection, {select.__name__}", {"Quinkit": partial(ours, line), "PyTorch": partial(peer, select)}, 1e-2
        )


def on_cpu(bench: Bench) -> Iterator[Comparison]:
    shape = (1024, 32)
    stage = stage_for(shape, 1000)
    if bench.wants("generation"):
        alone: Contenders = {
            "Quinkit": partial(quinkit, bench, stage, 1),
            "Quinkit, expression": partial(quinkit, bench, stage_for(shape, 1000, True), 1),
            "pygmo": partial(with_pygmo, shape, 300),
        }
        yield bench.compare("evolve, a generation of 1024 x 32, 1 core", alone, None)
        both: Contenders = {"Quinkit": partial(quinkit, bench, stage), "SciPy": partial(with_scipy, shape, 50)}
        yield bench.compare(f"evolve, a generation of 1024 x 32, {CORES} cores", both, None, plain_work(shape))
        script = ["evolve_pygmo", *shape, 1000]
        yield bench.compare_processes("evolve, 1000 generations", stage, "best_value", "pygmo", script, None)


def on_gpu(bench: Bench) -> Iterator[Comparison]:
    for shape, generations in (((262_144, 128), 300), ((256, 32), 5000), ((262_144, 4), 1000)):
        name = f"evolve, a generation of {shape[0]:,} x {shape[1]}"
        if not bench.wants(name):
            continue
        stage = stage_for(shape, generations)
        contenders: Contenders = {
            "Quinkit": partial(quinkit, bench, stage, warm=True),
            "Quinkit, loading its kernels": partial(quinkit, bench, stage),
            "Quinkit, expression": partial(quinkit, bench, stage_for(shape, generations, True), warm=True),
            "PyTorch": partial(with_pytorch, shape, generations),
            "jax.jit": partial(with_jax, shape, generations),
        }
        yield bench.compare(name, contenders, None, plain_work(shape))
        script = ["evolve_jax", *shape, generations]
        yield bench.compare_processes(f"{name}, times {generations}", stage, "best_value", "jax.jit", script, None)
    if bench.wants("selection"):
        yield from selection(bench)
