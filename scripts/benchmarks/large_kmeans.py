"""k-means of rows that are streamed or sparse, as whole processes. The answer is the inertia.

The rows are generated, unless KMEANS_DATA names a folder that has them: embeddings.npy, and tfidf.npz from SciPy.
The file beyond memory takes 30 GB of the temporary folder.
"""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import formulas, kmeans
from .harness import Bench, Comparison, Contenders, Outcome, normal
from .limits import CORES

COLUMNS = 384


def given(name: str) -> Path | None:
    return Path(os.environ["KMEANS_DATA"]).resolve() / name if "KMEANS_DATA" in os.environ else None


def embeddings(bench: Bench, rows: int, dtype: Any) -> Path:
    """Of length 1, around topics of uneven size. Beyond a million, each million has its columns turned by one more."""
    if source := given("embeddings.npy"):
        x = np.load(source, mmap_mode="r")[:1_000_000]
    else:
        x = normal((1_000_000, COLUMNS), np.float32)
        x += (
            1.25
            * normal((20_000, COLUMNS), np.float32)[(np.random.default_rng(0).random(len(x)) ** 2 * 20_000).astype(int)]
        )
        x *= np.arange(1, COLUMNS + 1, dtype=np.float32) ** -0.5
        x /= np.linalg.norm(x, axis=1, keepdims=True)
    x = x.astype(dtype, copy=False)
    path = bench.folder / "embeddings.npy"
    with path.open("wb") as file:
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": (rows, COLUMNS)}
        npy: Any = np.lib.format  # some versions of NumPy give it no types
        npy.write_array_header_1_0(file, header)
        for first in range(0, rows, 50_000):
            np.roll(x[first % len(x) :][: min(50_000, rows - first)], first // len(x), axis=1).tofile(file)
    return path


def quinkit(bench: Bench, stage: dict[str, Any], ranks: int = 1, **limits: str) -> Outcome:
    seconds = bench.run_config({"stages": {"s": {"task": "kmeans", "tolerance": 0, **stage}}, **limits}, ranks)
    notes = f"{bench.result('iterations')} iterations, peak {bench.peak_bytes() / 1e6:.0f} MB"
    return Outcome(seconds, float(bench.result("inertia")), notes=notes)


def streamed(bench: Bench, rows: int, dtype: Any, k: int, key: str, limit: str) -> Iterator[Comparison]:
    name = f"k-means, streamed, {rows:,} x {COLUMNS} in {np.dtype(dtype)}, k = {k}, {key}: {limit}"
    if bench.wants(name):
        stage = {"data": embeddings(bench, rows, dtype), "k": k, "max_iterations": 10}
        contenders: Contenders = {
            "Quinkit": lambda: quinkit(bench, stage, 1, **{key: limit}),
            "without the limit": partial(quinkit, bench, stage),
        }
        yield bench.compare(name, contenders, 0)


def beyond_memory(bench: Bench) -> Comparison:
    """The floor is to read the file as often as Quinkit does, or to compute as on a part that fits."""
    rows, iterations = 19_500_000, 2
    passes = iterations + 4  # to check, for the ranges, the means, and the first labels
    stage = {"k": 256, "init": "random", "max_iterations": iterations}
    part = bench.quinkit({"task": "kmeans", "data": embeddings(bench, 1_000_000, np.float32), **stage}).seconds
    path = embeddings(bench, rows, np.float32)

    def read_once() -> Outcome:
        def read(share: int) -> None:
            buffer = bytearray(1 << 20)
            with path.open("rb", buffering=0) as file:
                for first in range(share << 20, path.stat().st_size, CORES << 20):
                    os.preadv(file.fileno(), [buffer], first)

        start = time.perf_counter()
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(read, range(CORES)))
        return Outcome(passes * (time.perf_counter() - start), 0)

    contenders: Contenders = {
        "Quinkit, with memory: 4GB": partial(quinkit, bench, {"data": path, **stage}, memory="4GB"),
        f"the disk: one reading, times {passes}": read_once,
        "the kernel: a part, scaled up": lambda: Outcome(part * rows / 1e6, 0),
    }
    return replace(bench, repeats=1).compare("k-means, beyond memory, 30 GB, k = 256", contenders, None)


