"""Seeded faults, for every task. QUINKIT_TRIALS says how often to try each that is random (2 if not set)."""

import contextlib
import gzip
import math
import os
import resource
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from driving import ENVIRONMENT, PROGRAM, has_gpu, ranks_of

TRIALS = range(int(os.environ.get("QUINKIT_TRIALS", 2)))
ROWS = {"path": "rows.csv", "drop": ["kind"]}
FIT = {"fit": "p * a + q * b", "target": "c", "data": ROWS}
STAGES = {
    "kmeans": {"data": ROWS, "k": 30, "tolerance": 0, "max_iterations": 12},
    "topics": {"data": {"path": "rows.libsvm", "tfidf": True}, "k": 30, "tolerance": 0, "max_iterations": 12},
    "neighbours": {"task": "lsh", "data": ROWS, "metric": "cosine", "tables": 4},
    "graph": {"task": "lsh", "data": ROWS, "metric": "euclidean", "partitions": 9, "probes": 2, "rounds": 2},
    "duplicates": {"task": "lsh", "data": ROWS, "metric": "cosine", "threshold": 0.999, "tables": 4},
    "corpus": {"task": "lsh", "data": "pages*.jsonl", "threshold": 0.5, "tables": 3, "prefer": {"highest": "rank"}},
    "bandit": {"task": "bandit", "contexts": ROWS, "labels": {"path": "rows.csv", "columns": ["kind"]}, "batch": 50},
    "logs": {"task": "log_features", "logs": "log*.csv"},
    "matrix": {"task": "determinant", "matrix": {"kernel": "rbf", "data": ROWS, "noise": 1}, "block": 50},
    "batch": {"task": "determinant", "matrix": "batch.npy", "block": 50},
    "evolve": {"task": "evolve", "objective": FIT, "bounds": {"p": [-1, 1], "q": [-1, 1]}, "generations": 12},
}
FIRST = {"data": {"generate": "normal", "shape": [500, 2]}, "k": 2, "max_iterations": 1}


def save_inputs(quinkit, rng, last="1"):
    """`last` is a value near the end of each."""
    rows = "".join(f"{a},{b},{c},{int(a > b)}\n" for a, b, c in rng.normal(size=(600, 3)))
    quinkit.save("rows.csv", f"a,b,c,kind\n{rows}1,{last},1,0\n")
    counts = "".join(f"0 1:{a} 2:{b} {c + 3}:1\n" for a, b, c in rng.integers(20, size=(600, 3)))
    quinkit.save("rows.libsvm", f"{counts}0 1:{last}\n")
    quinkit.save("batch.npy", np.append(rng.normal(size=600 * 9 - 1), float(last)).reshape(600, 3, 3))
    for shard in range(6):
        pages = [" ".join(map(str, words)) for words in rng.integers(3, size=(100, 8))]
        ranks = [*["0"] * 99, last if shard == 5 else "0"]
        lines = (f'{{"text": "{page}", "rank": {rank}}}\n' for page, rank in zip(pages, ranks, strict=True))
        quinkit.save(f"pages{shard}.jsonl", "".join(lines))
    for log in range(12):
        events = "".join(f"{rng.integers(5)},{rng.integers(4)},2020-01-{rng.integers(10, 28)}\n" for _ in range(20))
        quinkit.save(f"log{log}.csv", f"case:concept:name,concept:name,time:timestamp\n{events}1,1,2020-01-{last}\n")


class Trial:
    """A finished run of one task after a small first stage, which the faults must lead back to."""

    def __init__(self, quinkit, name, rng):
        self.quinkit, self.name = quinkit, name
        save_inputs(quinkit, rng)
        quinkit.configure({"first": FIRST, "s": STAGES[name]}, {"checkpoint": {"steps": 1}, "memory": "1MB"})
        quinkit.run()
        self.expected = {stage: quinkit.results(stage) for stage in ("first", "s")}

    def assert_right(self, path=None):
        for stage, expected in self.expected.items():
            found = self.quinkit.results(stage, path)
            assert found.keys() == expected.keys()
            for name, value in expected.items():
                if (self.name, stage) == ("matrix", "s"):
                    np.testing.assert_allclose(found[name], value, rtol=1e-9)
                else:
                    assert found[name].tobytes() == value.tobytes(), name


