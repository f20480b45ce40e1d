"""Stopping, resuming and reusing."""

import os
import shutil
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from driving import ranks_of

STORED = Path(__file__).resolve().parents[1] / "stored"
NOISE = {"data": {"generate": "normal", "shape": [3000, 4]}, "k": 20, "tolerance": 0}
ENDLESS = {**NOISE, "restarts": 10_000}
CHAIN = {
    "fine": {**NOISE, "data": "x.npy", "max_iterations": 3},
    "coarse": {"data": {"from": "fine/centroids"}, "k": 4, "restarts": 5},
    "apart": {**NOISE, "max_iterations": 3},
}


@pytest.fixture
def chain(quinkit, rng):
    quinkit.save("x.npy", rng.normal(size=(500, 3)))
    quinkit.configure(CHAIN)
    return quinkit


def reused(done):
    return [line.split(":")[0] for line in done.stderr.splitlines() if line.endswith("reused")]


def steps_in(path):
    with h5py.File(path) as file:
        return file["s"].attrs["steps"]


def start_and_await_checkpoint(quinkit, ranks=1):
    before = quinkit.checkpoint.stat().st_mtime_ns if quinkit.checkpoint.exists() else None
    job = quinkit.start("run", "run.yaml", ranks=ranks)
    while not quinkit.checkpoint.exists() or quinkit.checkpoint.stat().st_mtime_ns == before:
        assert job.poll() is None
        time.sleep(0.001)
    return job


def test_signals_and_kills_lose_nothing(quinkit):
    quinkit.configure(beside={"checkpoint": {"steps": 1}}, **ENDLESS)
    for ranks, stop in [(2, signal.SIGUSR1), (1, signal.SIGTERM), (1, signal.SIGINT), (1, signal.SIGKILL)]:
        job = start_and_await_checkpoint(quinkit, ranks)
        os.kill(ranks_of(job)[-1], stop)  # not every mpirun passes a signal on
        job.communicate(timeout=60)
        assert job.returncode == (-stop if stop == signal.SIGKILL else 75)
    quinkit.run("--max-steps", 1, ranks=3, status=75)
    interrupted, steps = quinkit.bits(path=quinkit.checkpoint), steps_in(quinkit.checkpoint)
    quinkit.run("--fresh", "--max-steps", steps, "--set", "checkpoint={}", status=75)
    assert quinkit.bits(path=quinkit.checkpoint) == interrupted


def test_a_wall_time_stops_with_progress_made(quinkit):
    quinkit.configure(**ENDLESS)
    assert "--wall-time" in quinkit.run("--wall-time", "0.01s", ranks=2, status=75).stderr
    assert steps_in(quinkit.checkpoint) == 1
    quinkit.refuses("--wall-time", "'soon'", flags=["--wall-time", "soon"])


def test_a_second_job_on_one_output_is_refused(quinkit):
    quinkit.configure(beside={"checkpoint": {"every": "0.1s"}}, **ENDLESS)
    job = start_and_await_checkpoint(quinkit)
    job.send_signal(signal.SIGSTOP)
    try:
        quinkit.refuses("another job")
    finally:
        job.kill()
        job.communicate()


def test_a_raised_limit_carries_on_to_the_bits_of_a_longer_run(quinkit):
    quinkit.configure(restarts=3, max_iterations=40, **NOISE)
    quinkit.run()
    expected, steps = quinkit.bits(), steps_in(quinkit.output)
    quinkit.run("--fresh", "--set", "stages.s.max_iterations=5")
    quinkit.run("--set", "stages.s.max_iterations=9", "--max-steps", 6, ranks=2, status=75)
    quinkit.refuses("lowered from 9 to 8", flags=["--set", "stages.s.max_iterations=8"])
    quinkit.run("--max-steps", steps - 3 * 5 - 6)
    assert quinkit.bits() == expected


def test_step_by_step_through_stages_gives_the_same_bits(chain):
    chain.run()
    expected = {name: chain.bits(name) for name in CHAIN}
    chain.output.unlink()
    chain.run("--max-steps", 4, ranks=2, status=75)
    (part,) = (chain.folder / "run.h5.checkpoint.parts").iterdir()
    written = part.stat().st_mtime_ns
    chain.run("--max-steps", 1, status=75)
    assert part.stat().st_mtime_ns == written
    assert "unfinished" in chain.call("show", chain.checkpoint).stdout
    chain.call("export", chain.checkpoint, "fine/labels", "labels.npy")
    assert np.load(chain.folder / "labels.npy").tobytes() == expected["fine"]["labels"][1]
    assert "not finished" in chain.call("export", chain.checkpoint, "coarse/labels", "c.npy", status=2).stderr
    chain.run(ranks=3)
    assert {name: chain.bits(name) for name in CHAIN} == expected
    assert sorted(path.name for path in chain.folder.glob("run.h5*")) == ["run.h5"]


def test_only_what_changed_is_computed_again(chain, rng):
    chain.run()
    written = chain.output.stat().st_mtime_ns
    os.utime(chain.folder / "x.npy", ns=(0, 0))
    assert reused(chain.run()) == list(CHAIN)
    assert chain.output.stat().st_mtime_ns == written
    assert reused(chain.run("--set", "stages.coarse.k=5")) == ["fine", "apart"]
    assert reused(chain.run("--redo", "fine")) == ["apart"]
    before = chain.bits("coarse")
    chain.save("x.npy", rng.normal(size=(500, 3)))
    assert reused(chain.run()) == ["apart"]
    assert chain.bits("coarse") != before
    assert reused(chain.run("--set", "seed=5")) == []


