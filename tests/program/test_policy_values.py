"""Estimates from logged data, against their formulas and against truths that are known."""

import math

import numpy as np
import pytest

LOGGING = np.array([0.5, 0.3, 0.2])


def make_log(quinkit, rng, rows, prefix=""):
    x, taken = rng.normal(size=(rows, 2)), rng.choice(3, rows, p=LOGGING)
    means = 1 + x[:, :1] * [-1, 0, 1] + [0, 0.3, 0]
    columns = {
        "actions": taken,
        "rewards": means[np.arange(rows), taken] + rng.normal(size=rows),
        "propensities": LOGGING[taken],
    }
    logged = {name: quinkit.save(f"{prefix}{name}.npy", values) for name, values in columns.items()}
    stage = {"task": "bandit", "contexts": quinkit.save(f"{prefix}x.npy", x), "logged": logged}
    return stage, np.c_[x, np.ones(rows)], taken, columns["rewards"], means


def second_round(x, taken, rewards):
    """Each action's mean and width for the second half of the rows, by ridge regression on the first."""
    half, means, widths = len(x) // 2, [], []
    for action in range(3):
        seen = (taken == action) & (np.arange(len(x)) < half)
        inverse = np.linalg.inv(np.eye(3) + x[seen].T @ x[seen])
        means.append(x[half:] @ inverse @ x[seen].T @ rewards[seen])
        widths.append(np.sqrt(np.einsum("ni,ij,nj->n", x[half:], inverse, x[half:])))
    return np.array(means).T, np.array(widths).T


@pytest.mark.parametrize("policy", ["greedy", "uniform", "target"])
def test_rows_are_weighted_by_the_policys_probabilities(quinkit, rng, policy):
    stage, x, taken, rewards, _ = make_log(quinkit, rng, 4000)
    expected = np.r_[np.zeros((2000, 3)), second_round(x, taken, rewards)[0]]
    best = expected == expected.max(1, keepdims=True)  # in the first round all tie
    chances = {"greedy": best / best.sum(1, keepdims=True), "uniform": np.full((4000, 3), 1 / 3)}.get(policy)
    if policy == "target":
        chances = rng.dirichlet(np.ones(3), 4000)
        stage["logged"]["target"] = quinkit.save("p.npy", chances)
    result = quinkit.cluster(3, policy=policy.replace("target", "linucb"), batch=2000, **stage)
    chance = chances[np.arange(4000), taken]
    weights = chance / LOGGING[taken]
    robust = (chances * expected).sum(1) + weights * (rewards - expected[np.arange(4000), taken])
    for name, value in {
        "estimates/replay": np.average(rewards, weights=chance),
        "estimates/ips": (weights * rewards).mean(),
        "estimates/snips": np.average(rewards, weights=weights),
        "estimates/dr": robust.mean(),
        "effective_sample_size": weights.sum() ** 2 / (weights**2).sum(),
        "matches": (result["actions"] == taken).sum(),
    }.items():
        assert result[name] == pytest.approx(value), name
    margin = 1.96 * robust.std() / 4000**0.5
    np.testing.assert_allclose(result["intervals/dr"], robust.mean() + np.array([-margin, margin]), 1e-5)


def test_thompsons_probabilities_are_those_of_its_draws(quinkit, rng):
    stage, x, taken, rewards, _ = make_log(quinkit, rng, 2000)
    means, widths = second_round(x, taken, rewards)
    draws = (means + 8 * widths * rng.normal(size=(2000, 1000, 3))).argmax(2)
    chance = np.r_[np.full(1000, 1 / 3), (draws == taken[1000:]).mean(0)]
    result = quinkit.cluster(policy="thompson", alpha=8, batch=1000, **stage)
    assert result["estimates/ips"] == pytest.approx((chance / LOGGING[taken] * rewards).mean(), abs=0.005)


@pytest.mark.parametrize(
    "keys", [{"policy": "uniform"}, {"policy": "thompson", "alpha": 4}, {"policy": "forest", "trees": 4}], ids=str
)
def test_intervals_cover_the_truth_as_often_as_they_say(quinkit, rng, keys):
    trials, rows = 100, 500
    logs = [make_log(quinkit, rng, rows, f"{trial}-") for trial in range(trials)]
    quinkit.configure({f"s{trial}": {**log[0], **keys} for trial, log in enumerate(logs)})
    quinkit.run()
    covered = dict.fromkeys(["ips", "snips", "dr"], 0)
    for trial, (*_, means) in enumerate(logs):
        result = quinkit.results(f"s{trial}")
        truth = 1.1 if keys["policy"] == "uniform" else means[np.arange(rows), result["actions"]].mean()
        for name in covered:
            covered[name] += result[f"intervals/{name}"][0] <= truth <= result[f"intervals/{name}"][1]
    assert min(covered.values()) >= 0.95 * trials - 3 * math.sqrt(0.05 * 0.95 * trials), covered
    assert keys["policy"] != "uniform" or max(covered.values()) < trials, covered


def test_little_evidence_is_warned_of(quinkit, rng):
    stage = make_log(quinkit, rng, 3000)[0]

    def warnings(**keys):
        quinkit.configure(policy="uniform", **{**stage, "logged": {**stage["logged"], **keys}})
        return quinkit.run("--fresh").stderr

    assert "warning" not in warnings()
    assert "rewards that are not 0" in warnings(rewards=quinkit.save("rare.npy", (np.arange(3000) < 5) * 1.0))
    assert "never does" in warnings(target=quinkit.save("p.npy", np.full((3000, 6), 1 / 6)))
    stage["logged"]["target"] = quinkit.save("p.npy", np.full((3000, 3), 0.5))
    quinkit.refuses("p.npy, row 0", "1.5", **stage)


def test_large_numbers_name_logged_actions(quinkit, rng):
    stage, x, taken, rewards, _ = make_log(quinkit, rng, 400)
    quinkit.save("actions.npy", 2**60 + taken)
    result = quinkit.cluster(2, policy="greedy", **stage)
    assert [int(name) - 2**60 for name in result["action_names"]] == [0, 1, 2]
    own = x[taken == 1]
    np.testing.assert_allclose(
        result["weights"][1], np.linalg.solve(np.eye(3) + own.T @ own, own.T @ rewards[taken == 1])
    )