@pytest.fixture(params=STAGES)
def trial(request, quinkit, rng):
    return Trial(quinkit, request.param, rng)


def ending(job):
    try:
        return job.communicate(timeout=100)[1]
    finally:
        job.kill()


def test_a_rank_killed_at_any_moment(trial, rng, record_property):
    quinkit = trial.quinkit
    for _ in TRIALS:
        for _ in range(20):  # a run may end before its moment comes
            ranks = rng.integers(1, 5)
            job = quinkit.start("run", "run.yaml", "--fresh", ranks=ranks)
            assert any(line.startswith("Quinkit") for line in job.stderr)
            victim = rng.choice(ranks_of(job))
            # Writing takes most of the time, with a checkpoint after every step.
            time.sleep(rng.uniform(0, 0.25) * rng.random())
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
            ending(job)
            if job.returncode != 0:
                break
        assert job.returncode != 0
        record_property("killed_while_writing", any(quinkit.folder.rglob("*.partial")))
        trial.assert_right()  # the earlier result
        quinkit.run(ranks=rng.integers(1, 5))
        trial.assert_right()


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "none", folder], capture_output=True).returncode != 0:
        pytest.skip("mounting a small disk needs root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_full_disk(trial, rng, small_disk):
    quinkit, output = trial.quinkit, small_disk / "run.h5"
    shutil.copy(quinkit.output, output)
    for _ in TRIALS:
        quinkit.run("--output", output, "--fresh", "--max-steps", 2, status=75)
        left = rng.integers(max(output.stat().st_size, (small_disk / "run.h5.checkpoint").stat().st_size) // 2)
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - left))
        ranks, free = rng.integers(1, 4), shutil.disk_usage(small_disk).free
        # k-means puts a rank's rows in scratch first, and sees at once if they do not fit.
        is_early = trial.name == "kmeans" and free < math.ceil(601 / ranks) * 3 * 8
        message = quinkit.run("--output", output, ranks=ranks, status=2 if is_early else 1).stderr
        causes = ["name another 'scratch'"] if is_early else ["cannot be written", "No space left"]
        assert message.count("error: ") == 1 and all(cause in message for cause in causes)
        trial.assert_right(output)
        (small_disk / "filler").unlink()
        assert "carries on" in quinkit.run("--output", output, ranks=2).stderr
        trial.assert_right(output)


def test_a_full_scratch_disk(quinkit, rng, small_disk):
    trial = Trial(quinkit, "corpus", rng)
    for _ in TRIALS:
        flags = ("--set", f"scratch={small_disk}", "--redo", "s")
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - rng.integers(70_000)))
        message = quinkit.run(*flags, ranks=rng.integers(1, 4), status=1).stderr
        assert message.count("error: ") == 1 and "No space left" in message and "'scratch'" in message
        trial.assert_right()
        (small_disk / "filler").unlink()
        quinkit.run(*flags[:2], ranks=2)
        trial.assert_right()
        assert not any(small_disk.iterdir())


def test_a_limit_on_file_size_is_an_error_too(quinkit):
    quinkit.configure(**FIRST)
    command = [PROGRAM, "run", "run.yaml", "--set", "stages.s.data.shape=[2000000, 2]"]

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10 << 20, 10 << 20))

    done = subprocess.run(command, cwd=quinkit.folder, capture_output=True, text=True, preexec_fn=limit)
    assert done.returncode == 1 and "run.h5: cannot be written" in done.stderr
    assert [path.name for path in quinkit.folder.iterdir()] == ["run.yaml"]


def test_a_damaged_checkpoint(trial, rng):
    quinkit = trial.quinkit
    for number in TRIALS:
        quinkit.run("--fresh", "--max-steps", 2, status=75)
        victim = rng.choice([quinkit.checkpoint, *sorted(quinkit.folder.glob("*.parts/*"))])
        content = bytearray(victim.read_bytes())
        if number % 8 == 0:
            del content[rng.integers(len(content)) :]
        else:
            content[rng.choice(np.flatnonzero(content))] ^= 1 << rng.integers(8)
        victim.write_bytes(content)
        job = quinkit.start("run", "run.yaml", ranks=rng.integers(1, 3))
        message = ending(job)
        assert job.returncode in (0, 2), message
        if job.returncode == 2:
            assert "run.h5.checkpoint" in message and "--fresh" in message and victim.read_bytes() == content
        trial.assert_right()


