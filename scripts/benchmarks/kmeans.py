"""k-means in float32: 20 iterations from the first k rows, and the labels of the final centroids."""

import gzip
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .formulas import pytorch_lloyd
from .harness import Bench, Comparison, Contenders, Outcome, normal
from .limits import CORES, Work

Rows = NDArray[np.float32]

ITERATIONS = 20
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
# Peers round differently, so a few labels differ and the paths part a little.
TOLERANCE = 1e-3
STAGE = {"task": "kmeans", "data": "x.npy", "init": {"path": "start.npy"}, "max_iterations": ITERATIONS, "tolerance": 0}


def fashion_mnist() -> Rows:
    pixels = np.frombuffer(gzip.decompress(FASHION_MNIST.read_bytes()), np.uint8, offset=16)
    return pixels.reshape(-1, 784).astype(np.float32)


def inertia(x: Rows, centroids: Rows, labels: NDArray[np.int64]) -> float:
    """In float64, whatever precision the peer summed in."""
    blocks = (slice(first, first + 8192) for first in range(0, len(x), 8192))
    return float(sum(np.square(x[block] - centroids[labels[block]]).sum(dtype=np.float64) for block in blocks))


def save_inputs(bench: Bench, x: Rows, k: int) -> None:
    np.save(bench.folder / "x.npy", x)
    np.save(bench.folder / "start.npy", x[:k])


def plain_work(values: int, k: int, passes: float, precision: str) -> Work:
    """Every distance of every pass, as a matrix product."""
    return Work(passes * 4 * values, passes * 2 * values * k, precision)


def quinkit(bench: Bench, ranks: int = 1, warm: bool = False) -> Outcome:
    run = bench.quinkit(STAGE, ranks, warm=warm)
    return Outcome(run.seconds, float(run.results["inertia"]))


def scikit_learn(x: Rows, k: int, algorithm: str, package: str = "sklearn") -> Outcome:
    estimator = import_module(f"{package}.cluster").KMeans
    start = time.perf_counter()
    model = estimator(k, init=x[:k], n_init=1, max_iter=ITERATIONS, tol=0, algorithm=algorithm).fit(x)
    return Outcome(time.perf_counter() - start, inertia(x, model.cluster_centers_, model.labels_))


def super_kmeans(x: Rows, k: int) -> Outcome:
    """It draws its own start, and its pruning may miss the nearest centroid."""
    from superkmeans import SuperKMeans

    all_rows = {"sampling_fraction": 1.0, "max_points_per_cluster": len(x)}
    start = time.perf_counter()
    model = SuperKMeans(k, x.shape[1], hierarchical=False, iters=ITERATIONS, early_termination=False, **all_rows)
    centroids = model.train(x)
    labels = model.assign(x, centroids)
    return Outcome(time.perf_counter() - start, inertia(x, centroids, labels), tolerance=1e-2)


def faiss_kmeans(x: Rows, k: int) -> Outcome:
    import faiss

    start = time.perf_counter()
    model = faiss.Kmeans(x.shape[1], k, niter=ITERATIONS, max_points_per_centroid=len(x))
    model.train(x, init_centroids=x[:k])
    labels = model.assign(x)[1]
    return Outcome(time.perf_counter() - start, inertia(x, model.centroids, labels))


def timed_on_gpu(x: Rows, cluster: Callable[[Any, int], tuple[Any, Any]]) -> Outcome:
    """`cluster(rows, iterations)` gives the centroids and the labels."""
    import torch

    rows = torch.from_numpy(x).cuda()
    for iterations in (1, ITERATIONS):  # the first compiles and loads the kernels
        start = time.perf_counter()
        centroids, labels = cluster(rows, iterations)
        torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    return Outcome(seconds, float((rows - centroids[labels]).square().sum(dtype=torch.float64)))


def pytorch(x: Rows, k: int, precision: str) -> Outcome:
    return timed_on_gpu(x, lambda rows, iterations: pytorch_lloyd(rows, k, iterations, precision))


