#!/usr/bin/env python3
"""Writes inputs/miners: generated event logs, and the scores that pm4py's miners really get on them.

Needs pandas and pm4py. A score is the F-score of a mined Petri net's token-replay fitness and precision.
"""

import random
from pathlib import Path
from typing import Any

import pandas as pd
import pm4py

FOLDER = Path(__file__).resolve().parent.parent / "inputs/miners"
LOGS = 120
NEW_LOGS = 4
STYLES: list[list[float]] = [[6, 2, 1.5, 0.7, 0], [5, 2, 1, 0, 0.5], [5, 0.5, 2, 1, 0.4], [4, 1, 0, 2, 0.3]]
"""The weights of sequences, choices, parallel branches and loops, and the share of activities that may be skipped."""
MINERS: dict[str, Any] = {
    "alpha": pm4py.discover_petri_net_alpha,
    "heuristics": pm4py.discover_petri_net_heuristics,
    "heuristics_strict": lambda log: pm4py.discover_petri_net_heuristics(log, dependency_threshold=0.9),
    "inductive": pm4py.discover_petri_net_inductive,
    "inductive_infrequent": lambda log: pm4py.discover_petri_net_inductive(log, noise_threshold=0.4),
}


def play(activities: list[str], shape: int, weights: list[float], rng: random.Random) -> list[str]:
    """One case of a process tree that `shape` seeds: sequences, choices, parallel branches and loops."""
    if len(activities) == 1:
        return [] if random.Random(shape).random() < weights[4] and rng.random() < 0.5 else activities
    tree = random.Random(shape)
    cut = tree.randrange(1, len(activities))
    shapes = tree.getrandbits(32), tree.getrandbits(32)
    first, second = play(activities[:cut], shapes[0], weights, rng), play(activities[cut:], shapes[1], weights, rng)
    operator = tree.choices(["sequence", "choice", "parallel", "loop"], weights[:4])[0]
    if operator == "choice":
        return rng.choice([first, second])
    if operator == "loop":
        return first + second + first if rng.random() < 0.3 else first
    branches = [iter(first)] * len(first) + [iter(second)] * len(second)
    if operator == "parallel":
        rng.shuffle(branches)
    return [next(branch) for branch in branches]


def make_log(seed: int) -> pd.DataFrame:
    rng = random.Random(seed)
    activities = list("abcdefghijkl"[: rng.randint(4, 12)])
    weights = rng.choice(STYLES)
    noise = rng.choice([0, 0, 0, 0.2, 0.6])
    events = []
    for case in range(rng.choice([15, 30, 60])):
        trace = ["start", *play(activities, seed, weights, rng), "end"]
        while rng.random() < noise:
            trace.insert(rng.randrange(1, len(trace)), rng.choice(activities))
        time = pd.Timestamp("2024-01-01") + pd.Timedelta(hours=6 * case)
        for activity in trace:
            time += pd.Timedelta(hours=rng.randint(1, 9))
            events.append((str(case), activity, time))
    return pd.DataFrame(events, columns=["case:concept:name", "concept:name", "time:timestamp"])


def f_score(log: pd.DataFrame, net: Any) -> float:
    fitness = pm4py.fitness_token_based_replay(log, *net)["log_fitness"]
    precision = pm4py.precision_token_based_replay(log, *net)
    return float(2 * fitness * precision / (fitness + precision))


def save(log: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    log.to_csv(path, index=False, compression={"method": "gzip", "mtime": 0})


def main() -> None:
    scores = []
    for seed in range(LOGS):
        log = make_log(seed)
        save(log, FOLDER / f"logs/log{seed}.csv.gz")
        scores += [(f"log{seed}", name, round(f_score(log, mine(log)), 4)) for name, mine in MINERS.items()]
    pd.DataFrame(scores, columns=["log", "miner", "f_score"]).to_csv(FOLDER / "scores.csv", index=False)
    for seed in range(LOGS, LOGS + NEW_LOGS):
        save(make_log(seed), FOLDER / f"new/log{seed}.csv.gz")


if __name__ == "__main__":
    main()
