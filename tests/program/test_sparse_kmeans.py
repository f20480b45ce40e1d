"""K-means of sparse matrices and documents, against plain NumPy on the same rows made dense."""

import json
import re

import numpy as np
import pytest


def counts(rng, rows=300, columns=40):
    x = rng.poisson(np.where(np.arange(columns) % 3 == np.arange(rows)[:, None] % 3, 0.8, 0.05)).astype(float)
    x[:, 0] += 1
    x[:, 7] = 0
    return x


def save(quinkit, name, x, columns=None):
    rows, places = np.nonzero(x)
    values, ids = x[rows, places], places if columns is None else columns[places]
    shape = (len(x), x.shape[1] if columns is None else columns[-1] + 1)
    if name.endswith(".npz"):
        starts = np.searchsorted(rows, np.arange(len(x) + 1))
        np.savez(quinkit.folder / name, format=b"csr", shape=shape, data=values, indices=ids, indptr=starts)
    elif name.endswith(".mtx"):
        entries = "".join(f"{row + 1} {at + 1} {value}\n" for row, at, value in zip(rows, ids, values, strict=True))
        quinkit.save(
            name, f"%%MatrixMarket matrix coordinate real general\n{shape[0]} {shape[1]} {len(rows)}\n{entries}"
        )
    else:
        pairs = (zip(ids[rows == row], values[rows == row], strict=True) for row in range(len(x)))
        quinkit.save(name, "".join("0 " + " ".join(f"{at + 1}:{value}" for at, value in each) + "\n" for each in pairs))
    return name


def lloyd(x, centroids, iterations):
    for _ in range(iterations + 1):
        before, labels = centroids, np.square(x[:, None] - centroids).sum(2).argmin(1)
        centroids = np.array([x[labels == cluster].mean(0) for cluster in range(len(centroids))])
    return before, labels


def tfidf(x, training):
    weighted = x * (np.log((1 + len(training)) / (1 + (training > 0).sum(0))) + 1)
    return weighted / np.linalg.norm(weighted, axis=1, keepdims=True)


def texts(array):
    return np.char.decode(array).tolist()


@pytest.mark.parametrize(("name", "ranks"), [("x.npz", 1), ("x.mtx", 2), ("x.libsvm", 3)])
@pytest.mark.parametrize("weighs", [False, True])
def test_a_matrix_follows_plain_lloyd_and_its_model_labels_new_rows(quinkit, rng, name, ranks, weighs):
    x, new = counts(rng), counts(rng, 50)
    new[:5, 7] = 2
    rows, new_rows = (tfidf(x, x), tfidf(new, x)) if weighs else (x, new)
    start = rows[:3] + rng.random((3, 40)) / 10
    keys = {"init": {"path": quinkit.save("start.npy", start)}, "max_iterations": 3, "tolerance": 0}
    training = {"data": {"path": save(quinkit, name, x), "tfidf": weighs}, **keys}
    quinkit.configure({"s": training, "new": {"data": save(quinkit, "new" + name, new), "model": {"stage": "s"}}})
    quinkit.run(ranks=ranks)
    found, labelled = quinkit.results(), quinkit.results("new")
    centroids, labels = lloyd(rows, start, 3)
    np.testing.assert_allclose(found["centroids"], centroids, atol=1e-12)
    assert (found["labels"] == labels).all() and ("profiles" in found) != weighs
    distances = np.linalg.norm(new_rows[:, None] - centroids, axis=2)
    assert (labelled["labels"] == distances.argmin(1)).all()
    np.testing.assert_allclose(labelled["distances"], distances.min(1))


@pytest.mark.parametrize("as_table", [{}, {"missing": 0}])
def test_a_matrix_that_is_read_in_several_parts_keeps_every_row(quinkit, rng, as_table):
    x = rng.poisson(2, (4000, 1000)).astype(float)
    x[::3] = 0
    found = quinkit.cluster(data={"path": save(quinkit, "x.npz", x), **as_table}, k=1)
    np.testing.assert_allclose(found["distances"], np.linalg.norm(x - x.mean(0), axis=1))


@pytest.mark.parametrize("keys", [{"restarts": 2}, {"init": "kmeans||", "metric": "cosine"}, {"fit_rows": 200}])
def test_the_same_bits_on_any_ranks_and_after_stops(quinkit, rng, keys):
    weights = quinkit.save("w.npy", rng.random(900))
    quinkit.cluster(data=save(quinkit, "x.libsvm", counts(rng, 900)), k=9, weights=weights, scores=True, **keys)
    expected = quinkit.bits()
    quinkit.run("--fresh", "--set", "stages.s.kernel=portable", ranks=4)
    assert quinkit.bits() == expected
    assert quinkit.finish_by_stops() == expected


@pytest.mark.parametrize("name", ["x.npz", "x.libsvm"])
def test_only_features_that_occur_take_room(quinkit, rng, name):
    x, columns = counts(rng), np.arange(40) * 50_000_000
    found = quinkit.cluster(2, data=save(quinkit, name, x, columns), k=1)
    assert (found["features"] - name.endswith("libsvm")).tolist() == np.delete(columns, 7).tolist()
    np.testing.assert_allclose(found["centroids"][0], np.delete(x.mean(0), 7))

    found = quinkit.cluster(2, data={"path": name, "max_features": 5}, k=1)
    commonest = np.sort(np.argsort(-(x > 0).sum(0), kind="stable")[:5])
    np.testing.assert_allclose(found["centroids"][0], x.mean(0)[commonest])