def test_an_input_changed_between_stop_and_resume(trial):
    quinkit = trial.quinkit
    quinkit.run("--fresh", "--max-steps", 2, status=75)
    save_inputs(quinkit, np.random.default_rng(7), last="2")
    quinkit.refuses("has other contents", "--redo s", ranks=2, flags=())
    save_inputs(quinkit, np.random.default_rng(7))
    assert "carries on" in quinkit.run(ranks=3).stderr
    trial.assert_right()


def test_two_jobs_on_one_output(trial):
    jobs = [trial.quinkit.start("run", "run.yaml", "--fresh", ranks=ranks) for ranks in (1, 2)]
    for job in jobs:
        message = ending(job)
        assert job.returncode == 0 or (job.returncode == 2 and "another job" in message), message
    trial.assert_right()


def test_a_bad_value_that_only_the_last_rank_reads(trial, rng):
    save_inputs(trial.quinkit, rng, last="inf")
    trial.quinkit.refuses(f"{trial.quinkit.folder}/", ranks=4, flags=())


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="a sanitizer cannot run with little memory")
@pytest.mark.parametrize("name", ["kmeans", "neighbours", "bandit", "matrix", "batch", "evolve"])
def test_only_the_last_rank_runs_out_of_memory(quinkit, name):
    if has_gpu():
        pytest.skip("a GPU's driver cannot start in so little memory")
    rows = {"generate": "normal", "shape": [10_000_000, 8]}
    keys = {
        "kmeans": {"data": rows},
        "neighbours": {"data": rows},
        "bandit": {"contexts": rows, "labels": None, "rewards": rows},
        "matrix": {"matrix": {"generate": "normal", "shape": [9000, 9000]}},
        "batch": {"matrix": {**rows, "shape": [5_000_000, 4, 4]}},
        "evolve": {"objective": "sphere", "population": 8_000_000},
    }
    quinkit.configure(**{**STAGES[name], **keys[name]})
    rank = [PROGRAM, "run", "run.yaml"]
    command = ["mpirun", "-np", "1", *rank, ":", "-np", "1", "prlimit", "--data=260000000", *rank]
    environment = {**ENVIRONMENT, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=quinkit.folder, env=environment, capture_output=True, text=True, timeout=100)
    assert done.returncode == 2 and done.stderr.count("error: out of memory") == 1, done.stderr


BIG = {"generate": "normal", "shape": [400_000, 64]}
LONG_WORK = {
    "reading": {"data": {"path": ["zeros.csv.gz"] * 3000}, "k": 1},
    "seeding": {"data": BIG, "k": 200_000},
    "labelling": {"data": BIG, "k": 200_000, "init": "random"},
    "searching": {"task": "lsh", "data": BIG, "metric": "cosine", "recall": 1},
    "blank lines": {"data": "blank.csv.gz", "k": 1},
    "ranking": {
        "task": "bandit",
        "contexts": {**BIG, "shape": [4000, 64]},
        "model": {"weights": "w.npy", "a_inverse": "a.npy"},
        "batch": 4000,
        "top": 5000,
    },
    "factoring": {
        "task": "bandit",
        "contexts": {**BIG, "shape": [40, 3000]},
        "rewards": {**BIG, "shape": [40, 8]},
        "feedback": "full",
        "discount": 0.5,
    },
    "choosing": {"task": "bandit", "contexts": BIG, "model": {"weights": "w.npy", "a_inverse": "a.npy"}, "batch": 1e6},
    "logs": {"task": "log_features", "logs": "log.csv.gz", "case": "c", "activity": "a", "timestamp": "t"},
    "fitting": {
        "task": "evolve",
        "objective": {"fit": "sin(p * c0)", "target": "c1", "data": {**BIG, "shape": [2_000_000, 2]}},
        "bounds": {"p": [0, 1]},
        "population": 100_000,
    },
}


