"""The package beside the program: the same bits, and the program's results and models in Python."""

import json
import pickle

import h5py
import numpy as np
import pandas as pd
import pytest
import quinkit
from driving import ROOT
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

PENGUINS = ROOT / "inputs/penguins.csv"
MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


def run(program, ranks=2, **stages):
    program.configure(stages, {"seed": 5})
    program.run("--fresh", ranks=ranks)
    return quinkit.load(program.output)


def assert_same_bits(found, expected):
    assert found.dtype == expected.dtype and found.tobytes() == expected.tobytes()


def documents(rng, count):
    return [" ".join(f"W{word}" for word in rng.integers(30, size=25) + 20 * rng.integers(4)) for _ in range(count)]


def save_documents(program, name, texts):
    return program.save(name, "".join(json.dumps({"text": text}) + "\n" for text in texts))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_the_same_bits(program, rng, dtype):
    x = rng.normal(size=(400, 12)).astype(dtype)[rng.integers(400, size=12_000)] + rng.random((12_000, 12)).astype(
        dtype
    )
    data = program.save("x.npy", x)
    stages = run(
        program,
        clusters={"data": data, "k": 9, "restarts": 2},
        graph={"task": "lsh", "data": data, "metric": "euclidean", "neighbors": 5, "recall": 0.95},
    )
    model = quinkit.KMeans(9, n_init=2, random_state=5).fit(x)
    assert_same_bits(model.cluster_centers_, stages["clusters"]["centroids"])
    assert (model.inertia_, model.n_iter_) == (stages["clusters"]["inertia"], stages["clusters"]["iterations"])
    graph = quinkit.KNeighborsTransformer(random_state=5).fit_transform(x)
    assert stages["graph"]["settings/partitions"] > 0
    np.testing.assert_array_equal(graph.indices.reshape(-1, 6)[:, 1:], stages["graph"]["neighbors"])
    assert_same_bits(graph.data.reshape(-1, 6)[:, 1:], stages["graph"]["scores"])


def test_the_same_bits_in_the_other_jobs(program, rng):
    x, rewards, actions = rng.normal(size=(900, 16)), rng.random((900, 3)), rng.integers(3, size=900)
    rows, texts = sparse.random(900, 70, 0.1, "csr", random_state=1), documents(rng, 300) * 2
    sparse.save_npz(program.folder / "rows.npz", rows)
    contexts = {"task": "bandit", "contexts": program.save("x.npy", x)}
    logged = {"actions": actions, "rewards": rewards[:, 0].copy(), "propensities": np.full(900, 1 / 3)}
    stages = run(
        program,
        sparse={"data": "rows.npz", "k": 5},
        forest={**contexts, "rewards": program.save("r.npy", rewards), "policy": "forest", "feedback": "full"},
        linear={**contexts, "logged": {name: program.save(f"{name}.npy", values) for name, values in logged.items()}},
        batch={"task": "determinant", "matrix": program.save("a.npy", x.reshape(-1, 4, 4))},
        copies={"task": "lsh", "data": save_documents(program, "t.jsonl", texts), "threshold": 0.8},
        search={
            "task": "evolve",
            "objective": {"expression": "abs(x0 - 1) + abs(x1)"},
            "bounds": [-2, 2],
            "dimensions": 2,
        },
    )
    assert_same_bits(quinkit.KMeans(5, random_state=5).fit(rows).cluster_centers_, stages["sparse"]["centroids"])
    forest = quinkit.ForestSelector(random_state=5).fit(x, rewards)
    assert_same_bits(forest.feature_importances_, stages["forest"]["importances"])
    assert_same_bits(quinkit.LinUCB(3).fit(x, actions, rewards[:, 0]).coef_, stages["linear"]["weights"][:, :-1])
    assert_same_bits(quinkit.slogdet(x.reshape(-1, 4, 4)).logabsdet, stages["batch"]["logabsdet"])
    assert_same_bits(quinkit.find_duplicates(texts, seed=5).pairs, stages["copies"]["pairs"])
    found = quinkit.minimize(lambda x: abs(x[0] - 1) + abs(x[1]), [(-2, 2)] * 2, seed=5)
    assert_same_bits(found.x, stages["search"]["best"])


@pytest.mark.parametrize("path", sorted((ROOT / "tests/stored").rglob("finished.h5")), ids=str)
def test_every_format_version_loads_whole(path):
    with h5py.File(path) as file:
        for name, stage in quinkit.load(path).items():
            assert len(stage) > 0
            for result, values in stage.items():
                stored = file[name][result]
                np.testing.assert_array_equal(values, (stored.asstr() if stored.dtype.kind in "OS" else stored)[()])
            if stage.task in ("kmeans", "bandit"):
                assert stage.estimator().n_features_in_ > 0


def test_a_checkpoint_gives_its_finished_stages(program, rng):
    data = program.save("x.npy", rng.normal(size=(999, 4)))
    program.configure({"first": {"data": data, "k": 1}, "second": {"data": data, "k": 30}})
    program.run("--max-steps", 4, status=75)
    assert quinkit.load(program.checkpoint)["first"]["sizes"].tolist() == [999]
    assert list(quinkit.load(program.checkpoint)) == ["first"]
    with pytest.raises(FileNotFoundError, match="not finished"):
        quinkit.load(program.output)


