"""Each task at ten times its benchmark's size, and the sizes at which 32-bit counts overflow."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import h5py
import numpy as np
from benchmarks.harness import Bench
from benchmarks.lsh import planted_sets

from .running import Runner, Stage, normal

LLOYD = {"task": "kmeans", "init": "random", "max_iterations": 20, "tolerance": 0}


def sets(runner: Runner, times: int) -> Stage:
    path = planted_sets(Bench(runner.program, runner.folder, 1, ""), 1_000_000)
    if times == 1:
        with path.open() as whole, (path := runner.folder / "some.svm").open("w") as some:
            some.writelines(itertools.islice(whole, 100_000))
    return {"task": "lsh", "data": path, "tables": 32, "hashes": 4, "reservoir": 64, "rerank": 0}


def selection(runner: Runner, times: int) -> Stage:
    np.save(runner.folder / "a.npy", np.tile(np.eye(8, dtype="f4"), (40, 1, 1)))
    model = {"weights": normal(40, 8), "a_inverse": runner.folder / "a.npy"}
    return {"task": "bandit", "contexts": normal(times << 22, 8), "model": model}


def logs(runner: Runner, times: int) -> Stage:
    rng = np.random.default_rng(0)
    events = zip(rng.integers(13_000, size=262_200), rng.integers(24, size=262_200), strict=True)
    lines = (f"{case},{activity},{1_600_000_000 + 9 * at}\n" for at, (case, activity) in enumerate(events))
    (path := runner.folder / "log.csv").write_text("c,a,t\n" + "".join(lines))
    keys = {"case": "c", "activity": "a", "timestamp": "t", "time_format": "seconds"}
    return {"task": "log_features", "logs": [path] * times, **keys}


def evolution(_: Runner, times: int) -> Stage:
    keys = {"objective": "rastrigin", "dimensions": 128, "bounds": [-5.12, 5.12], "algorithm": "de", "islands": 8}
    return {"task": "evolve", "population": 26_214 * times, "generations": 20, **keys}


CASES: dict[str, Callable[[Runner, int], Stage]] = {
    "k-means, 2,000,000x128, k = 1024": lambda _, times: {**LLOYD, "data": normal(200_000 * times, 128), "k": 1024},
    "k-means, 20,000,000x8, k = 64": lambda _, times: {**LLOYD, "data": normal(2_000_000 * times, 8), "k": 64},
    "LSH, 1,000,000 sets": sets,
    "bandit, selecting for 42,000,000x8": selection,
    "bandit, learning from 5,800,000x9": lambda _, times: {
        "task": "bandit",
        "contexts": normal(580_000 * times, 9),
        "rewards": normal(580_000 * times, 7),
        "batch": 100,
    },
    "event logs, 10 of 262,200 events": logs,
    "determinant, n = 19,429": lambda _, times: {
        "task": "determinant",
        "matrix": normal(*[round(6144 * times**0.5)] * 2, precision="float64"),
    },
    "determinants, 5,000,000 of 8x8": lambda _, times: {
        "task": "determinant",
        "matrix": normal(500_000 * times, 8, 8, precision="float64"),
    },
    "evolution, 262,140x128 on 8 islands": evolution,
}


def tenfold(runner: Runner) -> Iterator[str]:
    heads = "a tenth, 1 rank | 1 rank | 2 ranks | 4 ranks | 8 ranks |\n" + "|---" * 6 + "|"
    yield f"| seconds | {heads}"
    peaks = ["", f"| peak MB of the largest rank | {heads}"]
    for name, make in CASES.items():
        if runner.only not in name:
            continue
        costs = [runner.run(make(runner, 1), 1)]
        stage = make(runner, 10)
        costs += [runner.run(stage, ranks) for ranks in (1, 2, 4, 8)]
        if "n = " not in name and any(cost.checksums != costs[1].checksums for cost in costs[2:]):
            raise RuntimeError(f"{name}: the results differ between rank counts")
        yield f"| {name} | {' | '.join(f'{cost.seconds_compute:.3g}' for cost in costs)} |"
        peaks.append(f"| {name} | {' | '.join(f'{cost.peak_bytes / 1e6:.0f}' for cost in costs)} |")
    yield from peaks


def require(holds: bool, what: str) -> None:
    if not holds:
        raise RuntimeError(f"wrong: {what}")


def overflow(runner: Runner) -> Iterator[str]:
    rows = (1 << 24) + 100_000
    stage = {**LLOYD, "data": {**normal(rows, 128), "generate": "blobs", "centers": 4}, "k": 4, "max_iterations": 2}
    one, two = runner.run(stage, 1), runner.run(stage, 2)
    require(one.checksums == two.checksums, "k-means on one rank and on two")
    yield f"k-means on {rows * 128:,} values: {one.seconds_compute:.1f} s, {one.peak_bytes / 1e9:.1f} GB"

    rows = 4_400_000
    index = {"task": "lsh", "data": normal(rows, 128), "queries": normal(1, 128), "metric": "cosine", "recall": 1}
    for writers, readers in (1, 2), (2, 1):
        written = runner.run({**index, "save_index": True}, writers)
        stored: Path = runner.output.rename(runner.folder / "index.h5")
        with h5py.File(stored) as file:
            values = file["s/index/values"]
            size, last = values.nbytes, values[-1]
        require(size > 2**31, "the dataset's size")
        np.save(query := runner.folder / "last.npy", last[None])
        read = runner.run(
            {"task": "lsh", "index": {"path": stored, "stage": "s"}, "queries": query, "recall": 1}, readers
        )
        with h5py.File(runner.output) as file:
            require(file["s/neighbors"][0, 0] == rows - 1, "the last row's nearest neighbour")
        yield (
            f"a dataset of {size / 2**30:.2f} GiB: written by {writers} in {written.seconds_write:.1f} s, "
            f"verified and read by {readers} in {read.seconds_read:.1f} s"
        )
