import numpy as np
import pytest


def squared_distances(x, centroids):
    return ((x[:, None, :].astype(float) - centroids[None]) ** 2).sum(2)


def plain_lloyd(x, centroids, tolerance=0, unit=False):
    """Returns the centroids and the iterations, counted as scikit-learn counts them."""
    for iteration in range(1, 301):
        labels = squared_distances(x, centroids).argmin(1)
        moved = np.array([x[labels == c].mean(0) for c in range(len(centroids))])
        if unit:
            moved /= np.linalg.norm(moved, axis=1, keepdims=True)
        shift, centroids = ((moved - centroids) ** 2).sum(), moved
        if shift <= tolerance * x.var(0).mean():
            return centroids, iteration
    raise AssertionError("no convergence")


@pytest.mark.parametrize("tolerance, ranks", [(0, 1), (1e-2, 3)])
def test_results_are_those_of_plain_lloyd(quinkit, rng, tolerance, ranks):
    x = rng.normal(size=(1500, 5)) * [1, 2, 3, 4, 5]
    start = {"path": quinkit.save("start.npy", x[:7])}
    result = quinkit.cluster(ranks, data=quinkit.save("x.npy", x), init=start, tolerance=tolerance)
    centroids, iterations = plain_lloyd(x, x[:7], tolerance)
    distances = squared_distances(x, centroids)
    np.testing.assert_allclose(result["centroids"], centroids, rtol=1e-12)
    np.testing.assert_allclose(result["distances"], np.sqrt(distances.min(1)), rtol=1e-10)
    assert result["labels"].tolist() == distances.argmin(1).tolist()
    assert result["sizes"].tolist() == np.bincount(distances.argmin(1)).tolist()
    assert result["inertia"] == pytest.approx(distances.min(1).sum(), rel=1e-12)
    assert result["iterations"] == iterations == len(result["history/inertia"])
    assert result["history/inertia"][-1] == result["inertia"]


def test_cosine_clusters_directions(quinkit, rng):
    x = rng.normal(size=(800, 20)) * rng.lognormal(sigma=3, size=(800, 1))
    start = {"path": quinkit.save("start.npy", x[:5])}
    result = quinkit.cluster(2, data=quinkit.save("x.npy", x), init=start, metric="cosine", tolerance=0)
    unit = x / np.linalg.norm(x, axis=1, keepdims=True)
    centroids = plain_lloyd(unit, unit[:5], unit=True)[0]
    np.testing.assert_allclose(result["centroids"], centroids, atol=1e-12)
    np.testing.assert_allclose(result["distances"], 1 - (unit @ centroids.T).max(1), atol=1e-12)
    assert result["inertia"] == pytest.approx(result["distances"].sum())


def test_a_weight_counts_as_that_many_copies(quinkit, rng):
    x, weights = rng.normal(size=(400, 3)), rng.integers(0, 4, 400)
    keys = {"init": {"path": quinkit.save("start.npy", x[:4])}, "tolerance": 0}
    weighted = quinkit.cluster(2, data=quinkit.save("x.npy", x), weights=quinkit.save("w.npy", weights), **keys)
    copied = quinkit.cluster(data=quinkit.save("copies.npy", np.repeat(x, weights, axis=0)), **keys)
    np.testing.assert_allclose(weighted["centroids"], copied["centroids"], rtol=1e-12)
    assert weighted["inertia"] == pytest.approx(copied["inertia"], rel=1e-12)
    assert weighted["sizes"].sum() == 400


def test_the_best_restart_is_kept(quinkit, rng):
    x = rng.normal(size=(500, 2))
    result = quinkit.cluster(data=quinkit.save("x.npy", x), k=12, init="random", restarts=6)
    assert len(set(result["restarts/inertia"])) == 6
    assert result["inertia"] == result["restarts/inertia"].min()
    assert result["labels"].tolist() == squared_distances(x, result["centroids"]).argmin(1).tolist()


@pytest.mark.parametrize("rule, centroids", [("keep", [1, 10.5, 99]), ("relocate", [0.5, 10.5, 2])])
def test_empty_clusters(quinkit, rule, centroids):
    data, start = quinkit.save("x.csv", "0\n1\n2\n10\n11\n"), quinkit.save("start.csv", "0\n10\n99\n")
    assert quinkit.cluster(4, data=data, init={"path": start}, empty=rule)["centroids"].ravel().tolist() == centroids


@pytest.mark.parametrize(
    "keys",
    [
        {"init": "kmeans||", "k": 300, "metric": "cosine"},
        {"init": "kmeans++", "k": 9, "restarts": 3, "weights": {"generate": "uniform", "shape": [4000]}},
    ],
)
def test_the_same_bits_on_any_ranks_threads_and_kernel(quinkit, keys):
    quinkit.configure(data={"generate": "blobs", "shape": [4000, 21]}, max_iterations=8, **keys)
    quinkit.run(OMP_NUM_THREADS="1")
    expected = quinkit.bits()
    quinkit.run("--fresh", "--set", "stages.s.kernel=portable", OMP_NUM_THREADS="3")
    assert quinkit.bits() == expected
    quinkit.run("--fresh", "--max-steps", 3, ranks=4, status=75)
    quinkit.run(ranks=3)
    assert quinkit.bits() == expected


