"""Determinants of the Laplacians of grids, and Gaussian processes with an RBF kernel over three columns.

SciPy would take far longer than the rest of the scoreboard on the grid of three dimensions, and is given up early.
"""

import subprocess
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from . import formulas
from .harness import Bench, Comparison, Contenders, Outcome, normal
from .limits import CORES, Work

SPARSE = {"task": "determinant", "matrix": "a.npz"}
PROCESS = {"task": "determinant", "matrix": {"kernel": "rbf", "data": "x.npy", "noise": 0.1}, "targets": "y.npy"}
PATIENCE = 4
"""Times Quinkit's seconds."""


def save_laplacian(bench: Bench, side: int, axes: int) -> float:
    """Gives the logarithm of its determinant, from the eigenvalues."""
    from scipy import sparse

    line = matrix = sparse.diags([-1.0, 2, -1], [-1, 0, 1], (side, side))
    along = values = 2 - 2 * np.cos(np.arange(1, side + 1) * np.pi / (side + 1))
    for _ in range(axes - 1):
        matrix, values = sparse.kronsum(matrix, line), np.add.outer(values, along)
    sparse.save_npz(bench.folder / "a.npz", matrix.tocsr())
    return float(np.log(values).sum())


def grid(bench: Bench, side: int, axes: int) -> Iterator[Comparison]:
    if not bench.wants(name := f"sparse determinant, a grid of {side}^{axes}, from file to result"):
        return
    truth = save_laplacian(bench, side, axes)
    times = []

    def ours(ranks: int = 1, threads: int | None = None) -> Outcome:
        run = bench.quinkit(SPARSE, ranks, threads)
        times.append(run.seconds_of_process)
        return Outcome(times[-1], run.results["logabsdet"], notes=f"peak {bench.peak_bytes() / 1e6:.0f} MB")

    def scipy() -> Outcome:
        try:
            return bench.user_script(["determinant_scipy"], PATIENCE * times[0] if axes == 3 else None)
        except subprocess.TimeoutExpired as late:
            return Outcome(late.timeout, truth, notes="given up unfinished; the answer is from the eigenvalues")

    contenders: Contenders = {
        "Quinkit": ours,
        "Quinkit, one thread": partial(ours, 1, 1),
        f"Quinkit, {CORES} ranks": partial(ours, CORES),
        "SciPy": scipy,
    }
    yield bench.compare(name, contenders, 1e-10)


def save_points(bench: Bench, count: int, queries: int) -> tuple[Any, Any]:
    x = normal((count + queries, 3), np.float64)
    y = np.sin(x[:count]).sum(1)
    for name, values in {"x": x[:count], "y": y, "q": x[count:]}.items():
        np.save(bench.folder / f"{name}.npy", values)
    return x[:count], y


def pytorch(points: Any, targets: Any) -> Outcome:
    import torch

    x, y = torch.from_numpy(points).cuda(), torch.from_numpy(targets).cuda()
    for _ in range(2):  # the first loads the kernels
        torch.cuda.synchronize()
        start = time.perf_counter()
        answer = formulas.pytorch_log_likelihood(x, y)
    return Outcome(time.perf_counter() - start, answer)


def on_cpu(bench: Bench) -> Iterator[Comparison]:
    yield from grid(bench, 1000, 2)
    yield from grid(bench, 80, 3)
    if bench.wants(name := "Gaussian process, 8,000 points and 2,000 queries"):
        save_points(bench, 8000, 2000)
        stage = {**PROCESS, "queries": "q.npy"}
        yield bench.compare_processes(name, stage, "std", "scikit-learn", ["process_scikit_learn"], 1e-8)


def on_gpu(bench: Bench) -> Iterator[Comparison]:
    if bench.wants(name := "Gaussian process, likelihood of 30,000 points"):
        x, y = save_points(bench, 30_000, 0)

        def ours() -> Outcome:
            run = bench.quinkit(PROCESS, warm=True)
            return Outcome(run.seconds, run.results["log_likelihood"])

        work = Work(4 * len(x) ** 2, len(x) ** 3 / 3)
        yield bench.compare(name, {"Quinkit": ours, "PyTorch": partial(pytorch, x, y)}, 1e-8, work)
        yield bench.compare_processes(name, PROCESS, "log_likelihood", "PyTorch", ["process_pytorch"], 1e-8)
