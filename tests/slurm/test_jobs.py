"""The scripts in slurm/, on a real Slurm: scripts/with-slurm.sh python3 -m pytest tests/slurm"""

import csv
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from driving import ENVIRONMENT, PROGRAM, ROOT

CLUSTERS = {"data": {"generate": "normal", "shape": [3000, 4]}, "k": 20, "tolerance": 0, "max_iterations": 9}
ENDLESS = {**CLUSTERS, "max_iterations": 300, "restarts": 10_000}
TWO_RANKS = ["--ntasks-per-node=2", "--cpus-per-task=1"]


def slurm(*arguments, **how):
    return subprocess.run(list(map(str, arguments)), capture_output=True, text=True, check=True, **how).stdout


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail(slurm("scontrol", "show", "job"))


class Job:
    def __init__(
        self, quinkit, script, *flags, options=(), config="run.yaml", folder=None, scripts=ROOT, **environment
    ):
        self.folder = folder or quinkit.folder
        own = {} if scripts / "build/quinkit" == PROGRAM else {"QUINKIT": str(PROGRAM)}
        command = ["sbatch", "--parsable", "--account=someone", "--partition=test", *options]
        command += [os.path.relpath(scripts / f"slurm/{script}.sbatch", self.folder), config, *flags]
        self.id = slurm(*command, cwd=self.folder, env={**ENVIRONMENT, **own, **environment}).strip()

    def log(self):
        return "".join(path.read_text() for path in sorted(self.folder.glob(f"quinkit-{self.id}*.log")))

    def facts(self, name):
        return re.findall(rf"\b{name}=(\S+)", slurm("scontrol", "show", "job", self.id))

    def ends(self, state, restarts):
        wait_until(lambda: not slurm("squeue", "--noheader", "--jobs", self.id))
        assert set(self.facts("JobState")) == {state}, self.log()
        assert max(map(int, self.facts("Restarts"))) in restarts, self.log()


def slow_search(quinkit, seconds, **keys):
    program = f"import sys, time\nfor line in sys.stdin: time.sleep({seconds}); print(float(line) ** 2, flush=True)"
    objective = {"command": [sys.executable, quinkit.save("f.py", program)]}
    quinkit.configure(task="evolve", objective=objective, bounds={"x": [-1, 1]}, **keys)


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_a_job_requeued_twice_gives_the_bytes_of_an_unbroken_run(quinkit, launcher):
    quinkit.cluster(**CLUSTERS)
    expected = quinkit.bits()
    job = Job(quinkit, "cpu", "--fresh", "--max-steps", 3, options=TWO_RANKS, QUINKIT_LAUNCHER=launcher)
    job.ends("COMPLETED", [2])
    assert job.log().count("on 2 ranks") == 3 and job.log().count("carries on") == 2
    assert quinkit.bits() == expected


def test_a_job_stops_before_its_time_limit_and_carries_on(quinkit):
    slow_search(quinkit, 0, evaluations=40)
    quinkit.run()
    expected = quinkit.bits()
    slow_search(quinkit, 0.15, evaluations=40)
    job = Job(quinkit, "gpu", "--redo", "s", options=["--time=1"], QUINKIT_RESERVE="55")
    job.ends("COMPLETED", range(1, 9))
    assert "Stopped by --wall-time" in job.log() and quinkit.bits() == expected


def test_a_signal_requeues_and_cancelling_does_not(quinkit):
    quinkit.configure(**ENDLESS)
    job = Job(quinkit, "cpu", options=TWO_RANKS)
    wait_until(lambda: "iteration" in job.log())
    slurm("scancel", "--batch", "--signal=USR1", job.id)
    wait_until(lambda: "carries on" in job.log())
    slurm("scancel", job.id)
    job.ends("CANCELLED", [1])
    assert "Stopped by SIGUSR1" in job.log() and quinkit.checkpoint.exists()


def test_an_error_or_a_lack_of_progress_ends_the_job(quinkit):
    quinkit.configure(**{**CLUSTERS, "k": 5000})
    job = Job(quinkit, "cpu", options=TWO_RANKS)
    job.ends("FAILED", [0])
    assert job.facts("ExitCode") == ["2:0"] and "choose a smaller k" in job.log()
    slow_search(quinkit, 1000)
    job = Job(quinkit, "cpu", options=["--time=1"], QUINKIT_RESERVE="58")
    job.ends("FAILED", [0])
    assert "would not get on" in job.log()


def test_a_killed_rank_ends_the_job(quinkit):
    quinkit.configure(**ENDLESS)
    job = Job(quinkit, "cpu", options=TWO_RANKS)
    wait_until(lambda: "iteration" in job.log())
    ranks = [path.parent for path in Path("/proc").glob("*/comm") if path.read_text() == "quinkit\n"]
    os.kill(next(int(rank.name) for rank in ranks if (rank / "cwd").resolve() == quinkit.folder), signal.SIGKILL)
    job.ends("FAILED", [0])