def test_unfinished_work_is_never_dropped_unasked(chain, rng):
    chain.run("--max-steps", 4, status=75)
    chain.refuses("'coarse'", "k was 4 and is now 5", "--redo coarse", flags=["--set", "stages.coarse.k=5"])
    chain.refuses("'coarse'", "reads the stage 'fine'", flags=["--set", "stages.fine.k=21"])
    chain.configure({"fine": CHAIN["fine"]})
    chain.refuses("'coarse'", "no longer in the config", flags=[])
    chain.configure(CHAIN)
    chain.run("--redo", "fine", "--max-steps", 1, status=75)
    chain.save("x.npy", rng.normal(size=(500, 3)))
    chain.refuses("'fine'", "x.npy", "other contents", flags=[])


def test_a_stage_put_before_unfinished_work_keeps_it(quinkit):
    quinkit.configure(max_iterations=5, **NOISE)
    quinkit.run("--max-steps", 4, status=75)
    quinkit.configure({"first": {**NOISE, "max_iterations": 2}, "s": {**NOISE, "max_iterations": 5}})
    quinkit.run("--max-steps", 1, status=75)
    quinkit.run("--max-steps", 2)
    assert quinkit.results()["iterations"] == 5


def test_a_moved_folder_carries_on(chain):
    chain.run("--max-steps", 4, status=75)
    shutil.copytree(chain.folder, chain.folder / "moved")
    assert reused(chain.call("run", "moved/run.yaml", "--output", "moved/run.h5")) == ["fine"]


def test_damaged_or_foreign_files_are_reported_and_kept(quinkit):
    quinkit.configure(**NOISE)
    quinkit.run("--max-steps", 2, status=75)
    whole = quinkit.checkpoint.read_bytes()
    at = whole.index(quinkit.bits(path=quinkit.checkpoint)["state/centroids"][1])
    for damaged in [whole[: len(whole) // 2], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]]:
        quinkit.checkpoint.write_bytes(damaged)
        quinkit.refuses("run.h5.checkpoint", "damaged", "--fresh", flags=[], ranks=2)
    quinkit.checkpoint.unlink()
    quinkit.save("run.h5", "someone's notes")
    quinkit.refuses("run.h5", "not written by Quinkit", flags=[])


def test_an_output_that_cannot_be_written_is_refused_first(quinkit):
    quinkit.configure(**ENDLESS)
    quinkit.refuses("run.yaml/x.h5", "cannot be written", flags=["--output", "run.yaml/x.h5"], ranks=2)
    quinkit.refuses("cannot be written", flags=["--output", "."])
    quinkit.refuses("also the output", flags=["--output", "x.csv", "--fresh"], data=quinkit.save("x.csv", "1\n"), k=1)


@pytest.mark.parametrize("config", sorted(STORED.rglob("run.yaml")), ids=lambda path: str(path.relative_to(STORED)))
def test_files_of_every_format_version_open(quinkit, config):
    shutil.copytree(config.parent, quinkit.folder, dirs_exist_ok=True)
    stored = quinkit.folder / "finished.h5"
    for command in "show", "report":
        quinkit.call(command, stored.name)
    assert "carries on" in quinkit.run("--set", "store_samples=true").stderr
    with h5py.File(stored) as file:
        stages = list(file)
    assert len(stages) == 2
    for stage in stages:
        expected = quinkit.bits(stage, stored)
        if expected.pop("keep", None):  # direct linkage keeps further rows
            assert (quinkit.results(stage)["keep"] >= quinkit.results(stage, stored)["keep"]).all()
        assert expected.items() <= quinkit.bits(stage).items()

    log = quinkit.run("--set", "store_samples=true", "--output", stored.name)
    assert ("has been corrected" in log.stderr) != (sorted(reused(log)) == stages)


def test_a_stored_index_still_knows_its_own_rows(quinkit):
    folder = STORED / "version1/lsh"
    for stage in ("first", "second"):
        index = {"path": folder / "finished.h5", "stage": stage}
        result = quinkit.cluster(task="lsh", index=index, queries=folder / "rows.svm", rerank=0, neighbors=1)
        assert (result["scores"] == 4).all()  # in every table


def test_traffic_is_counted_for_each_stage(quinkit):
    def traffic(ranks, iterations):
        quinkit.cluster(ranks, **NOISE, init="random", max_iterations=iterations)
        with h5py.File(quinkit.output) as file:
            return np.array([file["s"].attrs[name] for name in ("mpi_messages", "mpi_bytes")])

    assert not traffic(1, 3).any()
    two, four = (traffic(ranks, 4) - traffic(ranks, 3) for ranks in (2, 4))
    assert two[0] == 2  # the sums, and the vote on stopping
    assert list(four) == [4, two[1]] and 8 * 20 * 5 < two[1] <= 8 * (20 * (4 * 4 + 1) + 3)
    assert "MPI" in quinkit.call("show", "run.h5").stdout


def test_a_run_that_keeps_no_work_can_be_told_apart(quinkit):
    quinkit.configure(**NOISE)
    quinkit.run("--max-steps", 1, "--expect-progress", status=75)
    assert "would not get on" in quinkit.run("--max-steps", 0, "--expect-progress", ranks=2, status=1).stderr
    assert "carries on after 1 iteration" in quinkit.run("--expect-progress").stderr
