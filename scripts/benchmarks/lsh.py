"""LSH: the ten nearest of every row, near-duplicates, and cosine queries. The answer is the recall.

PLANTED_SETS may name a libsvm file to use for the 100,000 sets. FLASH may name a program that is called as
`FLASH FILE ROWS TABLES OUT`, uses 4 hashes and reservoirs of 64, writes 11 neighbours of every row to OUT as uint32,
and prints its seconds of reading and of searching last.
"""

import gzip
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .harness import Bench, Comparison, Contenders, Outcome
from .limits import CORES, Work

Neighbours = NDArray[np.int64]

K = 10
FEATURES = 300
THRESHOLD = 0.7
GRAPHS: dict[str, dict[str, Any]] = {
    "32 tables": {"tables": 32, "hashes": 4, "reservoir": 64, "rerank": 0},
    "128 tables": {"tables": 128, "hashes": 4, "reservoir": 64, "rerank": 0},
    "recall: 0.95": {"recall": 0.95},
}
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def planted_lines(parents: NDArray[np.float64], seed: int) -> str:
    """A set for each parent, which keeps 60% to 95% of its features. They follow a power law over 2^24 columns."""
    rng = np.random.default_rng(seed)
    inherits = rng.random(parents.shape) < rng.uniform(0.6, 0.95, (len(parents), 1))
    sets = np.exp2(24 * np.sqrt(np.where(inherits, parents, rng.random(parents.shape)))).astype(int).tolist()
    return "".join("0 " + ":1 ".join(map(str, sorted(set(features)))) + ":1\n" for features in sets)


