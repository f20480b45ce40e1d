"""Runs one stage, and reads back what it cost."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py

Stage = dict[str, Any]


def normal(*shape: int, **keys: Any) -> Stage:
    return {"generate": "normal", "shape": list(shape), **keys}


@dataclass(frozen=True)
class Cost:
    seconds_read: float
    seconds_compute: float
    seconds_write: float
    seconds_mpi: float
    mpi_messages: int
    mpi_bytes: int
    peak_bytes: int
    checksums: dict[str, int]


@dataclass(frozen=True)
class Runner:
    program: Path
    folder: Path
    only: str

    @property
    def output(self) -> Path:
        return self.folder / "run.h5"

    def run(
        self,
        stage: Stage,
        ranks: int,
        options: Sequence[str] = (),
        threads: int | None = None,
        prefix: Sequence[str] = (),
        beside: dict[str, str] | None = None,
    ) -> Cost:
        """Afresh, with `options` for mpirun, `prefix` before it, and keys `beside` the stages."""
        config = self.folder / "run.yaml"
        config.write_text(json.dumps({"output": self.output, "stages": {"s": stage}, **(beside or {})}, default=str))
        launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np", str(ranks)]
        done = subprocess.run(
            [*prefix, *launcher, *options, self.program, "run", config, "--fresh"],
            capture_output=True,
            text=True,
            env={**os.environ, "OMP_NUM_THREADS": str(threads)} if threads else None,
        )
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        with h5py.File(self.output) as file:
            group = file["s"]
            figures = {name: group.attrs[name].item() for name in Cost.__annotations__ if name in group.attrs}
            checksums = {name: item.attrs["checksum"] for name, item in group.items() if "checksum" in item.attrs}
        return Cost(**figures, checksums=checksums)
