"""The lsh task against brute force."""

import json

import numpy as np
import pytest
from similarity import groups_of, jaccard, select_keepers

GIVEN = {"tables": 24, "hashes": 2, "reservoir": 8, "rerank": 30}


def search(quinkit, ranks=1, **keys):
    return quinkit.cluster(ranks, task="lsh", **keys)


def families(rng, rows, size=30, kept=(0.6, 1.0), columns=3000):
    parents = rng.integers(0, columns, (rows // 10, size))
    keeps = rng.random((rows, size)) < rng.uniform(*kept, (rows, 1))
    features = np.where(keeps, parents[rng.permutation(rows) // 10], rng.integers(0, columns, (rows, size)))
    return [set(row) for row in features.tolist()]


def as_lines(sets):
    return "".join(" ".join(map(str, items)) + "\n" for items in sets)


def cosine(queries, x):
    unit = [rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300) for rows in (queries, x)]
    return unit[0] @ unit[1].T


def without_self(similarity):
    np.fill_diagonal(similarity, 0)
    return similarity


def check_exact(result, similarity, tolerance=0):
    order = np.argsort(-similarity, axis=1, kind="stable")[:, : result["neighbors"].shape[1]]
    scores = np.maximum(np.take_along_axis(similarity, order, 1), 0)
    np.testing.assert_allclose(result["scores"], scores, rtol=0, atol=tolerance)
    if tolerance == 0:
        assert result["neighbors"].tolist() == np.where(scores > 0, order, -1).tolist()
    check_scores(result, similarity, tolerance)


def check_scores(result, similarity, tolerance):
    found = result["neighbors"] >= 0
    true = np.take_along_axis(similarity, result["neighbors"], 1)
    np.testing.assert_allclose(result["scores"][found], true[found], rtol=0, atol=tolerance)


def recall(result, similarity):
    k = result["neighbors"].shape[1]
    least = np.maximum(np.partition(similarity, -k)[:, -k, None] - 1e-6, 1e-9)
    return (result["scores"] >= least).sum() / np.minimum((similarity > 0).sum(1), k).sum()


@pytest.mark.parametrize("ranks", [1, 3])
def test_exact_search_of_sets_breaks_ties_by_row(quinkit, rng, ranks):
    sets = [set(rng.zipf(1.5, rng.integers(0, 9)).tolist()) for _ in range(1500)]
    result = search(quinkit, ranks, data=quinkit.save("x.dat", as_lines(sets)), neighbors=7)
    check_exact(result, without_self(jaccard(sets, sets)))
    assert result["recall"] == 1 and result["settings/tables"] == 0


def test_exact_search_of_rows_that_keep_getting_nearer(quinkit):
    angles = np.linspace(1.5, 0, 9000)
    x = np.c_[np.cos(angles), np.sin(angles)]
    data, queries = quinkit.save("x.npy", x), quinkit.save("q.npy", x[-3:])
    check_exact(search(quinkit, data=data, queries=queries, metric="cosine"), cosine(x[-3:], x), 1e-12)


@pytest.mark.parametrize("precision, tolerance", [("float32", 1e-6), ("float64", 1e-12)])
def test_dense_and_sparse_cosine_agree_with_numpy(quinkit, rng, precision, tolerance):
    x = rng.normal(size=(400, 70)) * (rng.random((400, 70)) < 0.1) * 10.0 ** rng.integers(-25, 25, (400, 1))
    x[5] = 0
    entries = [(row, column, float(x[row, column])) for row, column in rng.permutation(np.argwhere(x)).tolist()]
    libsvm = "".join("0 " + " ".join(f"{c}:{v}" for r, c, v in entries if r == row) + "\n" for row in range(400))
    market = f"%%MatrixMarket matrix coordinate real general\n400 70 {len(entries)}\n"
    market += "".join(f"{r + 1} {c + 1} {v}\n" for r, c, v in entries)
    for ranks, (name, content) in enumerate({"x.npy": x, "x.svm": libsvm, "x.mtx": market}.items(), 1):
        data = {"path": quinkit.save(name, content), "precision": precision}
        check_exact(search(quinkit, ranks, data=data, metric="cosine"), without_self(cosine(x, x)), tolerance)


def test_a_target_recall_is_reached_and_its_settings_repeat_it(quinkit, rng):
    sets = families(rng, 20_000)
    data = quinkit.save("x.dat", as_lines(sets))
    tuned = search(quinkit, 2, data=data, neighbors=5, recall=0.95)
    similarity = without_self(jaccard(sets[:600], sets))
    first = {name: tuned[name][:600] for name in ("neighbors", "scores")}
    check_scores(first, similarity, 0)
    assert recall(first, similarity) >= 0.93 and abs(tuned["recall"] - recall(first, similarity)) < 0.03
    settings = {name: int(tuned[f"settings/{name}"]) for name in GIVEN}
    assert search(quinkit, data=data, neighbors=5, **settings)["neighbors"].tobytes() == tuned["neighbors"].tobytes()


def test_probes_raise_recall_on_vectors_without_negative_values(quinkit, rng):
    x = 20 + rng.normal(size=(3000, 8)) @ rng.normal(size=(8, 300))
    keys = {"data": quinkit.save("x.npy", x.astype(np.float32)), "metric": "cosine", "tables": 4, "hashes": 12}
    similarity = without_self(cosine(x, x))
    one, many = (recall(search(quinkit, probes=probes, **keys), similarity) for probes in (1, 16))
    assert 0.15 < one < many - 0.25


@pytest.mark.parametrize(
    "keys",
    [GIVEN, {}, {"threshold": 0.6}, {"metric": "cosine", **GIVEN, "hashes": 9, "probes": 3}],
    ids=["given", "tuned", "threshold", "cosine"],
)
def test_same_bits_on_any_ranks_kernels_and_stops(quinkit, rng, keys):
    data = quinkit.save("x.dat", as_lines(families(rng, 14_000)))
    assert search(quinkit, data=data, **keys)["settings/tables"] > 0
    first = quinkit.bits()
    assert quinkit.finish_by_stops() == first
    search(quinkit, 4, data=data, kernel="portable", **keys)
    assert quinkit.bits() == first


def test_a_finished_index_is_written_once(quinkit, rng):
    quinkit.configure(task="lsh", data=quinkit.save("x.dat", as_lines(families(rng, 100))), threshold=0.5, tables=4)
    stamps = []
    for _ in range(2):
        quinkit.run("--max-steps", 2, status=75)
        (part,) = (quinkit.folder / "run.h5.checkpoint.parts").iterdir()
        stamps.append(part.stat().st_mtime_ns)
    assert stamps[0] == stamps[1]
    part.unlink()
    quinkit.refuses("is missing", flags=())


@pytest.mark.parametrize("keys", [{}, {"tables": 64, "hashes": 2}], ids=["exact", "hashed"])
def test_pairs_and_groups(quinkit, rng, keys):
    sets = [*families(rng, 600), set(), set(), *[{1, 2, 3}] * 300]
    data = quinkit.save("x.dat", as_lines(sets))
    similarity = jaccard(sets, sets)
    pairs = np.argwhere(np.triu(similarity >= 0.6, 1))
    groups = groups_of(pairs, len(sets))
    result = search(quinkit, 3, data=data, threshold=0.6, **keys)
    assert (
        result["pairs"].tolist() == pairs.tolist() and result["scores"].tolist() == similarity[tuple(pairs.T)].tolist()
    )
    assert result["groups"].tolist() == groups.tolist()
    assert result["keeper"].tolist() == select_keepers(similarity >= 0.6, range(len(sets))).tolist()

    assert "pairs" not in search(quinkit, data=data, threshold=0.6, pairs=False, **keys)
    assert quinkit.results()["groups"].tolist() == groups.tolist()
    quinkit.configure(task="lsh", data=data, threshold=0.6, max_pairs=len(pairs) - 1, **keys)
    assert "max_pairs" in quinkit.run(ranks=2).stderr and "pairs" not in quinkit.results()
    assert quinkit.results()["groups"].tolist() == groups.tolist()


def near_copies(rng, rows):
    page = [f"w{word}" for word in range(60)]
    return [" ".join([*page[:at], f"x{row}", *page[at + 1 :]]) for row, at in enumerate(rng.integers(3, 57, rows))]


def test_many_near_copies_are_one_group(quinkit, rng):
    data = {"path": quinkit.save("x.txt", "\n".join(near_copies(rng, 80_000))), "format": "text"}
    result = search(quinkit, 2, data=data, threshold=0.8)
    assert not result["groups"].any() and "pairs" not in result


def test_a_crowd_of_near_misses_hides_no_copies(quinkit, rng):
    pages = near_copies(rng, 10_000)
    data = {"path": quinkit.save("x.txt", "\n".join(pages + pages[:50])), "format": "text"}
    quinkit.configure(task="lsh", data=data, threshold=0.95, tables=8, hashes=2, reservoir=16)
    assert "reservoir" in quinkit.run(ranks=2).stderr
    assert quinkit.results()["pairs"].tolist() == [[row, 10_000 + row] for row in range(50)]


def test_equal_vectors_reach_a_threshold_of_one(quinkit, rng):
    x = rng.normal(size=(300, 45)).astype(np.float32)
    data = quinkit.save("x.npy", np.r_[x, x[:20]])
    for keys in ({}, {"tables": 2, "hashes": 64}):
        result = search(quinkit, data=data, metric="cosine", threshold=1, **keys)
        assert result["pairs"].tolist() == [[row, 300 + row] for row in range(20)]


def test_a_saved_index_of_documents_answers_as_a_fresh_one(quinkit, rng):
    def documents(name, sets):
        lines = (json.dumps({"id": f"{name}{row}", "text": " ".join(f"W{i}" for i in s)}) for row, s in enumerate(sets))
        return {"path": quinkit.save(name + ".jsonl", "\n".join(lines)), "key": "id"}

    sets = families(rng, 1000)
    data, queries = {**documents("d", sets[100:]), "shingle": 1, "lowercase": True}, documents("q", sets[:100])
    fresh = search(quinkit, data=data, queries=queries, **GIVEN)
    check_scores(fresh, jaccard(sets[:100], sets[100:]), 0)
    search(quinkit, 3, data=data, save_index=True, **GIVEN)
    index = {"path": quinkit.output.rename(quinkit.folder / "index.h5"), "stage": "s"}
    quinkit.configure(task="lsh", index=index, queries=queries, beside={"seed": 99})
    quinkit.run(ranks=2)
    assert {name: value.tobytes() for name, value in fresh.items()} == {n: b for n, (_, b) in quinkit.bits().items()}
    quinkit.call("export", "run.h5", "s/neighbors", "n.csv")
    assert (quinkit.folder / "n.csv").read_text().splitlines()[1].startswith("q0,")
    quinkit.refuses("tables", "built with 24", task="lsh", index=index, queries=queries, tables=5)


def test_queries_take_the_scaling_of_an_earlier_stages_index(quinkit, rng):
    x = rng.normal(size=(200, 3)) * [1, 100, 0.01] + 50
    for name, rows, order in (("x.csv", x[:150], [0, 1, 2]), ("q.csv", x[150:], [2, 0, 1])):
        np.savetxt(quinkit.folder / name, rows[:, order], header=" ".join("abc"[i] for i in order), comments="")
    built = {"task": "lsh", "data": {"path": "x.csv", "scale": "standard"}, "metric": "cosine", "save_index": True}
    quinkit.configure({"built": built, "s": {"task": "lsh", "index": {"stage": "built"}, "queries": "q.csv"}})
    quinkit.run(ranks=2)
    scaled = (x - x[:150].mean(0)) / x[:150].std(0)
    check_exact(quinkit.results(), cosine(scaled[150:], scaled[:150]), 1e-9)


def test_a_table_of_zeros_and_ones_is_sets(quinkit, rng):
    x = (rng.random((60, 12)) < 0.3).astype(np.int8)
    sets = [set(np.flatnonzero(row).tolist()) for row in x]
    check_exact(search(quinkit, 2, data=quinkit.save("x.npy", x)), without_self(jaccard(sets, sets)))
    quinkit.refuses("row 0", "metric: cosine", task="lsh", data=quinkit.save("y.npy", x + 2))


def test_narrow_data_takes_queries_with_wide_features(quinkit):
    data, queries = quinkit.save("x.svm", "0 5:1 7:1\n"), quinkit.save("q.svm", f"0 5:1 {2**32 + 7}:1 {2**64 - 1}:1\n")
    for keys in ({}, {"tables": 200, "hashes": 1}):
        assert search(quinkit, 2, data=data, queries=queries, neighbors=1, **keys)["scores"].tolist() == [[0.25]]


def test_refusals(quinkit):
    data = quinkit.save("x.dat", "1 2\n2 3\n")
    for phrase, keys in [
        ("chosen from 'recall'", {"recall": 0.9, "tables": 4}),
        ("beside 'threshold'", {"threshold": 0.5, "neighbors": 3}),
        ("only for 'threshold'", {"pairs": False}),
        ("at least the 10 neighbours", {"rerank": 3}),
        ("metric: cosine", {"probes": 2}),
        ("at most 65536", {"tables": 4096, "hashes": 17}),
        ("read as documents", {"queries": {"path": data, "format": "text"}}),
    ]:
        quinkit.refuses(phrase, task="lsh", data=data, **keys)
    quinkit.refuses("format: text", task="lsh", data=quinkit.save("x.txt", "one document\nand one more\nthe third\n"))


def test_the_examples(quinkit):
    quinkit.call("run", quinkit.root / "config/neighbours.yaml", "--output", "run.h5")
    assert quinkit.results("graph")["recall"] > 0.87 and quinkit.results("graph")["settings/partitions"] > 0
    assert quinkit.results("new")["neighbors"].shape == (1000, 5)
    quinkit.call("run", quinkit.root / "config/duplicates.yaml", "--output", "texts.h5")
    result = quinkit.results("copies", quinkit.folder / "texts.h5")
    origins = [key.decode().split("-")[0] for key in result["keys"]]
    assert result["groups"].tolist() == [origins.index(origin) for origin in origins]


@pytest.mark.parametrize("ranks", [1, 3])
def test_an_exact_search_finds_pairs_that_differ_in_all_their_first_items(quinkit, ranks):
    """Each family has a set, the same without its first fifth, which is just a pair, and without one item more."""
    sets = [
        range(1000 * size + cut, 1001 * size) for size in range(20, 900, 55) for cut in (0, size // 5, size // 5 + 1)
    ]
    data = quinkit.save("x.dat", "".join(" ".join(map(str, items)) + "\n" for items in sets))
    quinkit.configure(task="lsh", data=data, threshold=0.8, recall=1)
    quinkit.run(ranks=ranks)
    expected = [[row, row + 1] for row in range(len(sets)) if row % 3 < 2]
    assert quinkit.results("s")["pairs"].tolist() == expected
