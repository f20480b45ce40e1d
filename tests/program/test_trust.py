"""No stale answer, no file lost, and no value spoiled by another."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

STORED = Path(__file__).resolve().parents[1] / "stored"


def test_a_default_that_overrides_a_model_is_a_change(quinkit, rng):
    contexts = quinkit.save("x.npy", rng.normal(size=(100, 3)))
    rewards = quinkit.save("r.npy", rng.normal(size=(100, 3)))
    trained = {"task": "bandit", "contexts": contexts, "rewards": rewards, "alpha": 30}
    quinkit.configure({"a": trained, "s": {"task": "bandit", "contexts": contexts, "model": {"stage": "a"}}})
    alphas = []
    for flags in [], ["--set", "stages.s.alpha=1"], []:
        assert "s: is finished" not in quinkit.run(*flags).stderr
        alphas.append(quinkit.results()["model/alpha"])
    assert alphas == [30, 1, 30]


def test_another_format_of_the_same_bytes_is_a_change(quinkit):
    for name, value in ("x.ivecs", 1 << 30), ("x.fvecs", 2):
        quinkit.configure(data=quinkit.save(name, np.array([1, 1 << 30], "i4").tobytes()), k=1)
        quinkit.run()
        assert quinkit.results()["centroids"].tolist() == [[value]]
    assert "reused" in quinkit.run("--set", "stages.s.data.format=vecs").stderr


def test_size_and_time_do_not_stand_for_contents(quinkit):
    quinkit.configure(data="x.csv", k=1)
    link = quinkit.folder / "x.csv"
    for name, value in ("a.csv", 1), ("a.csv", 2), ("b.csv", 3):
        os.utime(quinkit.folder / quinkit.save(name, f"{value}\n"), (1e9, 1e9))
        link.unlink(missing_ok=True)
        link.symlink_to(name)
        quinkit.run()
        assert quinkit.results()["centroids"].tolist() == [[value]]


@pytest.mark.parametrize("way", ["virtual", "link", "link to virtual"])
def test_the_files_behind_a_dataset_are_inputs(quinkit, way):
    folder = quinkit.folder / "data"
    folder.mkdir()
    layout = h5py.VirtualLayout((4, 2), "f8")
    layout[:] = h5py.VirtualSource("part.h5", "x", (4, 2))
    with h5py.File(folder / "virtual.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    with h5py.File(folder / "link.h5", "w") as file:
        file["x"] = h5py.ExternalLink("part.h5" if way == "link" else "virtual.h5", "x")
    quinkit.configure(data={"path": f"data/{way.split()[0]}.h5", "dataset": "x"}, k=1)
    quinkit.refuses("part.h5", "missing")
    for value in 1.0, 7.0:
        with h5py.File(folder / "part.h5", "w") as file:
            file["x"] = np.full((4, 2), value)
        quinkit.run(ranks=2)
        assert quinkit.results()["centroids"].tolist() == [[value, value]]
    quinkit.refuses("would be lost", flags=["--fresh", "--output", "data/part.h5"])


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_nothing_that_is_written_replaces_an_input(quinkit):
    quinkit.cluster(data=quinkit.save("x.csv", "1\n2\n"), k=1)
    links = {
        "soft.h5": "x.csv",
        "run.html": "x.csv",
        "c.h5.checkpoint": "x.csv",
        "s.1.h5": "x.csv",
        "t.sweep.csv": "x.csv",
    }
    for name, target in {**links, "config.csv": "run.yaml", "result.npy": "run.h5"}.items():
        (quinkit.folder / name).symlink_to(target)
    os.link(quinkit.folder / "x.csv", quinkit.folder / "hard.h5")
    before = snapshot(quinkit.folder)
    run, sweep = ["run", "run.yaml", "--fresh"], ["--set", "sweep={seed: [1, 2]}"]
    for command in [
        *([*run, "--output", name] for name in ("new/../x.csv", "new/../soft.h5", "hard.h5", "run.yaml", "c.h5")),
        *([*run, *sweep, "--output", name] for name in ("s.h5", "t.h5")),
        [*run, "--set", "report=true"],
        ["check", "run.yaml", "--set", "output=x.csv"],
        ["report", "run.h5"],
        *(["export", "run.h5", "s/labels", name] for name in ("x.csv", "./new/../x.csv", "config.csv", "result.npy")),
    ]:
        assert "would be lost" in quinkit.call(*command, status=2).stderr, command
    assert snapshot(quinkit.folder) == before


def test_a_commands_script_is_not_replaced(quinkit):
    objective = {"command": ["sh", quinkit.save("f.sh", "while read x; do echo 1; done")]}
    flags = ["--fresh", "--output", "f.sh"]
    quinkit.refuses("would be lost", flags=flags, task="evolve", objective=objective, bounds={"x": [0, 1]})


def test_an_output_that_is_a_link_is_written_through(quinkit):
    for name in "run.h5", "labels.csv", "run.html":
        (quinkit.folder / name).symlink_to(f"elsewhere/{name}")
    quinkit.cluster(2, data=quinkit.save("x.csv", "1\n2\n"), k=1)
    quinkit.call("export", "run.h5", "s/labels", "labels.csv")
    quinkit.call("report", "run.h5")
    assert sorted(path.name for path in (quinkit.folder / "elsewhere").iterdir()) == [
        "labels.csv",
        "run.h5",
        "run.html",
    ]
    assert quinkit.output.is_symlink() and (quinkit.folder / "labels.csv").read_text() == "0\n0\n"


def test_what_a_killed_job_left_is_cleared(quinkit):
    quinkit.cluster(data=quinkit.save("x.csv", "1\n2\n"), k=1)
    (quinkit.folder / "run.h5.checkpoint.parts").mkdir()
    for name in "run.h5.checkpoint.parts/0.h5", "run.h5.lock", "run.h5.0123456789ab.partial", "other.partial":
        quinkit.save(name, "left")
    assert "reused" in quinkit.run().stderr
    assert sorted(path.name for path in quinkit.folder.iterdir()) == ["other.partial", "run.h5", "run.yaml", "x.csv"]


def test_documents_of_format_version_1_are_split_as_they_were(quinkit):
    shutil.copytree(STORED / "version1/documents", quinkit.folder, dirs_exist_ok=True)
    index = {"path": "finished.h5", "stage": "first"}
    result = quinkit.cluster(task="lsh", index=index, queries="rows.jsonl", neighbors=1)
    assert (result["scores"] == 1).all()


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("outlier", [1e9, 1e20, 1e90])
def test_outliers_leave_a_bandits_other_sums_alone(quinkit, rng, ranks, outlier):
    x, rewards = rng.normal(size=(600, 3)), rng.normal(size=(600, 2))
    x[-1], x[-2, 1], x[-3, 1], rewards[-3, 0] = [outlier, 0, 0], 0, 0, -1e18
    stage = {"task": "bandit", "contexts": quinkit.save("x.npy", x), "rewards": quinkit.save("r.npy", rewards)}
    result = quinkit.cluster(ranks, **stage, feedback="full", batch=100, intercept=False, policy="greedy")
    np.testing.assert_allclose(result["model/a"][0], x.T @ x + np.eye(3), rtol=1e-12)
    np.testing.assert_allclose(result["model/b"], rewards.T @ x, rtol=1e-12)
    weights = np.linalg.solve(x[:100].T @ x[:100] + np.eye(3), x[:100].T @ rewards[:100])
    np.testing.assert_allclose(result["scores"][100:200], (x[100:200] @ weights).max(1), rtol=1e-9)


def test_a_huge_reward_that_is_not_chosen_counts_nowhere(quinkit, rng):
    rewards = 1e-9 * rng.normal(size=(500, 3))
    rewards[:, 2] = -1e18
    stage = {"contexts": quinkit.save("x.npy", rng.normal(size=(500, 2))), "rewards": quinkit.save("r.npy", rewards)}
    result = quinkit.cluster(2, task="bandit", **stage, feedback="full", folds=2, policy="greedy")
    earned = rewards[np.arange(500), result["actions"]]
    assert result["mean_reward"] == pytest.approx(earned.mean(), rel=1e-12, abs=0)
    assert result["regret"] == pytest.approx((rewards.max(1) - earned).sum(), rel=1e-12, abs=0)
    assert result["baselines/single_best"] == pytest.approx(rewards.mean(0).max(), rel=1e-12, abs=0)


@pytest.mark.parametrize("outlier, kind", [(1e15, "f8"), (9.97e36, "f8"), (1e95, "f8"), (1e17, "f4")])
def test_outliers_leave_other_clusters_alone(quinkit, rng, outlier, kind):
    x = (1e-6 * (rng.normal(size=(400, 9)) + 50 * (np.arange(400) % 2)[:, None])).astype(kind)
    x[0, 0], x[1, 0] = outlier, 1.5 * outlier
    weights = rng.uniform(1, 2, 400).astype(kind)
    stage = {"data": quinkit.save("x.npy", x), "init": {"path": quinkit.save("c.npy", x[1:4])}}
    stage |= {"weights": quinkit.save("w.npy", weights), "covariances": True, "scores": True}
    result = quinkit.cluster(**stage)
    bits = quinkit.bits()
    assert result["sizes"].tolist() == [2, 199, 199]
    for cluster in 1, 2:
        rows, own = (array[result["labels"] == cluster].astype(float) for array in (x, weights))
        tolerance = 1e-12 if kind == "f8" else 1e-6
        np.testing.assert_allclose(result["centroids"][cluster], np.average(rows, 0, own), rtol=tolerance)
        np.testing.assert_allclose(result["covariances"][cluster], np.cov(rows.T, aweights=own, bias=True), rtol=1e-9)
    quinkit.cluster(3, **stage)
    assert quinkit.bits() == bits


@pytest.mark.parametrize("scale", ["standard", "unit"])
def test_tiny_values_are_scaled_like_any_others(quinkit, rng, scale):
    x = rng.normal(size=(50, 3))
    plain = quinkit.cluster(data={"path": quinkit.save("x.npy", x), "scale": scale}, k=2)
    tiny = quinkit.cluster(2, data={"path": quinkit.save("x.npy", x * 1e-170), "scale": scale}, k=2)
    np.testing.assert_allclose(tiny["sample/values"], plain["sample/values"], rtol=1e-12)
    quinkit.refuses("too little to square", "'scale'", data="x.npy", k=2)


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_rounding_is_not_scaled_up(quinkit, kind):
    x = np.array([[0.3, 1000], [0.3, 1000.01]] * 3, kind)
    x[1, 0] = np.nextafter(x[1, 0], np.ones(1, kind))[0]
    values = quinkit.cluster(data={"path": quinkit.save("x.npy", x), "scale": "standard"}, k=1)["sample/values"]
    np.testing.assert_allclose(np.abs(values), [[0, 1]] * 6, atol=1e-6)
