"""The estimators, beside scikit-learn's and beside formulas."""

import pickle

import numpy as np
import pandas as pd
import pytest
import quinkit
from scipy import sparse
from sklearn import cluster, neighbors
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils.estimator_checks import parametrize_with_checks


def expected_failures(estimator):
    kinds = ("dense", "sparse") if isinstance(estimator, quinkit.KMeans) else ()
    return {f"check_sample_weight_equivalence_on_{kind}_data": "the start is random" for kind in kinds}


@parametrize_with_checks(
    [
        quinkit.KMeans(3, n_init=2),
        quinkit.KNeighborsTransformer(),
        quinkit.KNeighborsTransformer(metric="cosine"),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, pd.DataFrame, sparse.csr_array, sparse.coo_matrix])
def test_kmeans_is_lloyds_algorithm(rng, form):
    x = rng.normal(size=(500, 9)) * (rng.random((500, 9)) < 0.7) * (np.arange(9) != 4)
    weights, init = rng.random(500), x[:6] + 0.01
    ours = quinkit.KMeans(6, init=init, tol=0).fit(form(x), sample_weight=weights)
    theirs = cluster.KMeans(6, init=init, tol=0).fit(x, sample_weight=weights)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    new = rng.normal(size=(50, 9))
    np.testing.assert_array_equal(ours.predict(form(new)), theirs.predict(new))
    np.testing.assert_allclose(ours.transform(form(new)), theirs.transform(new))
    assert ours.score(form(new)) == pytest.approx(theirs.score(new))


def test_cosine_clusters_by_direction(rng):
    x = rng.normal(size=(300, 5)) * rng.lognormal(size=(300, 1))
    model = quinkit.KMeans(4, metric="cosine").fit(x)
    similarities = normalize(x) @ model.cluster_centers_.T
    np.testing.assert_array_equal(model.labels_, similarities.argmax(1))
    np.testing.assert_allclose(model.transform(x), 1 - similarities, atol=1e-12)


def test_a_sparse_matrix_with_repeats_and_zeros_is_left_as_it_was():
    x = sparse.csr_matrix(([1.0, 2.0, 0.0, 4.0, 5.0], [2, 2, 0, 1, 0], [0, 3, 5]), (2, 3))
    before = x.data.copy(), x.indices.copy()
    assert sorted(quinkit.KMeans(2).fit(x).cluster_centers_.tolist()) == [[0, 0, 3], [5, 4, 0]]
    np.testing.assert_array_equal((x.data, x.indices), before)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_graph_is_scikit_learns(rng, metric, mode, form):
    """With 25 of 40 rows, some neighbours have a negative cosine."""
    x, queries = rng.normal(size=(40, 4)), rng.normal(size=(7, 4))
    for size in (1, 3, 25):
        ours = quinkit.KNeighborsTransformer(size, mode=mode, metric=metric)
        theirs = neighbors.KNeighborsTransformer(n_neighbors=size, mode=mode, metric=metric)
        for found, expected in (
            (ours.fit_transform(form(x)), theirs.fit_transform(x)),
            (ours.transform(form(queries)), theirs.transform(queries)),
            (ours.transform(sparse.csr_matrix(queries)), theirs.transform(queries)),
            (ours.transform(queries), theirs.transform(queries)),
        ):
            np.testing.assert_array_equal(found.indices, expected.indices)
            np.testing.assert_allclose(found.data, expected.data, atol=1e-7)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_rows_that_share_nothing_get_whole_lists(form):
    x = np.vstack([np.eye(6), np.zeros((2, 6)), np.eye(6)[:1]])
    graph = quinkit.KNeighborsTransformer(3, metric="cosine").fit_transform(form(x))
    ids, distances = graph.indices.reshape(9, 4), graph.data.reshape(9, 4)
    assert ids[:, 0].tolist() == list(range(9)) and all(len(set(row)) == 4 for row in ids)
    np.testing.assert_allclose(distances, np.sort(pairwise_distances(x, metric="cosine"))[:, :4], atol=1e-12)


def test_an_approximate_graph_reaches_its_recall(rng):
    x = (rng.normal(size=(300, 16))[rng.integers(300, size=30_000)] + rng.normal(size=(30_000, 16)) / 2).astype("f4")
    model = quinkit.KNeighborsTransformer(10, recall=0.9)
    found = model.fit_transform(x).indices.reshape(-1, 11)[:500]
    true = neighbors.NearestNeighbors(n_neighbors=11).fit(x).kneighbors(x[:500], return_distance=False)
    recall = np.mean([len(set(a[1:]) & set(b[1:])) / 10 for a, b in zip(found, true, strict=True)])
    assert 0.88 < recall < 1 and abs(model.recall_ - recall) < 0.04


