"""The bandit task against the textbook formulas."""

import numpy as np
import pytest


def play(quinkit, ranks=1, **keys):
    return quinkit.cluster(ranks, task="bandit", **keys)


def problem(quinkit, rng, rows=3000, features=5, actions=7, dtype=np.float64):
    x = rng.normal(size=(rows, features)).astype(dtype)
    rewards = x @ rng.normal(size=(features, actions)) + rng.normal(size=(rows, actions))
    return x.astype(float), rewards, {"contexts": quinkit.save("x.npy", x), "rewards": quinkit.save("r.npy", rewards)}


def with_one(x):
    return np.c_[x, np.ones(len(x))]


def ridge(x, y):
    return np.linalg.solve(np.eye(x.shape[1]) + x.T @ x, x.T @ y).T


def replay(result, x, rewards, keys, allowed=None, tolerance=1e-8):
    """Each choice must have had the best score at its time."""
    actions, d = rewards.shape[1], x.shape[1]
    allowed = np.ones(rewards.shape, bool) if allowed is None else allowed
    sign, alpha = (-1 if keys.get("minimize") else 1), (0 if keys.get("policy") == "greedy" else keys.get("alpha", 1))
    a, b, seen = np.zeros((actions, d, d)), np.zeros((actions, d)), 0
    while seen < len(x):
        rows = slice(seen, seen + keys.get("batch", max(1, seen // 32)))
        inverse, chosen = np.linalg.inv(a + np.eye(d)), result["actions"][rows, None]
        bonus = np.sqrt(np.einsum("ni,aij,nj->na", x[rows], inverse, x[rows], optimize=len(chosen) > 50))
        scores = sign * x[rows] @ np.einsum("aij,aj->ia", inverse, b) + alpha * bonus
        scores[~allowed[rows]] = -np.inf
        np.testing.assert_allclose(np.take_along_axis(scores, chosen, 1)[:, 0], scores.max(1), atol=tolerance)
        np.testing.assert_allclose(sign * result["scores"][rows], scores.max(1), atol=tolerance)
        learns = allowed[rows] if keys.get("feedback") == "full" else chosen == np.arange(actions)
        counts = np.ones_like(learns) if keys.get("policy") == "linucb-shared" else learns
        kept = keys.get("discount", 1) ** len(chosen)
        a = kept * a + (counts.T[:, :, None] * x[rows]).transpose(0, 2, 1) @ x[rows]
        b = kept * b + (learns * rewards[rows]).T @ x[rows]
        seen += len(chosen)
    np.testing.assert_allclose(result["weights"], np.linalg.solve(a + np.eye(d), b[..., None])[..., 0], atol=1e-9)
    earned = rewards[np.arange(len(x)), result["actions"]]
    best = sign * np.where(allowed, sign * rewards, -np.inf).max(1)
    assert result["mean_reward"] == pytest.approx(earned.mean()) and result["baselines/oracle"] == pytest.approx(
        best.mean()
    )
    assert result["regret"] == pytest.approx(np.abs(best - earned).sum()) == result["history/regret"][-1]
    assert result["baselines/single_best"] == pytest.approx(sign * (sign * rewards.mean(0))[allowed.all(0)].max())


@pytest.mark.parametrize(
    "keys",
    [
        {"batch": 1},
        {"alpha": 0.3},
        {"policy": "linucb-shared"},
        {"policy": "greedy", "feedback": "full"},
        {"batch": 50, "discount": 0.995, "minimize": True},
    ],
    ids=str,
)
def test_every_choice_is_the_textbooks(quinkit, rng, keys):
    x, rewards, sources = problem(quinkit, rng)
    replay(play(quinkit, 2, **sources, **keys), with_one(x), rewards, keys)


@pytest.mark.parametrize("feedback", ["bandit", "full"])
def test_masked_actions_are_never_chosen(quinkit, rng, feedback):
    x, rewards, sources = problem(quinkit, rng, actions=35)
    allowed = rng.random(rewards.shape) < 0.5
    allowed[:, 3], allowed[:, 33] = True, False
    keys = {"feedback": feedback, "batch": 200}
    result = play(quinkit, 3, allowed=quinkit.save("a.npy", allowed.astype(np.int8)), **sources, **keys)
    replay(result, with_one(x), rewards, keys, allowed)


@pytest.mark.parametrize("features, actions", [(8, 40), (1, 2), (15, 9), (43, 21)])
def test_large_rounds_in_float32(quinkit, rng, features, actions):
    x, rewards, sources = problem(quinkit, rng, 20_011, features, actions, np.float32)
    keys = {"batch": 5000, "intercept": False}
    replay(play(quinkit, **sources, **keys), x, rewards, keys, tolerance=1e-4)


def test_updates_row_by_row_do_not_drift(quinkit, rng):
    x = 1000 + rng.normal(size=(100_000, 3))
    rewards = rng.random((len(x), 1))
    result = play(quinkit, contexts=quinkit.save("x.npy", x), rewards=quinkit.save("r.npy", rewards), batch=1)
    before, last = with_one(x)[:-1], with_one(x)[-1]
    q, r = np.linalg.qr(np.r_[np.eye(4), before])
    expected = last @ np.linalg.solve(r, q[4:].T @ rewards[:-1, 0]) + np.linalg.norm(np.linalg.solve(r.T, last))
    assert result["scores"][-1] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    "keys",
    [{"policy": "thompson", "shuffle": True, "top": 3}, {"folds": 3, "batch": 700}, {"batch": 4, "policy": "uniform"}],
    ids=str,
)
def test_same_bits_on_any_ranks_kernels_and_stops(quinkit, rng, keys):
    sources = problem(quinkit, rng, dtype=np.float32)[2]
    play(quinkit, **sources, **keys)
    first = quinkit.bits()
    quinkit.run("--fresh", "--max-steps", 3, ranks=3, status=75)
    quinkit.run("--max-steps", 5, "--set", "stages.s.kernel=portable", status=75)
    quinkit.run("--set", "stages.s.kernel=portable", ranks=4)
    assert quinkit.bits() == first


def imported(quinkit, weights, inverses):
    return {"weights": quinkit.save("w.npy", weights), "a_inverse": quinkit.save("inverse.npy", inverses)}


@pytest.mark.parametrize(
    "features, dtype",
    [
        (8, np.float32),
        (3, np.float32),
        (10, np.float64),
        (13, np.float64),
        (15, np.float32),
        (37, np.float32),
        (20, np.float64),
    ],
)
def test_an_imported_model_selects_and_ranks(quinkit, rng, features, dtype):
    x, weights = rng.normal(size=(30_001, features)).astype(dtype), rng.normal(size=(11, features))
    roots = rng.normal(size=(11, features, 2 * features))
    keys = {"contexts": quinkit.save("x.npy", x), "model": imported(quinkit, weights, roots @ roots.transpose(0, 2, 1))}
    scores = x @ weights.T + np.linalg.norm(x @ roots, axis=2).T
    np.testing.assert_allclose(play(quinkit, **keys)["scores"], scores.max(1), rtol=1e-4)
    first = quinkit.bits()
    quinkit.configure(task="bandit", top=12, batch=9000, **keys)
    quinkit.run("--fresh", "--max-steps", 2, ranks=2, status=75)
    quinkit.run(ranks=3)
    assert first.items() <= quinkit.bits().items()
    ranked = quinkit.results()
    np.testing.assert_allclose(ranked["ranked_scores"][:, :11], -np.sort(-scores), rtol=1e-4, atol=1e-4)
    assert (ranked["ranked_actions"][:, 0] == ranked["actions"]).all() and (ranked["ranked_actions"][:, 11] == -1).all()
    play(quinkit, policy="thompson", **keys)
    first = quinkit.bits()
    play(quinkit, policy="thompson", kernel="portable", **keys)
    assert quinkit.bits() == first


@pytest.mark.parametrize("features, dtype", [(8, np.float32), (18, np.float32), (19, np.float64)])
def test_hundreds_of_actions_of_which_far_ones_tie(quinkit, rng, features, dtype):
    x, weights = rng.normal(size=(3001, features)).astype(dtype), rng.normal(size=(301, features))
    roots = rng.normal(size=(301, features, 2 * features))
    weights[-50:], roots[-50:] = weights[:50], roots[:50]
    keys = {"contexts": quinkit.save("x.npy", x), "model": imported(quinkit, weights, roots @ roots.transpose(0, 2, 1))}
    scores = x @ weights.T + np.linalg.norm(x @ roots, axis=2).T
    result = play(quinkit, **keys)
    np.testing.assert_allclose(result["scores"], scores.max(1), rtol=1e-4)
    np.testing.assert_allclose(scores[np.arange(len(x)), result["actions"]], scores.max(1), rtol=1e-4)
    tuned = quinkit.bits()
    play(quinkit, kernel="portable", **keys)
    assert quinkit.bits() == tuned


def test_ties_are_drawn_evenly_and_thompson_draws_normally(quinkit):
    contexts = quinkit.save("x.npy", np.ones((60_000, 1), np.float32))
    model = imported(quinkit, np.array([[1.0], [0], [1], [1]]), np.ones((4, 1, 1)))
    shares = np.bincount(play(quinkit, contexts=contexts, model=model)["actions"]) / 60_000
    np.testing.assert_allclose(shares, [1 / 3, 0, 1 / 3, 1 / 3], atol=0.008)
    model = imported(quinkit, np.array([[0.0], [1]]), np.array([[[0.25]], [[0.75]]]))
    chosen = play(quinkit, contexts=contexts, model=model, policy="thompson")["actions"]
    assert chosen.mean() == pytest.approx(
        0.8413, abs=0.006
    )  # the two scores differ by a normal of mean 1 and variance 1


def test_folds_hold_each_row_out(quinkit, rng):
    x, rewards, sources = problem(quinkit, rng, rows=103)
    result = play(quinkit, 3, feedback="full", folds=4, policy="greedy", **sources)
    assert sorted(np.bincount(result["folds"])) == [25, 26, 26, 26] and (np.diff(result["folds"]) < 0).any()
    for fold in range(4):
        held = result["folds"] == fold
        scores = with_one(x)[held] @ ridge(with_one(x)[~held], rewards[~held]).T
        assert result["actions"][held].tolist() == scores.argmax(1).tolist()
    np.testing.assert_allclose(result["weights"], ridge(with_one(x), rewards))


def test_folds_may_be_given(quinkit, rng):
    x, rewards, sources = problem(quinkit, rng, rows=103)
    folds = rng.choice([3, 10, 7], 103, p=[0.7, 0.2, 0.1])
    result = play(quinkit, 3, feedback="full", folds=quinkit.save("f.npy", folds), policy="greedy", **sources)
    assert result["folds"].tolist() == np.unique(folds, return_inverse=True)[1].tolist()
    for fold in (3, 7, 10):
        scores = with_one(x)[folds == fold] @ ridge(with_one(x)[folds != fold], rewards[folds != fold]).T
        assert result["actions"][folds == fold].tolist() == scores.argmax(1).tolist()
    single = rewards.mean(0).max()
    assert result["gap_closed"] == pytest.approx((result["mean_reward"] - single) / (rewards.max(1).mean() - single))
    quinkit.refuses("folds", task="bandit", folds=quinkit.save("f.npy", folds * 0), **sources)


def test_wide_and_long_tables_join_on_keys(quinkit):
    contexts = {"path": quinkit.save("x.csv", "id,size\na,1\nb,2\nlonely,3\nc,4\n"), "key": "id"}
    wide = {"path": quinkit.save("w.csv", "fast,slow,id\n1,0,c\n9,9,spare\n0,2,a\n3,,b\n"), "key": "id", "missing": 0}
    rows = "c;slow;0\nc;fast;1\na;slow;2\na;fast;0\nb;fast;3\nspare;fast;9\n"
    long = {**wide, "path": quinkit.save("l.csv", "id;how;gain\n" + rows), "action": "how", "value": "gain"}
    found = []
    for ranks, rewards in ((1, wide), (3, long)):
        quinkit.configure(task="bandit", contexts=contexts, rewards=rewards, feedback="full")
        warnings = quinkit.run("--fresh", ranks=ranks).stderr
        assert "'lonely'" in warnings and "'spare'" in warnings
        found.append(quinkit.bits())
    result = quinkit.results()
    assert found[0] == found[1] and result["baselines/oracle"] == 2 and result["unmatched/contexts"] == 1
    np.testing.assert_allclose(result["weights"], ridge(with_one([1, 2, 4]), np.array([[0, 2], [3, 0], [1, 0]])))
    quinkit.refuses("'b'", "'slow'", "missing", task="bandit", contexts=contexts, rewards={**long, "missing": "error"})
    quinkit.save("l.csv", "id;how;gain\n" + rows + "a;fast;5\n")
    quinkit.refuses("row 6", "repeats", task="bandit", contexts=contexts, rewards=long)


def test_a_saved_model_treats_new_rows_alike_and_goes_on_learning(quinkit, rng):
    size, colour = rng.normal(50, 9, 400), rng.choice(["red", "blue"], 400)
    label = np.where((size > 50) == (colour == "red"), "10", "9.0")
    lines = [f"{s},{c},{k}\n" for s, c, k in zip(size, colour, label, strict=True)]
    quinkit.save("old.csv", "size,colour,kind\n" + "".join(lines[:300]))
    quinkit.save(
        "new.csv", "kind,colour,size\n" + "".join(",".join(n.strip().split(",")[::-1]) + "\n" for n in lines[300:])
    )
    contexts = {"path": "old.csv", "drop": ["kind"], "categorical": ["colour"], "scale": "standard"}
    old = play(
        quinkit, contexts=contexts, labels={"path": "old.csv", "columns": ["kind"]}, feedback="full", policy="greedy"
    )
    assert old["action_names"].tolist() == [b"9", b"10"]
    x = np.c_[size, colour == "blue", colour == "red"]
    x = with_one((x - x[:300].mean(0)) / x[:300].std(0))
    model = {"path": quinkit.output.rename(quinkit.folder / "model.h5"), "stage": "s"}
    chosen = play(quinkit, 2, contexts="new.csv", model=model)
    np.testing.assert_allclose(chosen["scores"], (x[300:] @ old["weights"].T).max(1))
    more = play(
        quinkit, 2, contexts="new.csv", labels={"path": "new.csv", "columns": ["kind"]}, model=model, feedback="full"
    )
    np.testing.assert_allclose(more["weights"], ridge(x, np.c_[label == "9.0", label == "10"]), atol=1e-10)
    quinkit.refuses("'size'", task="bandit", contexts=quinkit.save("other.csv", "colour,length\nred,1\n"), model=model)
    quinkit.refuses("ridge", task="bandit", contexts="new.csv", model=model, ridge=2)


def test_refusals(quinkit):
    def array(name, values):
        return quinkit.save(name + ".npy", np.array(values, float))

    def refuses(*phrases, **keys):
        quinkit.refuses(*phrases, **{"task": "bandit", "contexts": array("x", [[1], [2], [3]]), **keys}, ranks=2)

    rewards, column = array("r", [[1, 0]] * 3), array("c", [1, 0, 1])
    refuses("row 2", "column 1", "NaN", rewards=array("nan", [[1, 0], [1, 0], [1, np.nan]]))
    refuses("has 2 rows", "has 3", rewards=array("short", [[1, 0]] * 2))
    refuses("row 2", "allows no action", rewards=rewards, allowed=array("a", [[1, 1], [0, 1], [0, 0]]))
    refuses("row 1", "propensity", logged={"actions": column, "rewards": column, "propensities": column})
    refuses("needs feedback")
    refuses("matrix 1", "positive definite", model=imported(quinkit, np.ones((2, 1)), np.array([[[1.0]], [[-1]]])))
    huge = quinkit.save("huge.npy", np.array([[1], [1], [1e30]], np.float32))
    refuses("row 2", "overflows", contexts=huge, model=imported(quinkit, np.ones((2, 1)), np.ones((2, 1, 1))))


def test_the_example_recommends_a_miner(quinkit):
    done = quinkit.call("run", quinkit.root / "config/miners.yaml", "--output", "run.h5", ranks=2)
    learned, advice = quinkit.results("learned"), quinkit.results("advice")
    scores = np.loadtxt(quinkit.root / "inputs/miners/scores.csv", delimiter=",", skiprows=1, usecols=2).reshape(-1, 5)
    assert learned["baselines/single_best"] == pytest.approx(scores.mean(0).max())
    assert learned["mean_reward"] == pytest.approx(scores[np.arange(len(scores)), learned["actions"]].mean())
    assert learned["mean_reward"] > scores.mean(0).max()
    assert f"chose '{advice['chosen'][0].decode()}' for 'log120'" in done.stdout


def test_a_model_of_costs_does_not_learn_from_labels(quinkit, rng):
    *_, keys = problem(quinkit, rng, rows=50, actions=2)
    later = {"contexts": keys["contexts"], "labels": quinkit.save("y.npy", np.arange(50) % 2), "model": {"stage": "t"}}
    quinkit.configure({"t": {"task": "bandit", **keys, "minimize": True}, "s": {"task": "bandit", **later}})
    assert "no use with labels" in quinkit.run(status=2).stderr


def test_check_refuses_costs_beside_labels(quinkit):
    contexts, labels = quinkit.save("x.npy", np.eye(4)), quinkit.save("y.npy", np.arange(4) % 2)
    quinkit.configure(task="bandit", contexts=contexts, labels=labels, minimize=True)
    assert "stages.s.minimize: has no use with labels" in quinkit.call("check", "run.yaml", status=2).stderr


def test_a_ridge_beside_an_imported_model_gets_a_warning(quinkit):
    keys = {"task": "bandit", "contexts": quinkit.save("x.npy", np.eye(2))}
    keys["model"] = imported(quinkit, np.eye(2), np.eye(2))
    for ridge, is_warned in [(1, False), (3, True)]:
        quinkit.configure(**keys, ridge=ridge)
        assert ("ridge: has no effect" in quinkit.run("--fresh").stderr) == is_warned
