import csv
import itertools

import numpy as np
import pytest

STAGES = {"fine": {"data": "x.npy", "k": 20}, "coarse": {"data": {"from": "fine/centroids"}, "k": 2}}
SWEEP = {"stages.coarse.k": [2, 3, 5], "seed": [1, 2]}


@pytest.fixture
def sweep(quinkit, rng):
    quinkit.save("x.npy", rng.normal(size=(300, 3)))
    quinkit.configure(STAGES, {"sweep": SWEEP})
    return quinkit


def table(quinkit):
    with open(quinkit.folder / "run.sweep.csv", newline="") as file:
        return list(csv.DictReader(file))


def statuses(quinkit):
    return [row["status"] for row in table(quinkit)]


def computed(done, stage):
    return done.stderr.count(f"{stage}: iteration 1 of")


def all_bits(quinkit):
    return [quinkit.bits(stage, quinkit.folder / f"run.{case}.h5") for case in range(6) for stage in STAGES]


def test_each_case_is_the_run_with_its_values(sweep):
    assert "has 6 cases" in sweep.call("check", "run.yaml").stdout
    done = sweep.run(ranks=2)
    assert (computed(done, "fine"), computed(done, "coarse")) == (2, 6)
    assert done.stdout.splitlines()[0].split()[:3] == ["case", "k", "seed"]
    assert sweep.call("show", "run.h5").stdout in done.stdout
    for case, (row, (k, seed)) in enumerate(zip(table(sweep), itertools.product(*SWEEP.values()), strict=True)):
        sweep.run("--set", "sweep=", "--set", f"stages.coarse.k={k}", "--set", f"seed={seed}", "--fresh")
        assert (row["case"], row["stages.coarse.k"], row["seed"]) == (str(case), str(k), str(seed))
        assert float(row["coarse/inertia"]) == sweep.results("coarse")["inertia"]
        assert all(sweep.bits(stage) == sweep.bits(stage, sweep.folder / row["file"]) for stage in STAGES)


def test_a_rerun_does_only_what_is_new(sweep, rng):
    sweep.run()
    before = table(sweep)
    assert "iteration" not in sweep.run(ranks=3).stderr and table(sweep) == before
    assert computed(sweep.run("--set", "sweep.stages.coarse.k=[2, 3, 5, 6]"), "fine") == 0
    assert computed(sweep.run("--redo", "fine"), "fine") == 2
    sweep.save("x.npy", rng.normal(size=(300, 3)))
    assert computed(sweep.run(), "fine") == 2
    assert all(old["fine/inertia"] != new["fine/inertia"] for old, new in zip(before, table(sweep), strict=True))


def test_a_stopped_sweep_carries_on_to_the_same_bits(sweep):
    sweep.run()
    expected = all_bits(sweep)
    for path in sweep.folder.glob("run.*.h5"):
        path.unlink()
    sweep.run("--max-steps", 5, ranks=3, status=75)
    assert "unfinished" in statuses(sweep)
    sweep.run("--max-steps", 12, ranks=2, status=75)
    sweep.run(ranks=4)
    assert all_bits(sweep) == expected
    assert not list(sweep.folder.glob("*.checkpoint*"))


@pytest.mark.parametrize(("flags", "fine"), [(["--fresh"], 2), (["--redo", "coarse"], 0)])
def test_what_a_stopped_sweep_discarded_stays_discarded(sweep, flags, fine):
    sweep.run()
    sweep.run(*flags, "--max-steps", 0, ranks=2, status=75)
    done = sweep.run()
    assert (computed(done, "fine"), computed(done, "coarse")) == (fine, 6)


def test_cases_run_apart_fill_one_table(sweep, rng):
    sweep.run("--case", 2)
    assert statuses(sweep).count("finished") == 1
    assert computed(sweep.run("--case", 4), "fine") == 0
    jobs = [sweep.start("run", "run.yaml", "--case", case) for case in (0, 1, 3, 5)]
    assert all(job.communicate() and job.returncode == 0 for job in jobs)
    assert statuses(sweep) == ["finished"] * 6
    sweep.save("x.npy", rng.normal(size=(300, 3)))
    sweep.run("--case", 1)
    assert statuses(sweep) == ["unfinished", "finished"] + ["unfinished"] * 4


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_failed_case_loses_no_other(quinkit, ranks):
    files = [quinkit.save("a.csv", "1\n2\n3\n"), quinkit.save("b.csv", "1\n2\n" * 50 + "=oops\n"), "absent.csv"]
    quinkit.configure(beside={"sweep": {"stages.s.data": files, "stages.s.k": [0, 2]}})
    done = quinkit.run(ranks=ranks, status=2)
    assert done.stderr.count("error: case") == 5 and "5 of the 6 cases failed" in done.stderr
    assert statuses(quinkit) == ["failed", "finished"] + ["failed"] * 4
    assert "line 101" in table(quinkit)[3]["error"]
    quinkit.call("report", "run.sweep.csv")
    assert "line 101" in (quinkit.folder / "run.sweep.html").read_text()


def test_a_stage_that_draws_nothing_is_shared_across_seeds(quinkit):
    logs = {"task": "log_features", "logs": str(quinkit.root / "inputs/miners/logs/*1.csv.gz")}
    made = {"task": "determinant", "matrix": {"generate": "normal", "shape": [3, 3]}}
    groups = {"data": {"from": "logs/features", "scale": "standard"}, "k": 2}
    quinkit.configure({"logs": logs, "made": made, "groups": groups}, {"sweep": {"seed": [1, 2, 3]}})
    done = quinkit.run()
    assert done.stderr.count("another case") == done.stderr.count("logs: is the same as in another case") == 2
    assert len({row["made/det"] for row in table(quinkit)}) == 3
    result = quinkit.results("groups", quinkit.folder / "run.2.h5")
    np.testing.assert_array_equal(result["keys"], quinkit.results("logs", quinkit.folder / "run.0.h5")["names"])


def test_a_damaged_case_lends_nothing(sweep):
    sweep.run("--case", 0)
    lender = sweep.folder / "run.0.h5"
    expected = sweep.bits("fine", lender)
    lender.write_bytes(lender.read_bytes().replace(expected["centroids"][1][:16], bytes(16)))
    assert computed(sweep.run("--case", 2), "fine") == 1
    assert sweep.bits("fine", sweep.folder / "run.2.h5") == expected


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ({"stages.corse.k": [1, 2]}, "did you mean 'coarse'"),
        ({"stages.coarse.restart": [1, 2]}, "did you mean 'restarts'"),
        ({"seed": 3}, "takes a list"),
        ({"seed": []}, "takes a list"),
        ({"output": ["a.h5"]}, "cannot be swept"),
        ({f"stages.fine.{key}": list(range(1, 30)) for key in ("k", "restarts", "max_iterations")}, "10000 cases"),
    ],
)
def test_a_mistake_in_the_sweep_is_reported_once(sweep, keys, phrase):
    sweep.configure(STAGES, {"sweep": keys})
    sweep.refuses(phrase, ranks=2)
    assert not list(sweep.folder.glob("run.*.*"))


def test_flags_that_contradict_the_sweep(sweep):
    sweep.refuses("6 cases", flags=["--case", 6])
    sweep.refuses("is swept", flags=["--set", "seed=4"])