def test_linucb_is_its_formula(rng):
    x, actions, rewards = rng.normal(size=(400, 3)), rng.integers(4, size=400), rng.normal(size=400)
    model = quinkit.LinUCB(5, alpha=0.7, ridge=2)
    assert set(model.predict(x)) == set(range(5))
    for part in np.array_split(np.arange(400), [1, 2, 150]):
        model = pickle.loads(pickle.dumps(model.partial_fit(x[part], actions[part], rewards[part])))
    z, scores = np.column_stack([x, np.ones(400)]), []
    for action in range(5):
        inverse = np.linalg.inv(2 * np.eye(4) + z[actions == action].T @ z[actions == action])
        weights = inverse @ z[actions == action].T @ rewards[actions == action]
        np.testing.assert_allclose([*model.coef_[action], model.intercept_[action]], weights, atol=1e-10)
        scores.append(z @ weights + 0.7 * np.sqrt(np.einsum("ij,jk,ik->i", z, inverse, z)))
    np.testing.assert_array_equal(model.predict(x), np.argmax(scores, 0))
    assert not model.fit(x[:1, :2], [0], [0]).coef_.any()


def test_the_forest_learns_which_action_wins_where(rng):
    x = pd.DataFrame(rng.normal(size=(600, 3)), columns=["a", "b", "noise"])
    rewards = pd.DataFrame({"left": x.a < 0, "right": x.a >= 0, "even": 0.5}).astype(float)
    x.loc[::9, "b"] = np.nan
    pipeline = make_pipeline(StandardScaler(), quinkit.ForestSelector(20))
    assert cross_val_score(pipeline, x, rewards, cv=3).min() > 0.9
    model = pickle.loads(pickle.dumps(quinkit.ForestSelector(20).fit(x, rewards)))
    assert model.feature_importances_.argmax() == 0
    new = pd.DataFrame([[-2, np.nan, 0], [2, 0, 0]], columns=x.columns)
    assert model.action_names_[model.predict(new)].tolist() == ["left", "right"]
    with pytest.raises(ValueError, match="in that order"):
        model.score(x, rewards[["right", "left", "even"]])
    with pytest.raises(NotFittedError):
        clone(model).predict(new)


def test_a_pickle_names_nothing_private(rng):
    x = rng.normal(size=(30, 2))
    for model in (quinkit.KMeans(2).fit(x), quinkit.ForestSelector(2).fit(x, x)):
        assert b"quinkit._" not in pickle.dumps(model)


X = np.arange(20.0).reshape(10, 2)


@pytest.mark.parametrize(
    ("work", "error", "message"),
    [
        (lambda: quinkit.KMeans(11).fit(X), ValueError, "^n_clusters is 11, .* smaller n_clusters$"),
        (lambda: quinkit.KMeans(2.5).fit(X), TypeError, "n_clusters"),
        (lambda: quinkit.KMeans(2, tol=np.nan).fit(X), ValueError, "tol is NaN"),
        (lambda: quinkit.KMeans(2, init="kmeans++").fit(X), ValueError, "init must be one of"),
        (lambda: quinkit.KMeans(2, init=X).fit(X), ValueError, r"init must have the shape \(2, 2\)"),
        (lambda: quinkit.KMeans(2, random_state=-1).fit(X), ValueError, "random_state"),
        (lambda: quinkit.KMeans(2).fit(np.where(X == 7, np.nan, X)), ValueError, "X, row 3, column 1: is NaN"),
        (lambda: quinkit.KMeans(2).fit(X.astype("f4") * 1e30), ValueError, "scale the values or use float64$"),
        (lambda: quinkit.KMeans(2).fit(X, sample_weight=-X[:, 0]), ValueError, "sample_weight"),
        (lambda: quinkit.KNeighborsTransformer(10).fit_transform(X), ValueError, "needs 11 rows"),
        (lambda: quinkit.KNeighborsTransformer(recall=0).fit(X), ValueError, "recall"),
        (lambda: quinkit.KNeighborsTransformer().fit(sparse.eye(10**5)), ValueError, "metric='cosine'"),
        (lambda: quinkit.LinUCB(2).fit(X, [0.5] * 10, X[:, 0]), ValueError, "from 0 to 1, not 0.5"),
        (lambda: quinkit.LinUCB(2).fit(X, [0] * 10, X), ValueError, "rewards must have one value for each"),
        (lambda: quinkit.LinUCB(2).fit(X, [0] * 10, [np.nan] * 10), ValueError, "NaN"),
        (lambda: quinkit.ForestSelector().fit(X, X[1:]), ValueError, "rewards has 9 rows"),
    ],
)
def test_errors_speak_of_pythons_arguments(work, error, message):
    with pytest.raises(error, match=message):
        work()


def test_a_warning_points_at_the_caller():
    with pytest.warns(ConvergenceWarning, match="fewer distinct rows than n_clusters") as caught:
        quinkit.KMeans(3).fit_transform(np.ones((9, 2)))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_centroids_that_are_not_finite_are_refused(kind):
    x = kind(np.eye(4))
    with pytest.raises(ValueError, match="NaN"):
        quinkit.KMeans(2, init=np.full((2, 4), np.nan)).fit(x)
    model = quinkit.KMeans(2).fit(x)
    model.cluster_centers_ = np.full((2, 4), np.nan)
    with pytest.raises(ValueError, match="NaN"):
        model.predict(x)


def test_transform_is_accurate_beside_an_outlier(rng):
    x = np.vstack([rng.normal(size=(50, 3)) + 1e8, [[-1e12, 0, 0]]])
    model = quinkit.KMeans(3).fit(x)
    expected = np.linalg.norm(x[:, None] - model.cluster_centers_, axis=2)
    np.testing.assert_allclose(model.transform(x), expected, rtol=1e-12)
