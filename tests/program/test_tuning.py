"""evolve with another stage as its objective."""

import numpy as np
import pytest

BANDIT = {"task": "bandit", "contexts": {"path": "x.npy", "scale": "standard"}, "labels": "y.npy", "shuffle": True}
TUNING = {
    "task": "evolve",
    "objective": {"stage": BANDIT, "result": "mean_reward"},
    "maximize": True,
    "bounds": {"alpha": [0.01, 20], "ridge": [0.1, 10]},
    "log_scale": ["alpha"],
    "evaluations": 24,
}


@pytest.fixture
def tuning(quinkit, rng):
    rows = rng.normal(size=(200, 3))
    quinkit.save("x.npy", rows)
    quinkit.save("y.npy", rows.argmax(axis=1))
    quinkit.configure(**TUNING)
    return quinkit


def kernel(noise, **keys):
    matrix = {"kernel": "rbf", "data": "x.npy", "length_scale": [1, 1], "noise": noise}
    stage = {"task": "determinant", "matrix": matrix, "targets": "y.npy"}
    return {"task": "evolve", "objective": {"stage": stage, "result": "log_likelihood", **keys}, "maximize": True}


def test_each_value_is_that_of_the_stage_run_by_itself(tuning):
    found = tuning.cluster(2, **TUNING)
    assert found["best_value"] == found["history/values"].max() == found["tuned/mean_reward"]
    for (alpha, ridge), value in list(zip(found["history/candidates"], found["history/values"], strict=True))[::8]:
        assert tuning.cluster(**BANDIT, alpha=alpha, ridge=ridge)["mean_reward"] == value
    alone = tuning.cluster(**BANDIT, alpha=found["best"][0], ridge=found["best"][1])
    assert all(found[f"tuned/{name}"].tobytes() == value.tobytes() for name, value in alone.items())


def test_the_same_bits_on_any_ranks_and_after_stops(tuning):
    tuning.run()
    expected = tuning.bits()
    tuning.run("--fresh", "--max-steps", 1, ranks=3, status=75)
    tuning.refuses("objective.stage.batch", flags=["--set", "stages.s.objective.stage.batch=7"])
    tuning.run("--max-steps", 1, ranks=4, status=75)
    tuning.run(ranks=2)
    assert tuning.bits() == expected


def test_the_data_is_read_once_and_known_by_its_content(tuning):
    tuning.run()
    tuning.save("y.npy", np.arange(200) % 2)
    tuning.configure(**{**TUNING, "evaluations": 3000})
    job = tuning.start("run", "run.yaml")
    assert any("generation 1" in line for line in job.stderr)
    (tuning.folder / "x.npy").unlink()
    job.communicate()
    assert job.returncode == 0 and len(tuning.results()["tuned/action_names"]) == 2


def test_a_large_stage_is_run_by_all_ranks_together(quinkit):
    data = {"generate": "blobs", "shape": [450_000, 128], "centers": 3}  # over 200 MB
    stage = {"task": "kmeans", "data": data, "scores": True, "metric": "cosine", "max_iterations": 3}
    objective = {"stage": stage, "result": "davies_bouldin"}
    keys = {"task": "evolve", "objective": objective, "bounds": {"k": [2, 4]}, "population": 4, "generations": 1}
    found = quinkit.cluster(3, **keys)
    assert found["best"] == [3]  # a whole number, without being listed as one
    assert found["tuned/labels"].tobytes() == quinkit.cluster(**stage, k=3)["labels"].tobytes()


def test_nested_keys_and_items_of_lists(quinkit, rng):
    points = rng.uniform(-3, 3, size=(60, 2))
    quinkit.save("x.npy", points)
    quinkit.save("y.npy", np.sin(2 * points[:, 0]) + 0.1 * rng.normal(size=60))
    bounds = {"matrix.noise": [1e-4, 1], "matrix.length_scale.0": [0.1, 50], "matrix.length_scale.1": [0.1, 50]}
    noise, along, across = quinkit.cluster(2, **kernel(1), bounds=bounds, log_scale=list(bounds))["best"]
    assert 0.003 < noise < 0.03 and along < 2 < 10 < across


def test_a_failing_candidate(quinkit):
    quinkit.save("x.npy", np.zeros((5, 2)))  # singular without noise
    quinkit.save("y.npy", np.ones(5))
    keys = {"bounds": {"matrix.noise": [0, 2]}, "integers": ["matrix.noise"], "evaluations": 40}
    quinkit.configure(**kernel(1), **keys)
    message = quinkit.run(ranks=2, status=1).stderr
    assert "matrix.noise = 0" in message and "not positive definite" in message
    quinkit.configure(**kernel(1, on_failure="worst"), **keys)
    quinkit.run(ranks=3)
    assert quinkit.results()["best"] == [1] and np.isnan(quinkit.results()["history/values"]).any()


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"bounds": {"alhpa": [1, 2]}, "log_scale": []}, "did you mean 'alpha'"),
        ({"bounds": {"alpha": [1, 2], "ridge": [0, 1]}}, "objective.stage.ridge"),
        ({"bounds": [1, 2], "dimensions": 2, "log_scale": []}, "must name the stage's keys"),
        ({"objective": {"stage": BANDIT, "result": "mean_rewards"}}, "did you mean 'mean_reward'"),
        ({"objective": {"stage": BANDIT, "result": "weights"}}, "no single number"),
        ({"objective": {"stage": BANDIT}}, "needs 'result'"),
        ({"objective": {"stage": "earlier", "result": "regret"}}, "a stage is a map"),
        ({"objective": {"stage": {**BANDIT, "labels": {"from": "a/b"}}, "result": "regret"}}, "no earlier stage"),
    ],
)
def test_check_finds_mistakes(tuning, change, phrase):
    tuning.configure(**{**TUNING, **change})
    assert phrase in tuning.call("check", "run.yaml", status=2).stderr


def test_a_tuned_stage_whose_own_objective_fails(quinkit):
    inner = {"task": "evolve", "objective": {"command": ["false"]}, "bounds": {"x": [0, 1]}, "algorithm": "de"}
    keys = {"task": "evolve", "bounds": {"f": [0.1, 1]}, "evaluations": 5}
    quinkit.configure(objective={"stage": inner, "result": "best_value"}, **keys)
    assert "with f = " in quinkit.run(ranks=2, status=1).stderr
    quinkit.configure(objective={"stage": inner, "result": "best_value", "on_failure": "worst"}, **keys)
    quinkit.run(ranks=2)
    assert np.isnan(quinkit.results()["history/values"]).tolist() == [True] * 5