def test_damage_is_refused(program):
    names = [f"n{row}" * (500 if row == 3 else 1) for row in range(30_000)]
    table = program.save("t.csv", "name,a\n" + "".join(f"{name},{row}\n" for row, name in enumerate(names)))
    stage = run(program, s={"data": {"path": table, "key": "name"}, "k": 2})["s"]
    assert stage["keys"].tolist() == names and stage.columns("centroids") == ["a"]
    with pytest.raises(KeyError, match="labels"):
        stage["label"]
    with h5py.File(program.output, "r+") as file:
        file["s/labels"][7] = 9
    with pytest.raises(ValueError, match="s/labels is damaged"):
        stage["labels"]
    with h5py.File(program.output, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(ValueError, match="format version 99"):
        quinkit.load(program.output)
    with pytest.raises(ValueError, match="not written by Quinkit"):
        quinkit.load(program.folder / table)


@pytest.mark.parametrize("scale", ["none", "standard", "numbers", "unit"])
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_model_of_a_table_takes_the_table(program, scale, precision):
    source = {"path": PENGUINS, "drop": ["species"], "categorical": ["island", "sex", "year"], "missing": "mean"}
    source |= {"scale": scale, "precision": precision}
    stages = run(
        program,
        clusters={"data": source, "k": 20},
        graph={"task": "lsh", "data": source, "metric": "euclidean", "queries": PENGUINS, "save_index": True},
    )
    table = pd.read_csv(PENGUINS, keep_default_na=False, na_values=dict.fromkeys(MEASURES, "NA"))
    table = table.iloc[:, ::-1].rename(columns=str.upper)
    model = pickle.loads(pickle.dumps(stages["clusters"].estimator()))
    np.testing.assert_array_equal(model.predict(table), stages["clusters"]["labels"])
    assert -model.score(table) == stages["clusters"]["inertia"]
    graph = stages["graph"].estimator().transform(table)
    np.testing.assert_array_equal(graph.data.reshape(-1, 11)[:, :10], stages["graph"]["scores"])
    with pytest.warns(UserWarning, match="'Atlantis'"):
        model.predict(table.assign(ISLAND="Atlantis"))
    with pytest.raises(ValueError, match="one column 'island'"):
        model.predict(table.drop(columns="ISLAND"))
    assert model.fit(np.eye(30)).predict(np.eye(30)).shape == (30,)


@pytest.mark.parametrize("policy", ["linucb", "linucb-shared", "greedy", "forest"])
@pytest.mark.parametrize("minimize", [False, True])
def test_a_bandit_chooses_as_the_program_does(program, rng, policy, minimize):
    contexts = {"path": PENGUINS, "columns": MEASURES}
    contexts |= {} if policy == "forest" else {"missing": "mean", "scale": "standard"}
    learning = {"rewards": program.save("r.npy", rng.random((344, 4))), "policy": policy, "minimize": minimize}
    stages = run(
        program,
        learned={"task": "bandit", "contexts": contexts, "alpha": 0.3, **learning},
        chosen={"task": "bandit", "contexts": PENGUINS, "model": {"stage": "learned"}},
    )
    model = stages["learned"].estimator()
    np.testing.assert_array_equal(model.predict(pd.read_csv(PENGUINS)), stages["chosen"]["actions"])
    assert model.action_names_.tolist() == ["0", "1", "2", "3"]


@pytest.mark.parametrize("keys", [{}, {"tfidf": True, "lowercase": True}, {"tfidf": True, "max_features": 50}])
def test_a_model_of_documents_takes_texts(program, rng, keys):
    new = [text + " unseen" for text in documents(rng, 80)]
    stages = run(
        program,
        topics={"data": {"path": save_documents(program, "a.jsonl", documents(rng, 200)), **keys}, "k": 9},
        later={"data": save_documents(program, "b.jsonl", new), "model": {"stage": "topics"}},
    )
    model = stages["topics"].estimator()
    np.testing.assert_array_equal(model.predict(new), stages["later"]["labels"])
    assert -model.score(new) == pytest.approx(stages["later"]["inertia"], rel=1e-6)


@pytest.mark.parametrize("name", ["x.npz", "x.svm"])
@pytest.mark.parametrize("keys", [{}, {"tfidf": True}, {"max_features": 20}])
def test_a_model_of_sparse_rows_takes_a_matrix(program, name, keys):
    x, new = (sparse.random(300, 60, 0.2, "csr", random_state=seed) for seed in (1, 2))
    for prefix, rows in (("", x @ sparse.diags((np.arange(60) < 50) * 1.0)), ("new", new)):
        sparse.save_npz(program.folder / f"{prefix}x.npz", rows)
        dump_svmlight_file(rows, np.zeros(300), str(program.folder / f"{prefix}x.svm"), zero_based=False)
    stages = run(program, a={"data": {"path": name, **keys}, "k": 7}, b={"data": f"new{name}", "model": {"stage": "a"}})
    rows = load_svmlight_file(str(program.folder / "newx.svm"))[0] if name == "x.svm" else new
    np.testing.assert_array_equal(stages["a"].estimator().predict(rows), stages["b"]["labels"])
    assert -stages["a"].estimator().score(rows) == pytest.approx(stages["b"]["inertia"])


def test_a_tuned_stage_gives_its_best_model_and_others_have_none(program, rng):
    x = rng.normal(size=(100, 3))
    tuned = {"stage": {"task": "kmeans", "data": program.save("x.npy", x)}, "result": "inertia"}
    stages = run(
        program,
        tuned={"task": "evolve", "objective": tuned, "bounds": {"k": [2, 5]}, "integers": ["k"], "evaluations": 30},
        graph={"task": "lsh", "data": "x.npy", "metric": "cosine"},
    )
    np.testing.assert_array_equal(stages["tuned"].estimator().predict(x), stages["tuned"]["tuned/labels"])
    with pytest.raises(ValueError, match="has no estimator"):
        stages["graph"].estimator()
