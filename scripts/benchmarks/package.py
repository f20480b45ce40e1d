"""The Python package beside the program's `seconds_compute`, and its calls on 100 rows. It must be installed."""

import importlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from .harness import Bench, Comparison, Outcome, normal
from .large_kmeans import embeddings


def timed(call: Callable[[], Any], times: int = 1) -> Outcome:
    """The answer is the sum of what it gives."""
    seconds = []
    for _ in range(times):
        start = time.perf_counter()
        answer = call()
        seconds.append(time.perf_counter() - start)
    return Outcome(float(np.median(seconds)), float(np.sum(answer, dtype=float)))


def small_calls(bench: Bench, quinkit: Any) -> Comparison:
    x, rewards = normal((100, 10), np.float64), normal((100, 3), np.float64)
    texts = [" ".join(f"{value:.1f}" for value in row) for row in x]
    clusters, forest = quinkit.KMeans().fit(x), quinkit.ForestSelector().fit(x, rewards)
    linear = quinkit.LinUCB(3)
    calls: dict[str, Callable[[], Any]] = {
        "KMeans.fit": lambda: quinkit.KMeans().fit(x).inertia_,
        "KMeans.predict": partial(clusters.predict, x),
        "KNeighborsTransformer": lambda: quinkit.KNeighborsTransformer().fit_transform(x).nnz,
        "find_duplicates": lambda: quinkit.find_duplicates(texts).keep,
        "LinUCB.partial_fit": lambda: linear.partial_fit(x, np.arange(100) % 3, rewards[:, 0]).coef_,
        "LinUCB.predict": partial(linear.predict, x),
        "ForestSelector.fit": lambda: forest.fit(x, rewards).feature_importances_,
        "ForestSelector.predict": partial(forest.predict, x),
        "slogdet": partial(quinkit.slogdet, normal((100, 100), np.float64)),
    }
    return bench.compare("package, 100 rows", {name: partial(timed, call, 101) for name, call in calls.items()}, None)


def large_calls(bench: Bench, quinkit: Any) -> Iterator[Comparison]:
    def beside(name: str, stage: dict[str, Any], result: str, call: Callable[[], Any]) -> Comparison:
        def program() -> Outcome:
            return Outcome(bench.quinkit(stage).seconds, float(np.sum(bench.result(result), dtype=float)))

        return bench.compare(f"package, {name}", {"the program": program, "Python": partial(timed, call)}, 1e-9)

    path = embeddings(bench, 100_000, np.float32)
    x = np.load(path)
    stage = {"task": "kmeans", "data": path, "k": 256, "max_iterations": 20}
    yield beside("k-means of 100,000 x 384", stage, "inertia", lambda: quinkit.KMeans(256, max_iter=20).fit(x).inertia_)
    stage = {"task": "lsh", "data": path, "metric": "euclidean", "neighbors": 10, "recall": 0.95}
    yield beside("their graph", stage, "scores", lambda: quinkit.KNeighborsTransformer(10).fit_transform(x).data)
    for name, a in (
        ("one of 4096", normal((4096, 4096), np.float64)),
        ("30,000 of 32", normal((30_000, 32, 32), float)),
    ):
        np.save(path, a)
        stage = {"task": "determinant", "matrix": path}
        yield beside(f"determinants, {name}", stage, "logabsdet", partial(lambda a: quinkit.slogdet(a).logabsdet, a))
    x, rewards = normal((50_000, 32), np.float32), normal((50_000, 10), np.float64)
    np.save(path, x)
    np.save(bench.folder / "rewards.npy", rewards := rewards + x[:, :10])
    stage = {"task": "bandit", "contexts": path, "rewards": "rewards.npy", "policy": "forest", "feedback": "full"}
    stage["batch"] = len(x)  # else the program also grows forests along the way, to judge them
    yield beside(
        "a forest of 50,000 x 32",
        stage,
        "importances",
        lambda: quinkit.ForestSelector().fit(x, rewards).feature_importances_,
    )


def on_cpu(bench: Bench) -> Iterator[Comparison]:
    quinkit = importlib.import_module("quinkit")
    if bench.wants("package, small calls"):
        yield small_calls(bench, quinkit)
    if bench.wants("package, large calls"):
        yield from large_calls(bench, quinkit)


on_gpu = on_cpu
