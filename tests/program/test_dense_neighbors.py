"""Neighbours and near-duplicates of dense rows, against brute force."""

import numpy as np
import pytest
from driving import has_arrow
from similarity import groups_of

SETTINGS = ("partitions", "probes", "rounds")


def search(quinkit, ranks=1, **keys):
    return quinkit.cluster(ranks, task="lsh", **{"metric": "euclidean", **keys})


def embeddings(rng, rows, columns=12):
    x = rng.normal(size=(rows // 50, columns))[rng.integers(rows // 50, size=rows)] + rng.normal(size=(rows, columns))
    return (x / np.sqrt(np.arange(1, columns + 1))).astype(np.float32)


def distances(queries, x, metric="euclidean"):
    queries, x = queries.astype(float), x.astype(float)
    if metric == "cosine":
        return 1 - queries @ x.T / np.linalg.norm(queries, axis=1)[:, None] / np.linalg.norm(x, axis=1)
    return np.array([np.linalg.norm(x - query, axis=1) for query in queries])


def recall(found, queries, x, metric="euclidean", is_graph=True):
    """Of the first queries. It also checks their scores."""
    apart = distances(queries[:300], x, metric)
    if is_graph:
        np.fill_diagonal(apart, np.inf)
    own = np.take_along_axis(apart, found["neighbors"][:300], 1)
    np.testing.assert_allclose(found["scores"][:300], 1 - own if metric == "cosine" else own, atol=1e-6)
    assert (np.diff(np.sort(found["neighbors"])) > 0).all()
    return (own <= np.sort(apart)[:, own.shape[1] - 1, None] + 1e-7).mean()


def pairs_within(x, threshold):
    return [
        [row, row + 1 + at]
        for row in range(len(x))
        for at in np.flatnonzero(distances(x[[row]], x[row + 1 :]) <= threshold)
    ]


@pytest.mark.parametrize(
    ("metric", "rows", "columns", "refines"), [("cosine", 12_000, 8, False), ("euclidean", 70_000, 200, True)]
)
def test_a_target_is_reached_and_its_settings_repeat_it(quinkit, rng, metric, rows, columns, refines):
    x = embeddings(rng, rows, columns)
    keys = {"data": quinkit.save("x.npy", x), "metric": metric}
    tuned = search(quinkit, recall=0.95, **keys)
    assert tuned["settings/partitions"] > 0 and (tuned["settings/rounds"] > 0) == refines
    assert recall(tuned, x, x, metric) >= 0.93 and abs(tuned["recall"] - recall(tuned, x, x, metric)) < 0.03
    first = quinkit.bits()
    assert quinkit.finish_by_stops() == first
    given = search(quinkit, **keys, **{name: int(tuned[f"settings/{name}"]) for name in SETTINGS})
    assert given["neighbors"].tobytes() == tuned["neighbors"].tobytes()


def test_noise_is_searched_exactly(quinkit, rng):
    x = rng.normal(size=(9000, 100)).astype(np.float32)
    found = search(quinkit, data=quinkit.save("x.npy", x))
    assert found["settings/partitions"] == 0 and found["recall"] == 1 == recall(found, x, x)
    first = quinkit.bits()
    assert quinkit.finish_by_stops() == first


def test_many_equal_rows(quinkit, rng):
    x = np.r_[np.ones((200_000, 4)), rng.normal(size=(500, 4)) + 50]
    found = search(quinkit, 2, data=quinkit.save("x.npy", x), neighbors=3)
    assert found["neighbors"][[0, 2, 3, 199_999]].tolist() == [[1, 2, 3], [0, 1, 3], [0, 1, 2], [0, 1, 2]]
    assert (found["scores"][:200_000] == 0).all() and (found["neighbors"][200_000:] >= 200_000).all()
    x[:200_000] += 1e-4 * rng.normal(size=(200_000, 4))
    found = search(quinkit, data=quinkit.save("x.npy", x), threshold=0.01)
    assert "pairs" not in found and (found["groups"][:200_000] == 0).all() and found["keep"].sum() == 501


def test_rare_copies_at_the_threshold_are_found(quinkit, rng):
    x = embeddings(rng, 30_000) + 1000
    steps = embeddings(rng, 300)
    x[20_000:20_300] = x[:300] + 0.099 * steps / np.linalg.norm(steps, axis=1, keepdims=True)
    found = search(quinkit, data=quinkit.save("x.npy", x), threshold=0.1)
    assert found["settings/partitions"] > 0 and (np.diff(found["pairs"]) == 20_000).sum() >= 294
    np.testing.assert_allclose(found["scores"], np.linalg.norm(np.diff(x[found["pairs"]], axis=1)[:, 0], axis=1), 1e-6)
    assert (found["groups"] == groups_of(found["pairs"], len(x))).all()
    np.testing.assert_allclose(found["keeper_score"], np.linalg.norm(x - x[found["keeper"]], axis=1), 1e-6)
    first = quinkit.bits()
    assert quinkit.finish_by_stops() == first


def test_queries_within_a_distance(quinkit, rng):
    x, queries = embeddings(rng, 3000, 4), embeddings(rng, 200, 4)
    found = search(quinkit, 3, data=quinkit.save("x.npy", x), queries=quinkit.save("q.npy", queries), threshold=0.2)
    is_near = distances(queries, x) <= 0.2
    assert found["pairs"].tolist() == np.argwhere(is_near).tolist()
    assert (found["keep"] == ~is_near.any(0)).all() and (found["keep_queries"] == ~is_near.any(1)).all()
    np.testing.assert_allclose(found["scores"], distances(queries, x)[is_near])


def test_a_saved_index_answers_queries_and_takes_more_rows(quinkit, rng):
    x, more, queries = np.split(embeddings(rng, 26_000, 8), [16_000, 20_000])
    built = search(quinkit, 2, data=quinkit.save("x.npy", x), save_index=True)
    index = {"path": quinkit.output.rename(quinkit.folder / "index.h5"), "stage": "s"}
    homes = distances(x[:300], built["index/centroids"]).argmin(1)
    assert (built["index/partitions"][:300] == homes).all()
    keys = {"task": "lsh", "index": index, "queries": quinkit.save("q.npy", queries)}
    found = quinkit.cluster(3, **keys)
    assert (
        found["settings/partitions"] == built["settings/partitions"]
        and recall(found, queries, x, is_graph=False) > 0.88
    )
    found = quinkit.cluster(data=quinkit.save("more.npy", more), probes=8, **keys)
    assert recall(found, queries, np.r_[x, more], is_graph=False) > 0.88
    first = quinkit.bits()
    assert quinkit.finish_by_stops() == first
    quinkit.refuses("metric", "built for", metric="cosine", **keys)
    quinkit.refuses("partitions", "built with", partitions=3, **keys)


@pytest.mark.parametrize("keys", [{}, {"partitions": 4, "probes": 4}])
def test_appended_rows_join_the_earlier_groups(quinkit, rng, keys):
    x = rng.integers(7, size=(900, 4)).astype(np.float32)
    search(quinkit, data=quinkit.save("x.npy", x[:600]), threshold=1, save_index=True, **keys)
    index = {"path": quinkit.output.rename(quinkit.folder / "index.h5"), "stage": "s"}
    found = search(quinkit, 3, index=index, data=quinkit.save("more.npy", x[600:]), threshold=1, **keys)
    assert found["pairs"].tolist() == pairs_within(x, 1) and (found["groups"] == groups_of(found["pairs"], 900)).all()
    assert (found["scores"] == np.linalg.norm(np.diff(x[found["pairs"]], axis=1)[:, 0], axis=1)).all()


def test_refusals(quinkit):
    data = quinkit.save("x.npy", np.eye(3))
    sparse = quinkit.save("x.svm", "0 1:1\n0 2:1\n")
    for phrase, keys in [
        ("is for hashing", {"tables": 4}),
        ("needs 'partitions'", {"probes": 2}),
        ("needs 'partitions'", {"rounds": 2}),
        ("chosen from 'recall'", {"partitions": 2, "recall": 0.9}),
        ("data's own rows", {"partitions": 2, "rounds": 1, "queries": data}),
        ("from 1e-06 to 1", {"metric": "cosine", "threshold": 2}),
        ("takes tables and arrays", {"data": sparse}),
        ("only for dense rows", {"data": sparse, "metric": "cosine", "partitions": 2}),
        ("too long", {"data": quinkit.save("long.npy", 1e200 * np.eye(3))}),
        ("too short", {"data": quinkit.save("short.npy", 1e-200 * np.eye(3))}),
    ]:
        quinkit.refuses(phrase, **{"task": "lsh", "data": data, "metric": "euclidean", **keys})


@pytest.mark.skipif(not has_arrow(), reason="it reads Parquet")
def test_the_example_keeps_one_row_of_each_meaning(quinkit):
    from pyarrow import parquet

    config = quinkit.root / "config/semantic-duplicates.yaml"
    quinkit.call("run", config, "--output", "run.h5", "--set", f"stages.distinct.to={quinkit.folder}/kept.parquet")
    given = parquet.read_table(quinkit.root / "inputs/embeddings.parquet").to_pylist()
    assert parquet.read_table(quinkit.folder / "kept.parquet").to_pylist() == [
        row for row in given if row["id"] == row["original"]
    ]


def test_the_recall_of_groups_is_that_of_the_true_pairs_on_any_ranks(quinkit, rng):
    x = rng.normal(size=(12_000, 8)).astype(np.float32)
    keys = {"data": quinkit.save("x.npy", x), "threshold": 1, "recall": 0.6, "pairs": False}
    found = search(quinkit, **keys)
    rows, others = np.nonzero(distances(x[:1500], x) <= 1)
    joined = (found["groups"][rows] == found["groups"][others])[rows != others].mean()
    assert found["recall"] == search(quinkit, 2, **keys)["recall"] == pytest.approx(joined, abs=0.03)


def test_pairs_are_found_again_if_the_index_has_none(quinkit, rng):
    x = rng.integers(7, size=(200, 4)).astype(np.float32)
    search(quinkit, data=quinkit.save("x.npy", x[:150]), threshold=1, save_index=True, pairs=False)
    index = {"path": quinkit.output.rename(quinkit.folder / "index.h5"), "stage": "s"}
    found = search(quinkit, index=index, data=quinkit.save("more.npy", x[150:]), threshold=1)
    assert found["pairs"].tolist() == pairs_within(x, 1)
