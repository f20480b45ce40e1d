"""From a cached file of 1,000,000 x 384 float32 embeddings to rows in memory. The answer is their sum of squares."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .harness import Bench, Comparison, Contenders, Outcome, normal
from .limits import Work

SHAPE = (1_000_000, 384)
BYTES = 4 * SHAPE[0] * SHAPE[1]
TOLERANCE = 1e-5


def quinkit(bench: Bench, name: str, peaks: list[Outcome]) -> Outcome:
    """Its seconds_read, which includes hashing the file and checking the values."""
    run = bench.quinkit({"task": "kmeans", "data": name, "k": 1, "init": "random", "max_iterations": 1})
    squares = float(run.results["inertia"]) + SHAPE[0] * float(np.square(bench.result("centroids")).sum())
    peaks.append(Outcome(run.seconds_of_process, bench.peak_bytes() / BYTES))
    return Outcome(run.seconds_read, squares)


def pyarrow(bench: Bench, peaks: list[Outcome]) -> Outcome:
    """In a process of its own, as Quinkit is, but without the time of starting it."""
    command = [sys.executable, "-m", "benchmarks.loading", str(bench.folder / "x.parquet")]
    start = time.perf_counter()
    seconds, peak, squares = map(float, subprocess.check_output(command, cwd=Path(__file__).parents[1]).split())
    peaks.append(Outcome(time.perf_counter() - start, peak / BYTES))
    return Outcome(seconds, squares)


def read_table(path: str) -> None:
    import pyarrow.parquet as pq

    start = time.perf_counter()
    table = pq.read_table(path)
    seconds = time.perf_counter() - start
    peak = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    chunks = (chunk.flatten().to_numpy().reshape(-1, SHAPE[1]) for chunk in table["embedding"].chunks)
    print(seconds, peak, sum(np.einsum("ij,ij->i", chunk, chunk).sum(dtype=float) for chunk in chunks))


def pytorch(bench: Bench) -> Outcome:
    import torch

    torch.zeros(1, device="cuda")
    start = time.perf_counter()
    rows = torch.from_numpy(np.load(bench.folder / "x.npy")).cuda()
    torch.cuda.synchronize()
    return Outcome(time.perf_counter() - start, float(rows.square().sum(dtype=torch.float64)))


def on_cpu(bench: Bench) -> Iterator[Comparison]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    for group_rows in (SHAPE[0], 50_000):
        name = f"loading, Parquet, row groups of {group_rows:,}"
        if not bench.wants(name):
            continue
        offsets = np.arange(SHAPE[0] + 1, dtype=np.int32) * SHAPE[1]
        table = pa.table({"embedding": pa.ListArray.from_arrays(offsets, normal(SHAPE, np.float32).ravel())})
        pq.write_table(table, bench.folder / "x.parquet", row_group_size=group_rows)
        ours: list[Outcome] = []
        theirs: list[Outcome] = []
        contenders: Contenders = {
            "Quinkit": partial(quinkit, bench, "x.parquet", ours),
            "pyarrow": partial(pyarrow, bench, theirs),
        }
        yield bench.compare(name, contenders, TOLERANCE, Work(2 * BYTES))
        peaks: Contenders = {"Quinkit": ours.pop, "pyarrow": theirs.pop}
        yield bench.compare(f"{name}: the whole process, and its peak memory over the rows'", peaks, None)


def on_gpu(bench: Bench) -> Iterator[Comparison]:
    if bench.wants("loading, npy"):
        np.save(bench.folder / "x.npy", normal(SHAPE, np.float32))
        contenders: Contenders = {"Quinkit": partial(quinkit, bench, "x.npy", []), "PyTorch": partial(pytorch, bench)}
        yield bench.compare("loading, npy, into the GPU's memory", contenders, TOLERANCE)


if __name__ == "__main__":
    read_table(sys.argv[1])
