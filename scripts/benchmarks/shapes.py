"""Shapes between and beyond the scoreboard's rows, without peers. A cliff shows as a fall in the share of the limit."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from . import bandit, determinant, evolve, kmeans
from .harness import Bench, Comparison, Outcome
from .limits import Work

Case = tuple[str, dict[str, Any], Work]


def generated(shape: tuple[int, ...], precision: str) -> dict[str, Any]:
    return {"generate": "normal", "shape": shape, "precision": precision}


def cases(bench: Bench, is_gpu: bool) -> Iterator[Case]:
    rows = 1_000_000 if is_gpu else 100_000
    clusterings = [(128, 1024), (129, 1024), (17, 1024), (128, 2), (128, 20_000)]
    for columns, k, precision in [*((*pair, "float32") for pair in clusterings), (128, 1024, "float64")]:
        stage = {**kmeans.STAGE, "data": generated((rows, columns), precision), "init": "random", "k": k}
        work = kmeans.plain_work(rows * columns, k, kmeans.ITERATIONS + 1, "float16" if is_gpu else "float32")
        yield f"k-means, {rows:,} x {columns}, k = {k}, {precision}", stage, work

    order, values = (8191, 2**25) if is_gpu else (4099, 2**24)
    for shape in [(order, order), *((values // n**2, n, n) for n in (3, 9, 17, 65, 100))]:
        stage = {**determinant.STAGE, "matrix": generated(shape, "float64")}
        yield "determinant, " + " x ".join(map(str, shape)), stage, determinant.plain_work(shape)

    for features, actions in [(9, 40), (13, 40), (17, 40), (8, 2), (8, 2000)]:
        name = f"bandit, {rows:,} states, {features} features, {actions} actions"
        if bench.wants(name):
            bandit.make_problem(bench, rows, features, actions)
            yield name, bandit.SELECTING, bandit.plain_work(rows, features, actions)

    for genes in (3, 129):
        members = rows // 4
        work = Work(50 * evolve.plain_work((members, genes)).bytes)
        yield f"evolve, 50 generations of {members:,} x {genes}", evolve.stage_for((members, genes), 50), work


def measure(bench: Bench, is_gpu: bool) -> Iterator[Comparison]:
    def run(stage: dict[str, Any]) -> Outcome:
        return Outcome(bench.quinkit(stage, warm=is_gpu).seconds, 0)

    for name, stage, work in cases(bench, is_gpu):
        if bench.wants(name):
            yield bench.compare(name, {"Quinkit": partial(run, stage)}, None, work)


on_cpu, on_gpu = partial(measure, is_gpu=False), partial(measure, is_gpu=True)
