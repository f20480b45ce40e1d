"""Choosing by a forest of 100 trees, against scikit-learn's. The answer is the share of the gap that the choices close.

ASLIB names a folder of ASlib scenarios; without it that case is skipped. On the generated rows scikit-learn grows a
few trees, with leaves of 5 rows so that all would fit in memory, and its time is scaled up to 100. Its
choices are those of the few.
"""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .harness import Bench, Comparison, Contenders, Outcome, normal
from .limits import CORES

FEATURES, ACTIONS, TREES = 32, 10, 100
PEERS_TREES = 2 * CORES
FITTING = {"task": "bandit", "contexts": "x.npy", "rewards": "r.npy", "feedback": "full", "policy": "forest"}
SELECTING = {"task": "bandit", "contexts": "new.npy", "model": {"path": "model.h5", "stage": "s"}}


def gap_closed(rewards: Any, choices: Any) -> float:
    single = rewards.mean(0).max()
    return float((rewards[np.arange(len(rewards)), choices].mean() - single) / (rewards.max(1).mean() - single))


def read_arff(path: Path) -> Any:
    import pandas as pd

    lines = path.read_text().splitlines()
    names = [line.split()[1].strip("'") for line in lines if line.lower().startswith("@attribute")]
    head = [line.lower().strip() for line in lines].index("@data") + 1
    return pd.read_csv(path, skiprows=head, names=names, na_values="?", index_col=0, comment="%", quotechar="'")


def on_scenario(folder: Path) -> Outcome:
    """From the files, for scenarios of run times without repetitions."""
    import yaml
    from sklearn.ensemble import RandomForestRegressor

    start = time.perf_counter()
    description = yaml.safe_load((folder / "description.txt").read_text())
    x, runs = read_arff(folder / "feature_values.arff").iloc[:, 1:], read_arff(folder / "algorithm_runs.arff")
    times = runs[description["performance_measures"][0]]
    runs["reward"] = -times.where(runs.runstatus == "ok", 10 * description["algorithm_cutoff_time"])
    rewards = runs.pivot_table("reward", "instance_id", "algorithm").loc[x.index].to_numpy()
    folds = read_arff(folder / "cv.arff").query("repetition == 1").fold.loc[x.index].to_numpy()
    x, choices = x.fillna(x.mean()).fillna(0).to_numpy().clip(-1e30, 1e30), np.zeros(len(x), int)
    for fold in np.unique(folds):
        forest = RandomForestRegressor(max_features="sqrt", random_state=0, n_jobs=CORES)
        choices[folds == fold] = (
            forest.fit(x[folds != fold], rewards[folds != fold]).predict(x[folds == fold]).argmax(1)
        )
    return Outcome(time.perf_counter() - start, gap_closed(rewards, choices))


def scenarios(bench: Bench) -> Iterator[Comparison]:
    def ours(folder: Path) -> Outcome:
        run = bench.quinkit({"task": "bandit", "scenario": folder, "policy": "forest"})
        return Outcome(run.seconds_of_process, run.results["gap_closed"])

    for folder in sorted(Path(os.environ["ASLIB"]).resolve().iterdir()) if "ASLIB" in os.environ else []:
        if bench.wants(name := f"forest, ten folds of {folder.name}, from file to result"):
            yield bench.compare(
                name, {"Quinkit": partial(ours, folder), "scikit-learn": partial(on_scenario, folder)}, None
            )


def true_rewards(x: Any) -> Any:
    """Waves and products in a quarter of the features."""
    weights = np.random.default_rng(1).normal(size=(8, ACTIONS)).astype(np.float32) / 3
    return np.sin(x[:, :8] @ weights) + x[:, :1] * x[:, 1:2] * weights[0]


def fit(bench: Bench) -> Outcome:
    run = bench.quinkit(FITTING)
    (bench.folder / "model.h5").write_bytes((bench.folder / "run.h5").read_bytes())
    return Outcome(run.seconds_of_process, run.results["gap_closed"], notes="with choosing for each row on the way")


def save_rows(bench: Bench) -> tuple[Any, Any, Any]:
    x, new = np.split(normal((11_000_000, FEATURES), np.float32), [1_000_000])
    rewards = true_rewards(x) + np.random.default_rng(2).normal(0, 0.3, (len(x), ACTIONS)).astype(np.float32)
    for name, values in {"x": x, "r": rewards, "new": new}.items():
        np.save(bench.folder / f"{name}.npy", values)
    return x, rewards, new


def select(bench: Bench, new: Any, on_gpu: bool = False) -> Outcome:
    run = bench.quinkit(SELECTING, warm=on_gpu)
    answer = gap_closed(true_rewards(new[:100_000]), bench.result("actions")[:100_000])
    notes = f"computing {len(new) / run.seconds / 1e6:.1f} million rows a second"
    return Outcome(run.seconds if on_gpu else run.seconds_of_process, answer, notes=notes)


def on_cpu(bench: Bench) -> Iterator[Comparison]:
    from sklearn.ensemble import RandomForestRegressor

    yield from scenarios(bench)
    if not bench.wants(name := f"forest, {FEATURES} features and {ACTIONS} actions"):
        return
    x, rewards, new = save_rows(bench)
    forest = RandomForestRegressor(PEERS_TREES, max_features="sqrt", min_samples_leaf=5, random_state=0, n_jobs=CORES)

    def peer_fits() -> Outcome:
        start = time.perf_counter()
        forest.fit(x, rewards)
        return Outcome((time.perf_counter() - start) * TREES / PEERS_TREES, np.nan, notes=f"from {PEERS_TREES} trees")

    def peer_selects() -> Outcome:
        start = time.perf_counter()
        choices = np.concatenate([forest.predict(block).argmax(1) for block in np.split(new, 10)])
        seconds = (time.perf_counter() - start) * TREES / PEERS_TREES
        return Outcome(
            seconds, gap_closed(true_rewards(new[:100_000]), choices[:100_000]), notes=f"from {PEERS_TREES} trees"
        )

    yield bench.compare(
        f"{name}, fitting 1,000,000 rows", {"Quinkit": partial(fit, bench), "scikit-learn": peer_fits}, None
    )
    contenders: Contenders = {"Quinkit": partial(select, bench, new), "scikit-learn": peer_selects}
    yield bench.compare(f"{name}, selecting for 10,000,000", contenders, None)


def on_gpu(bench: Bench) -> Iterator[Comparison]:
    if bench.wants(name := f"forest, {FEATURES} features and {ACTIONS} actions"):
        new = save_rows(bench)[2]
        yield bench.compare(f"{name}, fitting 1,000,000 rows", {"Quinkit": partial(fit, bench)}, None)
        contenders: Contenders = {
            "Quinkit": partial(select, bench, new, True),
            "Quinkit, from file to result": partial(select, bench, new),
        }
        yield bench.compare(f"{name}, selecting for 10,000,000", contenders, None)
