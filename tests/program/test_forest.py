"""The bandit's forest, and ASlib's scenarios."""

import numpy as np
import pytest


def play(quinkit, ranks=1, **keys):
    return quinkit.cluster(ranks, **{"task": "bandit", "policy": "forest", "trees": 20, **keys})


def checkers(quinkit, rng, rows=1500, actions=3, dtype=np.float64):
    """The best action follows from two signs, or from a third value being missing."""
    x = rng.uniform(-1, 1, (rows, 4)).astype(dtype)
    x[rng.random(rows) < 0.2, 2] = np.nan
    best = np.where(np.isnan(x[:, 2]), actions - 1, x[:, 0] * x[:, 1] > 0)
    rewards = 5 * x[:, 3:] + (best[:, None] == np.arange(actions)) + 0.1 * rng.normal(size=(rows, actions))
    return x, rewards, best, {"contexts": quinkit.save("x.npy", x), "rewards": quinkit.save("r.npy", rewards)}


def walk(model, x):
    """The mean of the saved trees' leaves."""
    sums = 0
    for tree, first in enumerate(model["model/firsts"][:-1]):
        leaves = []
        for row in x:
            child, test = model["model/nodes"][first]
            while child >= 0:
                feature, shift, threshold = test >> 9, test >> 8 & 1, test & 255
                is_right = (
                    shift == 0
                    if np.isnan(row[feature])
                    else row[feature] > model["model/edges"][feature, threshold - shift]
                )
                child, test = model["model/nodes"][first + child + is_right]
            leaves.append((first + tree) // 2 + ~child)
        sums = sums + model["model/leaves"][leaves].astype(float)
    return model["model/offset"] + sums / (len(model["model/firsts"]) - 1)


def test_it_learns_what_no_line_can_and_says_from_which_features(quinkit, rng):
    _, rewards, best, sources = checkers(quinkit, rng, 3000)
    result = play(quinkit, 2, feedback="full", folds=3, **sources)
    assert (result["actions"] == best).mean() > 0.95 and result["gap_closed"] > 0.9
    assert result["mean_reward"] == pytest.approx(rewards[np.arange(3000), result["actions"]].mean())
    assert result["importances"].argmin() == 3 and result["importances"].sum() == pytest.approx(1)
    quinkit.call("report", "run.h5", "page.html")
    assert "Which features decide" in (quinkit.folder / "page.html").read_text()


@pytest.mark.parametrize("actions, dtype, sign", [(3, np.float32, 1), (19, np.float64, -1)])
def test_a_saved_forest_chooses_by_its_trees_on_any_kernel(quinkit, rng, actions, dtype, sign):
    sources = checkers(quinkit, rng, actions=actions, dtype=dtype)[3]
    trained = play(quinkit, feedback="full", minimize=sign < 0, **sources)
    model = {"path": quinkit.output.rename(quinkit.folder / "model.h5"), "stage": "s"}
    x = 1.1 * checkers(quinkit, rng, 30_001, dtype=dtype)[0]
    x[::7, 0] = np.nan
    allowed = rng.random((len(x), actions)) < 0.7
    allowed[:, 1] = True
    keys = {
        "task": "bandit",
        "contexts": quinkit.save("x.npy", x),
        "model": model,
        "allowed": quinkit.save("a.npy", allowed * 1),
    }
    result = quinkit.cluster(**keys)
    first = quinkit.bits()
    scores = np.where(allowed[:300], sign * walk(trained, x[:300]), -np.inf)
    np.testing.assert_allclose(sign * result["scores"][:300], scores.max(1), atol=1e-5)
    np.testing.assert_allclose(scores[np.arange(300), result["actions"][:300]], scores.max(1), atol=1e-5)
    quinkit.cluster(3, kernel="portable", **keys)
    assert quinkit.bits() == first
    ranked = quinkit.cluster(top=2, **keys)
    assert first.items() <= quinkit.bits().items() and (ranked["ranked_actions"][:, 0] == result["actions"]).all()
    quinkit.refuses("policy", "forest", policy="linucb", **keys)


@pytest.mark.parametrize(
    "keys",
    [{"feedback": "full", "folds": 4, "top": 2}, {"batch": 200}, {"folds": 2, "batch": 400}, {"logged": True}],
    ids=str,
)
def test_same_bits_on_any_ranks_and_stops(quinkit, rng, keys):
    _, rewards, _, sources = checkers(quinkit, rng)
    if "logged" in keys:
        taken = rng.integers(3, size=len(rewards))
        columns = {
            "actions": taken,
            "rewards": rewards[np.arange(len(taken)), taken],
            "propensities": taken * 0 + 1 / 3,
        }
        keys = {
            "rewards": None,
            "batch": 300,
            "logged": {name: quinkit.save(name + ".npy", each) for name, each in columns.items()},
        }
    play(quinkit, **{**sources, **keys})
    first = quinkit.bits()
    quinkit.run("--fresh", "--max-steps", 1, ranks=3, status=75)
    quinkit.run("--max-steps", 2, "--set", "stages.s.kernel=portable", status=75)
    quinkit.run(ranks=4)
    assert quinkit.bits() == first


def test_nothing_comes_from_a_held_out_fold_or_from_a_features_scale(quinkit, rng):
    x, rewards, _, sources = checkers(quinkit, rng)
    folds = np.arange(len(x)) % 3
    keys = {"feedback": "full", "folds": quinkit.save("f.npy", folds), **sources}
    first = play(quinkit, **keys)
    quinkit.save("x.npy", np.exp(300 * x))
    assert play(quinkit, **keys)["scores"].tobytes() == first["scores"].tobytes()
    changed = (folds == 0) & (np.arange(len(x)) >= 600)
    x[changed] *= 50
    rewards[folds == 0] = 1e6 * rng.random((500, 3))
    quinkit.save("x.npy", x)
    quinkit.save("r.npy", rewards)
    same = (folds == 0) & ~changed
    assert play(quinkit, **keys)["scores"][same].tobytes() == first["scores"][same].tobytes()


def test_one_wild_reward_does_not_blind_it(quinkit, rng):
    _, rewards, best, sources = checkers(quinkit, rng)
    rewards[5, 1] = -1e17
    quinkit.save("r.npy", rewards)
    assert (play(quinkit, feedback="full", folds=3, **sources)["actions"] == best).mean() > 0.9


def test_with_bandit_feedback_it_explores_and_with_a_mask_it_sees_only_what_is_allowed(quinkit, rng):
    x, rewards, best, sources = checkers(quinkit, rng, 4000)
    result = play(quinkit, contexts=sources["contexts"], labels=quinkit.save("y.npy", best))
    assert (result["actions"] == best)[-1000:].mean() > 0.9
    allowed = rng.random(rewards.shape) < 0.6
    allowed[np.arange(len(x)), rng.integers(3, size=len(x))] = True
    keys = {"feedback": "full", "folds": 2, "allowed": quinkit.save("a.npy", allowed * 1), **sources}
    first = play(quinkit, **keys)
    assert allowed[np.arange(len(x)), first["actions"]].all()
    quinkit.save("r.npy", np.where(allowed, rewards, 99))
    assert play(quinkit, **keys)["scores"].tobytes() == first["scores"].tobytes()


def test_a_saved_forest_goes_on_learning_in_a_share_of_its_trees(quinkit, rng):
    old = play(quinkit, feedback="full", **checkers(quinkit, rng)[3])
    model = {"path": quinkit.output.rename(quinkit.folder / "model.h5"), "stage": "s"}
    new = quinkit.cluster(2, task="bandit", feedback="full", model=model, **checkers(quinkit, rng, 500)[3])
    trees = [
        [tree.tobytes() for tree in np.split(each["model/nodes"], each["model/firsts"][1:-1])] for each in (old, new)
    ]
    assert sum(a == b for a, b in zip(*trees, strict=True)) == 15 and new["model/rows"] == 2000


def save_scenario(quinkit, description, features, runs, folds=None):
    def arff(columns, rows):
        head = "".join(f"@ATTRIBUTE {name} {'STRING' if name in texts else 'NUMERIC'}\n" for name in columns.split())
        return "@RELATION r\n" + head + "@DATA\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)

    texts = ("instance_id", "algorithm", "runstatus")
    (quinkit.folder / "lib").mkdir(exist_ok=True)
    quinkit.save("lib/description.txt", description)
    quinkit.save("lib/feature_values.arff", arff("instance_id repetition size never", features))
    quinkit.save("lib/algorithm_runs.arff", arff("instance_id repetition algorithm cost runstatus", runs))
    if folds:
        quinkit.save("lib/cv.arff", arff("instance_id repetition fold", folds))


@pytest.mark.parametrize("policy, ranks", [("forest", 3), ("greedy", 1)])
def test_a_scenario_is_read_as_it_comes(quinkit, rng, policy, ranks):
    names, sizes = [f"i/{at}.cnf" for at in rng.permutation(60)], np.arange(60)
    features = [
        (name, repetition, size + repetition, "?")
        for repetition in (1, 2)
        for name, size in zip(names, sizes, strict=True)
    ]
    runs = [
        (name, 1, "small", min(size, 40), "ok" if size < 40 else "timeout")
        for name, size in zip(names, sizes, strict=True)
    ]
    runs += [(name, repetition, "big", 18 + 2 * repetition, "ok") for name in names for repetition in (1, 2)]
    folds = [
        (name, repetition, 1 + (size + repetition) % 4)
        for repetition in (2, 1)
        for name, size in zip(names, sizes, strict=True)
    ]
    description = (
        "algorithm_cutoff_time: 40\nmaximize:\n- false\nperformance_measures:\n- cost\nperformance_type:\n- runtime\n"
    )
    save_scenario(quinkit, description, features, runs[::-1], folds)
    quinkit.configure(task="bandit", scenario="lib", policy=policy)
    summary = quinkit.run(ranks=ranks).stdout
    result, costs = quinkit.results(), np.c_[np.full(60, 21), np.where(sizes < 40, sizes, 400)]
    assert [key.decode() for key in result["keys"]] == names and result["folds"].tolist() == ((sizes + 1) % 4).tolist()
    assert result["gap_closed"] == pytest.approx(
        (21 - costs[sizes, result["actions"]].mean()) / (21 - costs.min(1).mean())
    )
    assert policy != "forest" or result["gap_closed"] > 0.9
    assert summary.startswith("s (bandit): closes") and "features is not counted" in summary
    (quinkit.folder / "lib/cv.arff").unlink()
    save_scenario(
        quinkit, description.replace("false", "true").replace("runtime", "solution_quality"), features, runs[1:]
    )
    assert "lacks 1 value" in quinkit.run().stderr
    assert quinkit.results()["baselines/oracle"] == pytest.approx(np.clip(sizes, 21, 40).mean())
    quinkit.refuses("minimize", task="bandit", scenario="lib", minimize=True)
    quinkit.refuses("description.txt", "missing", task="bandit", scenario=".")


@pytest.mark.parametrize("is_saved", [False, True])
def test_check_knows_a_forest_by_the_model_that_a_stage_takes_up(quinkit, rng, is_saved):
    sources = checkers(quinkit, rng, rows=100)[3]
    training = {"task": "bandit", "policy": "forest", "trees": 3, "feedback": "full", **sources}
    stages, model = {"s": training}, {"stage": "s"}
    if is_saved:
        quinkit.cluster(**training)
        stages, model["path"] = {}, quinkit.output.rename(quinkit.folder / "model.h5")
    stages["chosen"] = {"task": "bandit", "contexts": sources["contexts"], "model": model}
    for result, status in [("importances", 0), ("weights", 2)]:
        quinkit.configure({**stages, "later": {"data": {"from": f"chosen/{result}"}, "k": 1}})
        assert (f"chosen/{result}" in quinkit.call("check", "run.yaml", status=status).stderr) == (status == 2)
