"""Bandits: selecting with per-action LinUCB, learning from labels, and the features of an event log.

Two cases need files that are not part of the project, and are skipped without them. SHUTTLE names Statlog shuttle as
CSV with a header and the class last; EVENT_LOG names an XES file, such as that of the BPI Challenge 2012.
"""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .formulas import numpy_best_scores, pytorch_best_scores
from .harness import Bench, Comparison, Contenders, Outcome
from .limits import CORES, Work

Floats = NDArray[np.float32]

TOLERANCE = 1e-6
MODEL = {"weights": "weights.npy", "a_inverse": "inverses.npy"}
SELECTING = {"task": "bandit", "contexts": "x.npy", "model": MODEL, "intercept": False}


def make_problem(bench: Bench, states: int, features: int, actions: int) -> tuple[Floats, Floats, Floats]:
    rng = np.random.default_rng(0)
    x, weights = rng.random((states, features), np.float32), rng.standard_normal((actions, features), np.float32)
    seen = rng.standard_normal((actions, 2 * features, features))
    inverses = np.linalg.inv(np.eye(features) + seen.transpose(0, 2, 1) @ seen).astype(np.float32)
    for name, array in {"x": x, "weights": weights, "inverses": inverses}.items():
        np.save(bench.folder / name, array)
    return x, weights, inverses


def plain_work(states: int, features: int, actions: int) -> Work:
    """A score takes a triangular factor times the row, the sum of its squares, the mean, and one more multiply-add."""
    multiply_adds = features * (features + 1) // 2 + 2 * features + 1
    return Work(4 * states * (features + 2), 2 * states * actions * multiply_adds, "float32")


def quinkit_select(bench: Bench, ranks: int = 1, warm: bool = False) -> Outcome:
    return Outcome(bench.quinkit(SELECTING, ranks, warm=warm).seconds, bench.result("scores").sum(dtype=np.float64))


def numpy_select(problem: tuple[Floats, ...]) -> Outcome:
    start = time.perf_counter()
    best = numpy_best_scores(*problem)
    return Outcome(time.perf_counter() - start, best.sum(dtype=np.float64))


def pytorch_select(problem: tuple[Floats, ...], device: str, is_compiled: bool) -> Outcome:
    import torch

    x, weights, inverses = (torch.from_numpy(array).to(device) for array in problem)
    for _ in range(2):  # the first compiles and loads the kernels
        start = time.perf_counter()
        best = pytorch_best_scores(x, weights, inverses, is_compiled)
        getattr(torch, device).synchronize()
    return Outcome(time.perf_counter() - start, float(best.sum(dtype=torch.float64)))


def selecting(bench: Bench, shapes: list[tuple[int, int, int]], device: str) -> Iterator[Comparison]:
    for states, features, actions in shapes:
        name = f"bandit, select, {states:,} states, {features} features, {actions} actions"
        if not bench.wants(name):
            continue
        problem = make_problem(bench, states, features, actions)
        contenders: Contenders = {"Quinkit": partial(quinkit_select, bench, warm=device == "cuda")}
        peer = "PyTorch" if device == "cuda" else "NumPy"
        if device == "cuda":
            contenders[peer] = partial(pytorch_select, problem, device, False)
        else:
            contenders[f"Quinkit, {CORES} ranks"] = partial(quinkit_select, bench, CORES)
            contenders[peer] = partial(numpy_select, problem)
        contenders["torch.compile"] = partial(pytorch_select, problem, device, True)
        yield bench.compare(name, contenders, TOLERANCE, plain_work(states, features, actions))
        yield bench.compare_processes(name, SELECTING, "scores", peer, [f"bandit_{peer.lower()}"], TOLERANCE)


def mabwiser(x: NDArray[np.float64], labels: NDArray[np.int64], batch: int) -> Outcome:
    from mabwiser.mab import MAB, LearningPolicy

    arms, x = np.unique(labels).tolist(), np.c_[x, np.ones(len(x))]
    start = time.perf_counter()
    bandit = MAB(arms, LearningPolicy.LinUCB(alpha=1, l2_lambda=1))
    bandit.fit([arms[0]], [0], 0 * x[:1])  # it must have been fitted, and a row of zeros teaches nothing
    right = 0
    for first in range(0, len(x), batch):
        rows = slice(first, first + batch)
        chosen = np.atleast_1d(bandit.predict(x[rows]))
        rewards = (chosen == labels[rows]).astype(int)
        bandit.partial_fit(chosen, rewards, x[rows])
        right += rewards.sum()
    return Outcome(time.perf_counter() - start, right / len(x))