def planted_sets(bench: Bench, rows: int) -> Path:
    """In families of 20."""
    rng = np.random.default_rng(0)
    parents = rng.random((rows // 20, FEATURES))
    blocks = [parents[families] for families in np.array_split(rng.permutation(rows) % len(parents), rows // 5000)]
    path = bench.folder / "planted.svm"
    with path.open("w") as file, ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        file.writelines(pool.map(planted_lines, blocks, range(1, len(blocks) + 1)))
    return path


def plain_work(rows: int, keys: dict[str, Any]) -> Work | None:
    """Each feature is read once, and for each row and table a cache line is written and read."""
    return Work(rows * (4 * FEATURES + 128 * keys["tables"])) if "tables" in keys else None


class Truth:
    """The similarities of some rows to all, with each row's own set to 0."""

    def __init__(self, rows: NDArray[np.int64], similarity: NDArray[np.float32]) -> None:
        self.rows, self.similarity = rows, similarity
        self.least = np.partition(similarity, -K)[:, -K, None] - 1e-6

    def recall(self, neighbours: Neighbours) -> float:
        found = np.sort(neighbours[self.rows])
        is_new = (found >= 0) & (np.diff(found, prepend=-1) > 0)
        hits = is_new & (np.take_along_axis(self.similarity, found, 1) >= self.least)
        return float(np.minimum(hits.sum(1), K).mean() / K)


def jaccard_truth(sets: Any) -> Truth:
    rows = np.random.default_rng(1).choice(sets.shape[0], 1000, replace=False)
    shared, sizes = (sets[rows] @ sets.T).astype(np.float32).toarray(), np.diff(sets.indptr).astype(np.float32)
    shared[np.arange(len(rows)), rows] = 0
    return Truth(rows, shared / (sizes[rows, None] + sizes - shared))


def quinkit(bench: Bench, truth: Truth, stage: dict[str, Any], ranks: int = 1) -> Outcome:
    run = bench.quinkit({"task": "lsh", **stage}, ranks)
    notes = f"the whole process {run.seconds_of_process:.2f} s"
    return Outcome(run.seconds, truth.recall(bench.result("neighbors")), notes=notes)


def flash(bench: Bench, path: Path, rows: int, tables: int) -> tuple[float, float, Neighbours]:
    out = bench.folder / "flash.bin"
    printed = subprocess.check_output([os.environ["FLASH"], path, str(rows), str(tables), out], text=True)
    reading, searching = map(float, printed.split()[-2:])
    return reading, searching, np.minimum(np.fromfile(out, np.uint32).reshape(rows, -1), rows - 1).astype(np.int64)


def reading(bench: Bench, path: Path, rows: int) -> Comparison:
    from sklearn.datasets import load_svmlight_file

    def ours(ranks: int) -> Outcome:
        run = bench.quinkit({"task": "lsh", "data": path, "tables": 1, "rerank": 0}, ranks)
        return Outcome(run.seconds_read, len(bench.result("neighbors")))

    def scikit_learn() -> Outcome:
        start = time.perf_counter()
        sets = load_svmlight_file(str(path))[0]
        return Outcome(time.perf_counter() - start, sets.shape[0])

    contenders: Contenders = {"Quinkit": partial(ours, 1), f"Quinkit, {CORES} ranks": partial(ours, CORES)}
    contenders["scikit-learn"] = scikit_learn
    if "FLASH" in os.environ:
        contenders["FLASH"] = lambda: Outcome(flash(bench, path, rows, 1)[0], rows)
    return bench.compare("LSH, reading", contenders, 0)


def graphs(bench: Bench, path: Path, sets: Any) -> Iterator[Comparison]:
    truth = jaccard_truth(sets)

    def peer(tables: int) -> Outcome:
        _, seconds, neighbours = flash(bench, path, sets.shape[0], tables)
        return Outcome(seconds, truth.recall(neighbours))

    for name, keys in GRAPHS.items():
        ours = partial(quinkit, bench, truth, {"data": path, **keys})
        contenders: Contenders = {"Quinkit": ours, f"Quinkit, {CORES} ranks": partial(ours, CORES)}
        if "FLASH" in os.environ:
            tables = int(keys.get("tables", 32))
            contenders[f"FLASH, {tables} tables"] = partial(peer, tables)
        yield bench.compare(f"LSH, graph, {name}", contenders, None, plain_work(sets.shape[0], keys))

    def our_process() -> Outcome:
        run = bench.quinkit({"task": "lsh", "data": path, **GRAPHS["32 tables"]})
        return Outcome(run.seconds_of_process, truth.recall(bench.result("neighbors")))

    def peer_process() -> Outcome:
        start = time.perf_counter()
        neighbours = flash(bench, path, sets.shape[0], 32)[2]
        return Outcome(time.perf_counter() - start, truth.recall(neighbours))

    processes: Contenders = {"Quinkit": our_process} | ({"FLASH": peer_process} if "FLASH" in os.environ else {})
    yield bench.compare("LSH, graph, 32 tables, from file to result", processes, None)


def duplicates(bench: Bench, path: Path, sets: Any) -> Comparison:
    """The peers get their tokens ready-made, and their candidates are verified off the clock."""
    import datasketch
    import rensa

    bench.quinkit({"task": "lsh", "data": path, "threshold": THRESHOLD, "recall": 1})
    true_pairs = set(map(tuple, bench.result("pairs").tolist()))
    tokens = [list(map(str, row.tolist())) for row in np.split(sets.indices, sets.indptr[1:-1])]

    def ours() -> Outcome:
        seconds = bench.quinkit({"task": "lsh", "data": path, "threshold": THRESHOLD}).seconds
        return Outcome(seconds, len(bench.result("pairs")) / len(true_pairs))

    def outcome(start: float, candidates: list[list[int]]) -> Outcome:
        seconds = time.perf_counter() - start
        return Outcome(seconds, sum(other in candidates[row] for row, other in true_pairs) / len(true_pairs))

    def with_datasketch() -> Outcome:
        encoded = [[token.encode() for token in row] for row in tokens]
        start = time.perf_counter()
        index, sketches = (
            datasketch.MinHashLSH(num_perm=130, params=(26, 5)),
            datasketch.MinHash.bulk(encoded, num_perm=130),
        )
        for row, sketch in enumerate(sketches):
            index.insert(row, sketch)
        return outcome(start, [index.query(sketch) for sketch in sketches])

    def with_rensa() -> Outcome:
        start = time.perf_counter()
        index, sketches = rensa.RMinHashLSH(THRESHOLD, 130, 26), rensa.RMinHash.from_token_sets(tokens, 130, 1)
        index.insert_many(sketches)
        return outcome(start, index.query_all(sketches))

    contenders: Contenders = {"Quinkit": ours, "rensa": with_rensa, "datasketch": with_datasketch}
    return bench.compare(f"LSH, duplicates at {THRESHOLD}", contenders, None)


def cosine(bench: Bench) -> Comparison:
    """Building, and 10,000 queries at the first width at which a peer reaches Quinkit's recall."""
    import faiss
    import hnswlib

    paths = [FASHION_MNIST / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k")]
    x, queries = (
        np.frombuffer(gzip.decompress(p.read_bytes()), np.uint8, offset=16).reshape(-1, 784).astype(np.float32)
        for p in paths
    )
    faiss.normalize_L2(x)
    faiss.normalize_L2(queries)
    rows = np.arange(0, len(queries), 5)
    truth = Truth(rows, queries[rows] @ x.T)
    stage = {"data": paths[0], "queries": paths[1], "metric": "cosine"}
    goal = quinkit(bench, truth, stage).answer

    def whole_process() -> Outcome:
        run = bench.quinkit({"task": "lsh", **stage})
        return Outcome(run.seconds_of_process, truth.recall(bench.result("neighbors")))

    def widened(start: float, search: Callable[[int], Neighbours], widths: list[int]) -> Outcome:
        building = time.perf_counter() - start
        for width in widths:
            start = time.perf_counter()
            neighbours = search(width)
            outcome = Outcome(building + time.perf_counter() - start, truth.recall(neighbours))
            if outcome.answer >= goal:
                break
        return outcome

    def with_faiss(factory: str) -> Outcome:
        start = time.perf_counter()
        index: Any = faiss.index_factory(784, factory, faiss.METRIC_INNER_PRODUCT)
        if factory != "Flat":
            index.cp.niter, index.cp.max_points_per_centroid = 5, 40  # a short training is the quickest in all
        index.train(x)
        index.add(x)

        def search(width: int) -> Neighbours:
            if factory != "Flat":
                index.nprobe = width
            return np.asarray(index.search(queries, K)[1])

        return widened(start, search, [1, 2, 3, 4, 6, 8])

    def with_hnswlib() -> Outcome:
        start = time.perf_counter()
        index = hnswlib.Index("ip", 784)
        index.init_index(len(x), M=12, ef_construction=24)
        index.add_items(x)

        def search(width: int) -> Neighbours:
            index.set_ef(width)
            return np.asarray(index.knn_query(queries, K)[0], np.int64)

        return widened(start, search, [10, 14, 20, 28, 40, 56, 80])

    contenders: Contenders = {
        "Quinkit": partial(quinkit, bench, truth, stage),
        "Quinkit, from file to result": whole_process,
        "Quinkit, exact": partial(quinkit, bench, truth, {**stage, "recall": 1}),
        "FAISS, IVF256": partial(with_faiss, "IVF256,Flat"),
        "FAISS, exact": partial(with_faiss, "Flat"),
        "hnswlib": with_hnswlib,
    }
    return bench.compare("LSH, cosine, Fashion-MNIST", contenders, None)


def large_graphs(bench: Bench) -> Iterator[Comparison]:
    """Without peers. The answer is the sum of the neighbours, which any build must give."""
    if not bench.wants("LSH, graph of a million rows"):
        return
    path = planted_sets(bench, 1_000_000)
    processes = []

    def run(keys: dict[str, Any]) -> Outcome:
        done, answer = bench.quinkit({"task": "lsh", "data": path, **keys}), bench.result("neighbors").sum()
        processes.append(Outcome(done.seconds_of_process, answer))
        return Outcome(done.seconds, answer)

    for name in ("32 tables", "recall: 0.95"):
        contenders: Contenders = {"Quinkit": partial(run, GRAPHS[name]), "Quinkit, from file to result": processes.pop}
        yield bench.compare(f"LSH, graph of a million rows, {name}", contenders, None, plain_work(10**6, GRAPHS[name]))


def on_cpu(bench: Bench) -> Iterator[Comparison]:
    from sklearn.datasets import load_svmlight_file

    if any(map(bench.wants, ("reading", "graph", "duplicates"))):
        given = os.environ.get("PLANTED_SETS")
        path = Path(given).resolve() if given else planted_sets(bench, 100_000)
        sets = load_svmlight_file(str(path))[0]
        if bench.wants("reading"):
            yield reading(bench, path, sets.shape[0])
        if bench.wants("graph"):
            yield from graphs(bench, path, sets)
        if bench.wants("duplicates"):
            yield duplicates(bench, path, sets)
    if bench.wants("cosine"):
        yield cosine(bench)
    yield from large_graphs(bench)


on_gpu = large_graphs