@pytest.mark.parametrize("name", LONG_WORK)
def test_a_stop_request_cuts_long_work_short(quinkit, rng, name):
    """A CPU would take minutes for each first step. The signal goes to both ranks, as a launcher's does."""
    if name in ("choosing", "ranking") and has_gpu():
        pytest.skip("a GPU has finished before the signal")
    block = gzip.compress(b"1,1,2020-01-01\n" * 1_000_000)
    quinkit.save("zeros.csv.gz", gzip.compress(b"0,0\n" * 2_000_000))
    quinkit.save("log.csv.gz", gzip.compress(b"c,a,t\n") + block * 1000 * (name == "logs"))
    blank = gzip.compress(b"\n" * 10_000_000) * 2000 * (name == "blank lines")
    quinkit.save("blank.csv.gz", gzip.compress(b"1,2\n" * 300_000) + blank)
    quinkit.save("w.npy", rng.normal(size=(50_000 if name in ("choosing", "ranking") else 1, 64)).astype("f4"))
    quinkit.save("a.npy", np.eye(64))
    quinkit.configure({"first": FIRST, "s": LONG_WORK[name]})
    job = quinkit.start("run", "run.yaml", ranks=2)
    assert any(line.startswith("first:") for line in job.stderr)
    time.sleep(1.5)
    for rank in ranks_of(job):
        os.kill(rank, signal.SIGUSR1)
    assert "Stopped by SIGUSR1" in ending(job) and job.returncode == 75
    with h5py.File(quinkit.checkpoint) as file:
        assert "first" in file
        assert "s" not in file or name in ("searching", "factoring") or has_gpu() or file["s"].attrs["steps"] == 0


MEDIUM = {**BIG, "shape": [60_000, 64]}
LONG_STEPS = {
    "kmeans": {"data": MEDIUM, "k": 3000, "init": "random", "max_iterations": 4, "covariances": True},
    "bandit": {"task": "bandit", "contexts": MEDIUM, "rewards": MEDIUM, "batch": 15_000, "discount": 0.99999},
    "batch": {"task": "determinant", "matrix": {**BIG, "shape": [200, 400, 400]}, "block": 60},
    "fitting": {**LONG_WORK["fitting"], "population": 80, "generations": 3},
}


@pytest.mark.parametrize("name", LONG_STEPS)
def test_a_step_that_is_cut_short_leaves_no_trace(quinkit, rng, name):
    quinkit.cluster(**LONG_STEPS[name])
    expected = quinkit.bits()
    with h5py.File(quinkit.output) as file:
        reading, computing = (file["s"].attrs[f"seconds_{part}"] for part in ("read", "compute"))
    quinkit.output.unlink()
    for _ in range(3):
        job = quinkit.start("run", "run.yaml", ranks=2)
        assert any(line.startswith("Quinkit") for line in job.stderr)
        victim = rng.choice(ranks_of(job))
        time.sleep(reading + computing * rng.uniform(0.1, 0.4))
        with contextlib.suppress(ProcessLookupError):
            os.kill(victim, signal.SIGUSR1)
        assert ending(job) is not None and job.returncode in (0, 75)
    quinkit.run()
    assert quinkit.bits() == expected


def test_a_stop_keeps_what_a_slow_library_has_done(quinkit):
    source = """#include <unistd.h>
    int quinkit_objective_v1(const double* rows, size_t count, size_t dimensions, double* values) {
      for (size_t at = 0; at < count; ++at) values[at] = rows[at * dimensions] + usleep(20000);
      return 0;
    }"""
    subprocess.run(
        ["cc", "-shared", "-fPIC", quinkit.save("f.c", source), "-o", "f.so"], cwd=quinkit.folder, check=True
    )
    quinkit.configure(task="evolve", objective={"library": "f.so"}, bounds={"x": [0, 1]}, population=100_000)
    assert "Stopped by --wall-time" in quinkit.run("--wall-time", 2, "--expect-progress", status=75).stderr
    with h5py.File(quinkit.checkpoint) as file:
        done = file["s/state/recent"][:]
    assert len(done) > 0 and (done[:, 0] == done[:, 1]).all()
