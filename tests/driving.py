"""Runs the built program as a user would. QUINKIT names it; the default is build/quinkit."""

import contextlib
import functools
import itertools
import json
import os
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = Path(os.environ.get("QUINKIT", ROOT / "build/quinkit")).resolve()
ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # Saves each start the search for network cards.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # As variables, since MPICH's mpirun refuses the flags.
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def children_of(process):
    children = []
    with contextlib.suppress(OSError):
        for path in Path(f"/proc/{process}/task").glob("*/children"):
            children += map(int, path.read_text().split())
    return children


def ranks_below(process):
    with contextlib.suppress(OSError):
        if Path(f"/proc/{process}/comm").read_text() == "quinkit\n":
            return [process]
    return [rank for child in children_of(process) for rank in ranks_below(child)]


def ranks_of(job):
    """Or the job itself, if they have ended."""
    return ranks_below(job.pid) or [job.pid]


@functools.cache
def build_info():
    return subprocess.check_output([PROGRAM, "info"], env=ENVIRONMENT, text=True)


def has_gpu():
    return "GPU: none" not in build_info()


def has_arrow():
    return not re.search(r"^Arrow +none", build_info(), re.MULTILINE)


class Quinkit:
    """A folder with one config, run.yaml, whose result is run.h5."""

    root = ROOT
    memory_cap = None

    def __init__(self, folder):
        self.folder = folder
        self.output = folder / "run.h5"
        self.checkpoint = folder / "run.h5.checkpoint"

    def cap_memory(self, megabytes):
        """But not for a sanitizer or a GPU's driver, which need far more."""
        if "ASAN_OPTIONS" not in os.environ and not has_gpu():
            self.memory_cap = megabytes * 10**6

    def save(self, name, content):
        path = self.folder / name
        if isinstance(content, np.ndarray):
            np.save(path, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def configure(self, stages=None, beside=None, **keys):
        stages = stages or {"s": keys}
        stages = {name: {"task": "kmeans", **stage} for name, stage in stages.items()}
        config = {"stages": stages, "store_samples": True, **(beside or {})}
        config = {key: value for key, value in config.items() if value is not None}
        self.save("run.yaml", json.dumps(config, default=str))

    def start(self, *arguments, ranks=1, **environment):
        launcher = ["mpirun", "--bind-to", "none", "-np", str(ranks)] if ranks > 1 else []
        launcher += ["prlimit", f"--data={self.memory_cap}"] if self.memory_cap else []
        return subprocess.Popen(
            [*launcher, PROGRAM, *map(str, arguments)],
            cwd=self.folder,
            env={**ENVIRONMENT, **environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def call(self, *arguments, status=0, **how):
        job = self.start(*arguments, **how)
        try:
            stdout, stderr = job.communicate(timeout=120)
        finally:
            job.kill()
        assert job.returncode == status, stderr
        return subprocess.CompletedProcess(job.args, status, stdout, stderr)

    def run(self, *flags, **how):
        return self.call("run", "run.yaml", *flags, **how)

    def results(self, stage="s", path=None):
        found = {}
        with h5py.File(path or self.output) as file:
            names = []
            file[stage].visit(names.append)
            for name in names:
                if isinstance(file[stage][name], h5py.Dataset):
                    found[name] = np.asarray(file[stage][name][()])
        return found

    def bits(self, stage="s", path=None):
        return {
            name: (value.shape, value.tolist() if value.dtype == object else value.tobytes())
            for name, value in self.results(stage, path).items()
        }

    def finish_by_stops(self, most_runs=60):
        """Afresh, a few steps in each run and on changing ranks."""
        self.output.unlink()
        for runs, ranks in zip(range(most_runs), itertools.cycle([3, 1, 2])):
            job = self.start("run", "run.yaml", "--max-steps", 1 + runs // 3 * 4, ranks=ranks)
            errors = job.communicate(timeout=120)[1]
            if job.returncode != 75:
                break
        assert job.returncode == 0 and runs > 0, errors
        return self.bits()

    def cluster(self, ranks=1, **keys):
        self.configure(**keys)
        self.run("--fresh", ranks=ranks)
        return self.results()

    def reads(self, data, expected, ranks=1):
        """A sample this small is all the rows, as the solver got them."""
        found = self.cluster(ranks, data=data, k=1)
        np.testing.assert_array_equal(found["sample/values"], expected)
        return found

    def refuses(self, *phrases, ranks=1, flags=("--fresh",), **keys):
        """One message with all the phrases, and the result left as it was."""
        if keys:
            self.configure(**keys)
        before = self.output.read_bytes() if self.output.exists() else None
        message = self.run(*flags, ranks=ranks, status=2).stderr
        assert message.count("error: ") == 1, message
        for phrase in phrases:
            assert phrase in message
        assert before == (self.output.read_bytes() if self.output.exists() else None)