def sweep_of(quinkit, cases):
    quinkit.configure(beside={"sweep": {"seed": list(range(cases))}}, **CLUSTERS)


def sweep_table(quinkit):
    with open(quinkit.folder / "run.sweep.csv") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("array", "cases"), [("0-7", 3), ("0-7", 11), ("1-3", 5), ("2-9:3", 5), ("1,3,5", 4), ("4", 2)]
)
def test_an_array_of_any_size_runs_a_whole_sweep(quinkit, array, cases):
    sweep_of(quinkit, cases)
    Job(quinkit, "sweep", options=["--cpus-per-task=1", f"--array={array}"]).ends("COMPLETED", [0])
    rows = sweep_table(quinkit)
    assert [row["status"] for row in rows] == ["finished"] * cases
    quinkit.run("--set", "sweep=", "--set", "seed=1")
    np.testing.assert_equal(float(rows[1]["s/inertia"]), quinkit.results()["inertia"])


def test_an_uneven_array_is_refused(quinkit):
    sweep_of(quinkit, 5)
    job = Job(quinkit, "sweep", options=["--cpus-per-task=1", "--array=0,2,5"])
    job.ends("FAILED", [0])
    assert job.log().count("--array=1-3") == 3 and not list(quinkit.folder.glob("*.h5"))


def test_the_last_job_of_an_array_requeues_only_itself(quinkit):
    sweep = {"stages.s.max_iterations": [1, 1, 9]}
    quinkit.configure(beside={"sweep": sweep}, **CLUSTERS)
    job = Job(quinkit, "sweep", "--max-steps", 6, options=["--cpus-per-task=1", "--array=0-2", "--hold"])
    slurm("scancel", f"{job.id}_0")
    slurm("scontrol", "release", f"{job.id}_1", f"{job.id}_2")
    wait_until(lambda: not slurm("squeue", "--noheader", "--jobs", job.id))
    assert sorted(job.facts("Restarts"))[-2:] == ["0", "1"], job.log()
    assert [row["status"] == "finished" for row in sweep_table(quinkit)] == [False, True, True]


@pytest.mark.parametrize("script", ["cpu", "gpu", "sweep"])
def test_a_job_from_another_folder_gives_the_bytes_of_a_plain_run(quinkit, script):
    sweep_of(quinkit, 2)
    quinkit.run("--output", "plain/run.h5")
    folder = quinkit.folder / "some where"
    shutil.copytree(ROOT / "slurm", folder / "my scripts/slurm")
    steps, options = (6, ["--array=1-2"]) if script == "sweep" else (12, [])
    flags = ["--output", "../a b/run.h5", "--max-steps", steps]
    job = Job(
        quinkit, script, *flags, options=options, config="../run.yaml", folder=folder, scripts=folder / "my scripts"
    )
    job.ends("COMPLETED", [1])
    plain = sorted((quinkit.folder / "plain").glob("*.h5"))
    assert len(plain) == 2
    for path in plain:
        assert quinkit.bits(path=quinkit.folder / "a b" / path.name) == quinkit.bits(path=path)


@pytest.mark.parametrize(("stop", "on_failure"), [("signal", "stop"), ("signal", "worst"), ("preempt", "worst")])
def test_a_stop_that_reaches_the_objective_is_not_its_failure(quinkit, stop, on_failure):
    # It marks its tenth answer, and is slow until the job has been stopped once.
    program = """import os, sys, time
for count, line in enumerate(sys.stdin):
    if count == 10 and not os.path.exists("mark"):
        open("mark", "w").close()
        time.sleep(100)
    print(float(line) ** 2, flush=True)
"""
    objective = {"command": [sys.executable, quinkit.save("f.py", program)], "on_failure": on_failure}
    mark = quinkit.folder / quinkit.save("mark", "")
    quinkit.cluster(task="evolve", objective=objective, bounds={"x": [-1, 1]}, evaluations=200)
    expected = quinkit.bits()
    mark.unlink()
    job = Job(quinkit, "cpu", "--fresh", options=TWO_RANKS)
    wait_until(mark.exists)
    slurm(*(["scancel", "--batch", "--signal=USR1"] if stop == "signal" else ["scontrol", "requeue"]), job.id)
    job.ends("COMPLETED", [1])
    assert "carries on" in job.log() and quinkit.bits() == expected


def test_the_example_calibrates_its_simulator_over_several_turns(quinkit):
    flags = ["--output", "run.h5", "--max-steps", 150, "--set", f"stages.rates.objective.interpreter={sys.executable}"]
    Job(quinkit, "cpu", *flags, options=TWO_RANKS, config=ROOT / "config/calibrate.yaml").ends("COMPLETED", [1, 2, 3])
    np.testing.assert_allclose(quinkit.results("rates")["best"], [0.55, 0.028, 0.8, 0.024], rtol=0.1)