def test_too_many_features_for_k_are_refused(quinkit):
    quinkit.save("x.libsvm", "".join(f"0 {2 * row}:1 {2 * row + 1}:1\n" for row in range(20_000)))
    quinkit.refuses("40,000 features", "the limit is", "max_features", data="x.libsvm", k=15_000, ranks=2)
    limits = {"memory": "500MB", "gpu_memory": "500MB"}
    quinkit.refuses("on every rank", "max_features", beside=limits, data="x.libsvm", k=1000)


def test_keys_and_models_that_do_not_fit_the_rows(quinkit, rng):
    x = counts(rng)
    quinkit.refuses("tfidf", "only for documents", data={"path": quinkit.save("x.npy", x), "tfidf": True}, k=2)
    quinkit.refuses("covariances", "not for sparse", data=save(quinkit, "x.mtx", x), k=2, covariances=True)
    quinkit.refuses("init", "39 columns", data="x.mtx", init={"path": quinkit.save("start.npy", x[:2, 1:])})
    labels = quinkit.cluster(data="x.mtx", k=3)["labels"]
    model = {"path": quinkit.output.rename(quinkit.folder / "model.h5"), "stage": "s"}
    assert (quinkit.cluster(data="x.npy", model=model)["labels"] == labels).all()
    assert (quinkit.cluster(data=save(quinkit, "x.npz", x), model=model)["labels"] == labels).all()
    quinkit.refuses("libsvm indices", "model has columns", data=save(quinkit, "x.libsvm", x), model=model)
    quinkit.refuses("39 columns", data=save(quinkit, "less.npz", x[:, 1:]), model=model)
    quinkit.refuses("same columns", data={"path": ["x.npz", "less.npz"]}, k=2)
    quinkit.refuses("tfidf", "not as the model", data={"path": "x.npz", "tfidf": True}, model=model)


TOPICS = [["Ship", "port", "crew"], ["wheat", "maïs", "<b>crop"], ["oil", "barrel", "crude"]]


def documents(rng, count):
    return [" ".join(["the", *rng.choice(TOPICS[row % 3], 6), f"w{rng.integers(50)}", "the"]) for row in range(count)]


def save_documents(quinkit, name, lines):
    return quinkit.save(name, "".join(json.dumps({"text": line}) + "\n" for line in lines))


def test_documents_from_file_to_topics_to_a_labelled_file(quinkit, rng):
    lines, new = [*documents(rng, 300), ""], ["CRUDE oil unheard-of", "nothing known"]
    data = {"path": save_documents(quinkit, "x.jsonl", lines), "tfidf": True, "lowercase": True}
    stages = {
        "s": {"data": data, "k": 3, "metric": "cosine", "restarts": 4},
        "new": {"data": save_documents(quinkit, "new.jsonl", new), "model": {"stage": "s"}},
        "out": {"task": "write", "rows": "s", "add": {"topic": "s/labels"}, "to": "out.jsonl"},
    }
    quinkit.configure(stages, {"report": True})
    done = quinkit.run(ranks=3)
    found, labelled = quinkit.results(), quinkit.results("new")
    assert "1 row has no features" in done.stderr and found["distances"][-1] == pytest.approx(1)
    assert (found["labels"][:300] == np.tile(found["labels"][:3], 100)).all()
    for topic, label in zip(TOPICS, found["labels"][:3], strict=True):
        assert set(texts(found["top_terms"])[label][:3]) == {word.lower() for word in topic}
        assert re.search(f"cluster {label}, 10[01] rows: .*{topic[1]}", done.stdout)

    words = sorted({word for line in lines for word in line.lower().split()})
    x = np.array([[line.lower().split().count(word) for word in words] for line in [*lines, new[0]]])
    rows = tfidf(np.delete(x, 300, 0), x[:301])
    centroid = rows[2:300:3].mean(0) / np.linalg.norm(rows[2:300:3].mean(0))
    np.testing.assert_allclose(found["distances"][2:300:3], 1 - rows[2:300:3] @ centroid, atol=1e-6)
    assert labelled["labels"][0] == found["labels"][2] and (labelled["top_terms"] == found["top_terms"]).all()
    np.testing.assert_allclose(labelled["distances"], [1 - rows[-1] @ centroid, 1], atol=1e-6)

    written = [json.loads(line)["topic"] for line in (quinkit.folder / "out.jsonl").read_text().splitlines()]
    assert written == found["labels"].tolist()
    page = (quinkit.folder / "run.html").read_text()
    assert "&#60;b&#62;crop" in page and "<b>crop" not in page
    quinkit.call("export", "run.h5", "s/top_terms", "terms.csv")
    assert "barrel" in (quinkit.folder / "terms.csv").read_text()


@pytest.mark.parametrize(("keys", "term"), [({"shingle": 2}, "grüne wiese"), ({"shingle_unit": "char"}, "rün")])
def test_terms_of_several_words_or_characters(quinkit, keys, term):
    name = quinkit.save("x.txt", "grüne wiese\nrotes dach\n" * 5)
    found = quinkit.cluster(2, data={"path": name, "format": "text", **keys}, k=2)
    assert term in texts(found["top_terms"])[found["labels"][0]]
    assert term not in texts(found["top_terms"])[found["labels"][1]]


def test_a_lone_document_of_unknown_words_is_labelled(quinkit):
    def documents(name, *texts):
        return {"path": quinkit.save(name, "".join(f'{{"text": "{text}"}}\n' for text in texts))}

    training = {"data": documents("old.jsonl", "red apple", "green apple", "blue sky"), "k": 2, "metric": "cosine"}
    quinkit.configure({"t": training, "s": {"data": documents("new.jsonl", "zebra quagga"), "model": {"stage": "t"}}})
    assert "no features" in quinkit.run().stderr and quinkit.results()["labels"].tolist() in ([0], [1])