def test_a_saved_model_labels_new_rows_as_it_did_its_own(quinkit, rng):
    rows = [(size, "ab"[i % 2], 100 * mass) for i, (size, mass) in enumerate(rng.normal(size=(60, 2)).tolist())]
    quinkit.save("old.csv", "size,kind,mass\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    quinkit.save("new.csv", "mass;note;Kind;size\n" + "".join(f"{c};x;{b};{a}\n" for a, b, c in rows[:2]))
    trained = quinkit.cluster(
        data={"path": "old.csv", "categorical": ["kind"], "scale": "standard"}, k=4, metric="cosine"
    )
    quinkit.output.rename(quinkit.folder / "model.h5")
    model = {"path": "model.h5", "stage": "s"}
    labelled = quinkit.cluster(3, data="new.csv", model=model)
    assert labelled["labels"].tolist() == trained["labels"][:2].tolist()
    assert labelled["distances"].tolist() == trained["distances"][:2].tolist()
    quinkit.refuses("'mass'", "the model", data=quinkit.save("other.csv", "size,kind\n1,a\n"), model=model)
    quinkit.refuses("stages.s.k", "model", data="new.csv", model=model, k=3)


def test_bad_input_is_named_and_loses_nothing(quinkit, rng):
    x = rng.normal(size=(50, 2)).astype(np.float32)
    good = quinkit.save("x.npy", x)
    quinkit.cluster(data=good, k=2)

    def with_row_47(value):
        return quinkit.save("bad.npy", np.where(np.arange(50)[:, None] == 47, np.float32(value), x))

    quinkit.refuses("bad.npy, row 47", "NaN", data=with_row_47(np.nan), k=2, ranks=3)
    quinkit.refuses("bad.npy, row 47", "zeros", data=with_row_47(0), k=2, metric="cosine", ranks=2)
    quinkit.refuses("bad.npy", "precision: float64", data=with_row_47(1e30), k=2)
    quinkit.refuses("k is 51", "50 rows", data=good, k=51)
    quinkit.refuses("'k' is missing", data=good)
    quinkit.refuses("[50, 2]", "[3, 2]", data=good, k=3, init={"path": good})
    quinkit.refuses("w.npy, row 9", "negative", data=good, k=2, weights=quinkit.save("w.npy", 8.5 - np.arange(50)))
    quinkit.refuses("w.npy", "49 rows", data=good, k=2, weights=quinkit.save("w.npy", np.ones(49)))
    quinkit.refuses("w.npy", "all weights", data=good, k=2, weights=quinkit.save("w.npy", np.zeros(50)))
    quinkit.refuses("memory", data={"generate": "normal", "shape": [10**12, 100]}, k=2, ranks=2)


@pytest.mark.parametrize(("columns", "kind", "weighted"), [(1, "f8", False), (5, "f4", True), (21, "f8", True)])
def test_scores_and_covariances(quinkit, rng, columns, kind, weighted):
    rows = (rng.normal(size=(2500, columns)) * np.geomspace(1e-3, 10, columns) + 100).astype(kind)
    weights = rng.integers(0, 9, len(rows)) / 4 if weighted else np.ones(len(rows))
    keys = {"data": quinkit.save("x.npy", rows), "k": 3, "max_iterations": 2, "scores": True, "covariances": True}
    result = quinkit.cluster(**keys, weights=quinkit.save("w.npy", weights) if weighted else None)
    expected = quinkit.bits()
    quinkit.run("--fresh", ranks=3)
    assert quinkit.bits() == expected

    groups = [(rows[mine].astype(float), weights[mine]) for mine in result["labels"] == np.arange(3)[:, None]]
    means = np.array([np.average(x, 0, w) for x, w in groups])
    for (x, w), found in zip(groups, result["covariances"], strict=True):
        sizes = np.sqrt(np.outer(found.diagonal(), found.diagonal()))
        np.testing.assert_allclose(found / sizes, np.cov(x.T, aweights=w, bias=True) / sizes, atol=1e-9)
    apart = [(np.linalg.norm(x - mean, axis=1), w) for (x, w), mean in zip(groups, means, strict=True)]
    between = [w.sum() for _, w in groups] @ ((means - np.average(rows, 0, weights)) ** 2).sum(axis=1)
    within = sum(w @ d**2 for d, w in apart)
    assert result["calinski_harabasz"] == pytest.approx(between / within * (len(rows) - 3) / 2, 1e-5)
    radii = [np.average(d, weights=w) for d, w in apart]
    overlaps = [
        [(radii[a] + radii[b]) / np.linalg.norm(means[a] - means[b]) for b in {0, 1, 2} - {a}] for a in range(3)
    ]
    assert result["davies_bouldin"] == pytest.approx(np.max(overlaps, axis=1).mean(), 1e-5)


def test_scores_need_two_clusters(quinkit):
    result = quinkit.cluster(data=quinkit.save("x.npy", np.ones((5, 2))), k=2, scores=True, covariances=True)
    assert np.isnan([result["calinski_harabasz"], result["davies_bouldin"]]).all() and not result["covariances"].any()


def test_many_empty_clusters_take_the_same_rows_on_any_ranks(quinkit, rng):
    rows = quinkit.save("x.npy", rng.integers(0, 60, size=(3000, 2)).astype(float))  # with ties
    keys = {"data": rows, "init": {"path": quinkit.save("far.npy", np.full((600, 2), -5.0))}, "max_iterations": 3}
    assert (quinkit.cluster(**keys)["sizes"] > 0).sum() > 300
    expected = quinkit.bits()
    quinkit.cluster(4, **keys)
    assert quinkit.bits() == expected


def test_a_start_with_its_columns_in_another_order_is_refused(quinkit):
    data = quinkit.save("x.csv", "x,y\n0,9\n1,9\n9,0\n9,1\n")
    start = quinkit.save("start.csv", "Y,x\n9,0\n0,9\n")
    quinkit.refuses("init", "'Y' where the data has 'x'", data=data, init={"path": start})
    assert quinkit.cluster(data=data, init={"path": start, "columns": ["x", "Y"]})["labels"].tolist() == [0, 0, 1, 1]
