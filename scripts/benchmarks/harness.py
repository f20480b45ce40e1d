"""Runs Quinkit, takes turns with its peers and reports."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .limits import CORES, Work


def launcher(ranks: int) -> list[str]:
    return ["mpirun", "--allow-run-as-root", "--bind-to", "none", "-np", str(ranks)] if ranks > 1 else []


def normal(shape: tuple[int, ...], dtype: Any) -> Any:
    values = np.empty(shape, dtype)

    def fill(seed: int, part: Any) -> None:
        np.random.default_rng(seed).standard_normal(dtype=dtype, out=part)

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(fill, range(64), np.array_split(values, 64)))
    return values


@dataclass(frozen=True)
class Outcome:
    seconds: float
    answer: float
    """One figure that stands for the result, such as the inertia."""
    tolerance: float | None = None
    """Replaces the comparison's, for a peer that cannot be made to do quite the same."""
    notes: str = ""


Contenders = dict[str, Callable[[], Outcome]]


@dataclass(frozen=True)
class Run:
    seconds: float
    results: dict[str, Any]
    seconds_read: float
    seconds_of_process: float


@dataclass(frozen=True)
class Comparison:
    """The first contender is Quinkit, which the others are measured against."""

    name: str
    outcomes: dict[str, Outcome]
    tolerance: float | None
    """None if the answers are figures to show, such as recalls, and need not agree."""
    work: Work | None

    @property
    def ours(self) -> Outcome:
        return next(iter(self.outcomes.values()))

    def difference(self, outcome: Outcome) -> float:
        return abs(outcome.answer - self.ours.answer) / max(abs(self.ours.answer), 1e-300)

    def accepts(self, outcome: Outcome) -> bool:
        return self.tolerance is None or self.difference(outcome) <= (outcome.tolerance or self.tolerance)

    def agrees(self) -> bool:
        return all(map(self.accepts, self.outcomes.values()))

    def verdict(self, outcome: Outcome) -> str:
        if self.tolerance is None:
            return f"{outcome.answer:.15g} (agreement is not checked)"
        return f"{'agrees' if self.accepts(outcome) else 'DISAGREES'} ({self.difference(outcome):.1e})"

    def report(self, device: str) -> str:
        lines = [f"{self.name}: {self.work.share(device, self.ours.seconds)}" if self.work else self.name]
        for name, outcome in self.outcomes.items():
            times = f"{1000 * outcome.seconds:11.3f} ms{outcome.seconds / self.ours.seconds:8.2f}x"
            lines.append(f"  {name:<34}{times}   {self.verdict(outcome)}   {outcome.notes}".rstrip())
        return "\n".join(lines)


@dataclass(frozen=True)
class Bench:
    program: Path
    folder: Path
    repeats: int
    only: str

    def wants(self, name: str) -> bool:
        return self.only.lower() in name.lower()

    def run_config(self, config: dict[str, Any], ranks: int = 1, threads: int | None = None) -> float:
        """Afresh, by default on all cores. Gives the seconds of the whole process."""
        (self.folder / "run.yaml").write_text(json.dumps({"output": "run.h5", **config}, default=str))
        start = time.perf_counter()
        done = subprocess.run(
            [*launcher(ranks), self.program, "run", self.folder / "run.yaml", "--fresh"],
            capture_output=True,
            text=True,
            env={**os.environ, "OMP_NUM_THREADS": str(threads)} if threads else None,
        )
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return time.perf_counter() - start

    def quinkit(self, stage: dict[str, Any], ranks: int = 1, threads: int | None = None, warm: bool = False) -> Run:
        """Runs one stage, and gives its seconds_compute and its scalar results.

        If `warm`, the process runs the stage once before, so that a GPU has loaded the kernels, as it has for a peer.
        """
        whole = self.run_config({"stages": {"before": stage, "s": stage} if warm else {"s": stage}}, ranks, threads)
        with h5py.File(self.folder / "run.h5") as file:
            group = file["s"]
            scalars = {name: item[()] for name, item in group.items() if getattr(item, "shape", None) == ()}
            return Run(float(group.attrs["seconds_compute"]), scalars, float(group.attrs["seconds_read"]), whole)

    def result(self, name: str) -> Any:
        """An array of the last run."""
        with h5py.File(self.folder / "run.h5") as file:
            return file["s"][name][()]

    def peak_bytes(self, stage: str = "s") -> int:
        with h5py.File(self.folder / "run.h5") as file:
            return int(file[stage].attrs["peak_bytes"])

    def compare(
        self, name: str, contenders: Contenders, tolerance: float | None, work: Work | None = None
    ) -> Comparison:
        """In turns, so that a noisy spell on the machine falls on all alike."""
        turns = [{who: run() for who, run in contenders.items()} for _ in range(self.repeats)]
        outcomes = {
            who: replace(
                sorted((turn[who] for turn in turns), key=lambda outcome: outcome.seconds)[len(turns) // 2],
                seconds=statistics.median(turn[who].seconds for turn in turns),
            )
            for who in contenders
        }
        return Comparison(name, outcomes, tolerance, work)

    def compare_processes(
        self, name: str, stage: dict[str, Any], result: str, peer: str, script: list[object], tolerance: float | None
    ) -> Comparison:
        """From starting a process to its end, against one of user_scripts.py. The answer is the sum of `result`."""

        def ours() -> Outcome:
            return Outcome(self.quinkit(stage).seconds_of_process, float(self.result(result).sum(dtype=float)))

        contenders: Contenders = {"Quinkit": ours, peer: lambda: self.user_script(script)}
        return self.compare(f"{name}, from file to result", contenders, tolerance)

    def user_script(self, script: list[object], timeout: float | None = None) -> Outcome:
        command = [sys.executable, "-m", "benchmarks.user_scripts", str(self.folder), *map(str, script)]
        start = time.perf_counter()
        printed = subprocess.check_output(command, cwd=Path(__file__).parents[1], timeout=timeout)
        return Outcome(time.perf_counter() - start, float(printed.split()[-1]))