def flash_kmeans(x: Rows, k: int, precision: str) -> Outcome:
    """Its labels are those of the last iteration, so it makes one pass fewer than the others."""
    import torch
    from flash_kmeans import batch_kmeans_Euclid

    def cluster(rows: Any, iterations: int) -> tuple[Any, Any]:
        low = rows.to(getattr(torch, precision))[None]
        labels, centroids, _ = batch_kmeans_Euclid(low, k, iterations, tol=0, init_centroids=low[:, :k].clone())
        return centroids[0], labels[0]

    return timed_on_gpu(x, cluster)


def per_iteration(run: Callable[[], Outcome]) -> Outcome:
    outcome = run()
    return Outcome(outcome.seconds / ITERATIONS, outcome.answer)


def on_cpu(bench: Bench) -> Iterator[Comparison]:
    cases: list[tuple[str, Callable[[], Rows], int]] = [
        ("Fashion-MNIST", fashion_mnist, 256),
        ("normal 200,000 x 128", partial(normal, (200_000, 128), np.float32), 1024),
        ("normal 2,000,000 x 8", partial(normal, (2_000_000, 8), np.float32), 64),
    ]
    for name, load, k in cases:
        if not bench.wants(name):
            continue
        x = load()
        save_inputs(bench, x, k)
        contenders: Contenders = {
            f"Quinkit, {CORES} threads": partial(quinkit, bench),
            f"Quinkit, {CORES} ranks": partial(quinkit, bench, CORES),
            "scikit-learn, Lloyd": partial(scikit_learn, x, k, "lloyd"),
            "scikit-learn, Elkan": partial(scikit_learn, x, k, "elkan"),
            "scikit-learn-intelex": partial(scikit_learn, x, k, "lloyd", "sklearnex"),
            "FAISS": partial(faiss_kmeans, x, k),
            "SuperKMeans (inexact)": partial(super_kmeans, x, k),
        }
        title = f"k-means, {name}, k = {k}"
        yield bench.compare(title, contenders, TOLERANCE, plain_work(x.size, k, ITERATIONS + 1, "float32"))
        script = ["kmeans_scikit_learn", k, ITERATIONS]
        yield bench.compare_processes(title, STAGE, "inertia", "scikit-learn", script, TOLERANCE)


def on_gpu(bench: Bench) -> Iterator[Comparison]:
    plain = [(1_000_000, 128, 1024, 1), (1_000_000, 768, 4096, 1), (20_000_000, 8, 64, 1)]
    for rows, columns, k, stretch in [*plain, *((1_000_000, 32, 1024, each) for each in (1, 30, 100, 10_000))]:
        name = f"k-means, normal {rows:,} x {columns}, k = {k}" + (f", one column times {stretch}" * (columns == 32))
        if not bench.wants(name):
            continue
        x = normal((rows, columns), np.float32)
        x[:, 0] *= stretch
        save_inputs(bench, x, k)
        runs: Contenders = {
            "Quinkit": partial(quinkit, bench, warm=True),
            "Quinkit, loading its kernels": partial(quinkit, bench),
            "PyTorch, float32": partial(pytorch, x, k, "float32"),
            "PyTorch, float16 (inexact)": partial(pytorch, x, k, "float16"),
        }
        if columns >= 64:
            runs["flash-kmeans, TF32 (inexact)"] = partial(flash_kmeans, x, k, "float32")
            runs["flash-kmeans, float16 (inexact)"] = partial(flash_kmeans, x, k, "float16")
        if columns == 32:  # the inexact ones are far off once a column is stretched
            runs = {who: run for who, run in runs.items() if "inexact" not in who}
        contenders: Contenders = {who: partial(per_iteration, run) for who, run in runs.items()}
        work = plain_work(x.size, k, (ITERATIONS + 1) / ITERATIONS, "float16" if columns >= 16 else "float32")
        tolerance = TOLERANCE if stretch == 1 else None
        yield bench.compare(f"{name}, an iteration", contenders, tolerance, work)
        yield bench.compare_processes(name, STAGE, "inertia", "PyTorch", ["kmeans_pytorch", k, ITERATIONS], tolerance)