def vowpal_wabbit(bench: Bench, x: NDArray[np.float64], labels: NDArray[np.int64], exploration: str) -> Outcome:
    """Its own loop in C++, over a cache of parsed rows. It learns after every row."""
    from vowpalwabbit import Workspace

    path = bench.folder / "rows.vw"
    if not path.exists():
        lines = (
            f"{label + 1} | " + " ".join(f"{j}:{value:.6g}" for j, value in enumerate(row))
            for label, row in zip(labels, x, strict=True)
        )
        path.write_text("\n".join(lines) + "\n")
        Workspace(f"-d {path} -c --cbify {labels.max() + 1} --quiet").finish()
    start = time.perf_counter()
    workspace = Workspace(f"-d {path} -c --cbify {labels.max() + 1} {exploration} --quiet")
    seconds, loss = time.perf_counter() - start, workspace.get_sum_loss()
    workspace.finish()
    return Outcome(seconds, 1 - loss / len(x))


def learning(bench: Bench, path: Path) -> Iterator[Comparison]:
    import pandas as pd

    table = pd.read_csv(path)
    x, labels = table.iloc[:, :-1].to_numpy(float), np.unique(table.iloc[:, -1], return_inverse=True)[1]
    x = (x - x.mean(0)) / x.std(0)

    def ours(batch: int) -> Outcome:
        sources = {
            "contexts": {"path": path, "drop": [-1], "scale": "standard"},
            "labels": {"path": path, "columns": [-1]},
        }
        run = bench.quinkit({"task": "bandit", **sources, "batch": batch})
        return Outcome(run.seconds, float(run.results["mean_reward"]))

    for batch in (1, 100):
        contenders: Contenders = {"Quinkit": partial(ours, batch), "MABWiser": partial(mabwiser, x, labels, batch)}
        for exploration in ("--epsilon 0.02", "--cover 3", "--cb_explore_adf --squarecb"):
            contenders[f"VW {exploration.split(' --')[-1].strip('-')}"] = partial(
                vowpal_wabbit, bench, x, labels, exploration
            )
        yield bench.compare(f"bandit, learn shuttle, batch {batch}", contenders, None)


def event_log(bench: Bench, path: Path) -> Comparison:
    """pm4py only reads it. The answer is the events of a case."""
    import pm4py

    def ours() -> Outcome:
        run = bench.quinkit({"task": "log_features", "logs": path, "lifecycle": "all"})
        return Outcome(run.seconds + run.seconds_read, bench.result("features")[0, 0])

    def peer(as_objects: bool) -> Outcome:
        start = time.perf_counter()
        log = pm4py.read_xes(str(path), return_legacy_log_object=as_objects, show_progress_bar=False)
        seconds = time.perf_counter() - start
        return Outcome(
            seconds, sum(map(len, log)) / len(log) if as_objects else len(log) / log["case:concept:name"].nunique()
        )

    return bench.compare(
        f"log features, {path.name}",
        {"Quinkit": ours, "pm4py": partial(peer, False), "pm4py, legacy objects": partial(peer, True)},
        1e-12,
    )


def on_cpu(bench: Bench) -> Iterator[Comparison]:
    yield from selecting(bench, [(2**22, 8, 40), (2**13, 128, 1000)], "cpu")
    if "SHUTTLE" in os.environ and bench.wants("learn shuttle"):
        yield from learning(bench, Path(os.environ["SHUTTLE"]).resolve())
    if "EVENT_LOG" in os.environ and bench.wants("log features"):
        yield event_log(bench, Path(os.environ["EVENT_LOG"]).resolve())


def on_gpu(bench: Bench) -> Iterator[Comparison]:
    yield from selecting(bench, [(2**24, 8, 40), (2**22, 32, 100), (2**18, 128, 1000)], "cuda")
