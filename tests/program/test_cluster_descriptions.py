"""What k-means says of its clusters, and of the choice of k."""

import re

import numpy as np
import pytest


def silhouette(distances, labels, weights):
    scores = []
    for row, own in enumerate(labels):
        others = (np.arange(len(labels)) != row) * weights
        means = {
            each: np.average(distances[row], weights=others * (labels == each))
            for each in set(labels)
            if (others * (labels == each)).any()
        }
        a, b = means.pop(own, None), min(means.values())
        scores.append(0 if a is None else (b - a) / max(a, b))
    return np.average(scores, weights=weights)


@pytest.mark.parametrize(("metric", "weighs", "ranks"), [("euclidean", False, 3), ("cosine", True, 2)])
def test_silhouette(quinkit, rng, metric, weighs, ranks):
    x = rng.normal(size=(300, 20))
    x[7] *= 100  # alone in its cluster
    weights = rng.random(300) * (rng.random(300) > 0.1) if weighs else np.ones(300)
    keys = {"weights": quinkit.save("w.npy", weights)} if weighs else {}
    found = quinkit.cluster(ranks, data=quinkit.save("x.npy", x), k=5, metric=metric, scores=True, **keys)
    unit = x / np.linalg.norm(x, axis=1, keepdims=True)
    distances = 1 - unit @ unit.T if metric == "cosine" else np.linalg.norm(x[:, None] - x, axis=2)
    assert found["silhouette"] == pytest.approx(silhouette(distances, found["labels"], weights), rel=1e-9)
    assert np.isnan(quinkit.cluster(data="x.npy", k=1, scores=True)["silhouette"])


def test_the_silhouette_of_many_rows_is_that_of_a_sample(quinkit, rng):
    x = (10.0 * (np.arange(30_000) >= 15_000) + rng.random(30_000))[:, None]
    found = quinkit.cluster(2, data=quinkit.save("x.npy", x), k=2, scores=True)
    assert found["silhouette"] == pytest.approx(1 - 1 / 3 / 10, abs=1e-3)


def test_a_sweep_marks_the_k_that_the_silhouette_favours(quinkit, rng):
    x = 20 * np.eye(4)[np.arange(800) % 4] + rng.normal(size=(800, 4))
    sweep = {"stages.s.k": [1, 2, 4, 6], "seed": [0, 1]}
    quinkit.configure(beside={"sweep": sweep, "report": True}, data=quinkit.save("x.npy", x), k=2, scores=True)
    printed = quinkit.run().stdout
    assert "favours stages.s.k = 4" in printed
    assert re.findall(r"^ +\d+ +(\d+) .*\*$", printed, re.MULTILINE) == ["4", "4"]
    assert "favours stages.s.k = 4" in next(quinkit.folder.glob("*.html")).read_text()


def test_clusters_are_described_in_the_tables_own_units(quinkit, rng):
    rich = np.arange(200) < 50
    lines = (f"{90_000 if each else 30_000},{60 - 35 * each},{rng.random()},{'<i>' if each else 'x'}" for each in rich)
    table = quinkit.save("x.csv", "\n".join(["income,age,noise,kind", *lines]))
    quinkit.configure(beside={"report": True}, data={"path": table, "scale": "numbers", "categorical": "auto"}, k=2)
    printed = quinkit.run(ranks=2).stdout
    found = quinkit.results()
    label = found["labels"][0]
    (words,) = re.findall(rf"cluster {label}, 50 rows: (.*)", printed)
    assert "high income (90,000)" in words and "low age (25)" in words and "noise" not in words
    assert re.search(r"high kind=<i> \(100%\)|low kind=x \(0%\)", words)
    page = (quinkit.folder / "run.html").read_text()
    assert "high income (90,000)" in page and "<i>" not in page


def test_the_report_describes_the_clusters_that_the_summary_leaves_out(quinkit):
    names = [f"{'long_' * 11}{at}" for at in range(800)]
    lines = [",".join(names), *(",".join(map(str, row)) for row in np.eye(800, dtype=int))]
    quinkit.configure(beside={"report": True}, data=quinkit.save("x.csv", "\n".join(lines)), k=800, init="random")
    assert "shows 788 more" in quinkit.run().stdout
    page = (quinkit.folder / "run.html").read_text()
    assert all(f"high {name} (1)" in page for name in names)