def tfidf(bench: Bench, times: int) -> tuple[Path, Any]:
    """200,000 documents from 20,000 words, each of one of 50 topics, which favour different words."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    if source := given("tfidf.npz"):
        x = sparse.load_npz(source)
    else:
        rng, rows, words, length = np.random.default_rng(0), 200_000, 20_000, 52
        ranks = (words ** rng.random((rows, length))).astype(int) - 1
        shifts = rng.integers(50, size=(rows, 1)) * 397 * (rng.random(ranks.shape) < 0.3)
        starts = np.arange(rows + 1) * length
        counts = sparse.csr_matrix((np.ones(ranks.size), ((ranks + shifts) % words).ravel(), starts))
        counts.sum_duplicates()
        x = TfidfTransformer().fit_transform(counts)
    x = sparse.vstack([x] * times, "csr").astype(np.float32 if times > 1 else np.float64)
    sparse.save_npz(path := bench.folder / "tfidf.npz", x, compressed=False)
    return path, x


def start_for(bench: Bench, x: Any) -> Any:
    """Between a row and the mean, so that no cluster starts empty and no distances tie."""
    start = np.asarray((x[:200].toarray() + x.mean(0)) / 2, x.dtype)
    np.save(bench.folder / "start.npy", start)
    return start


def scikit_learn(path: Path, init: Any) -> Outcome:
    from scipy.sparse import load_npz
    from sklearn.cluster import KMeans

    start = time.perf_counter()
    model = KMeans(200, init=init, n_init=1, max_iter=kmeans.ITERATIONS, tol=0, random_state=0).fit(load_npz(path))
    return Outcome(time.perf_counter() - start, model.inertia_, notes=f"{model.n_iter_} iterations")


def pytorch(x: Any, init: Any) -> Outcome:
    import torch

    rows = formulas.sparse_on_gpu(x)
    for iterations in (1, kmeans.ITERATIONS):  # the first loads the kernels
        centroids = torch.from_numpy(init).cuda()
        torch.cuda.synchronize()
        start = time.perf_counter()
        inertia = formulas.pytorch_sparse_lloyd(rows, centroids, iterations)[2]
    return Outcome(time.perf_counter() - start, inertia)


def on_cpu(bench: Bench) -> Iterator[Comparison]:
    yield from streamed(bench, 1_000_000, np.float32, 1024, "memory", "400MB")
    name = "k-means, TF-IDF of 200,000 x 20,000, k = 200"
    if bench.wants(name):
        path, x = tfidf(bench, 1)
        stage = {"data": path, "k": 200, "max_iterations": kmeans.ITERATIONS}
        starts = {
            "one start": ({"path": "start.npy"}, start_for(bench, x), 1e-6),
            "their own": ("auto", "k-means++", 1e-2),
        }
        for how, (ours, theirs, tolerance) in starts.items():
            contenders: Contenders = {
                "Quinkit": partial(quinkit, bench, {**stage, "init": ours}),
                f"Quinkit, {CORES} ranks": partial(quinkit, bench, {**stage, "init": ours}, CORES),
                "scikit-learn": partial(scikit_learn, path, theirs),
            }
            yield bench.compare(f"{name}, {x.nnz:,} entries, from {how}", contenders, tolerance)
    if bench.wants("k-means, beyond memory"):
        yield beyond_memory(bench)


def on_gpu(bench: Bench) -> Iterator[Comparison]:
    yield from streamed(bench, 20_000_000, np.float16, 16384, "gpu_memory", "8GB")
    name = "k-means, TF-IDF of 2,000,000 x 20,000, k = 200, on the GPU alone"
    if bench.wants(name):
        path, x = tfidf(bench, 10)
        start = start_for(bench, x)

        def ours() -> Outcome:
            run = bench.quinkit({**kmeans.STAGE, "data": path}, warm=True)
            return Outcome(run.seconds, float(run.results["inertia"]))

        yield bench.compare(name, {"Quinkit": ours, "PyTorch": partial(pytorch, x, start)}, kmeans.TOLERANCE)
        script: list[object] = ["sparse_kmeans_pytorch", kmeans.ITERATIONS]
        yield bench.compare_processes(
            name, {**kmeans.STAGE, "data": path}, "inertia", "PyTorch", script, kmeans.TOLERANCE
        )
