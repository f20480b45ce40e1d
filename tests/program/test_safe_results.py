"""Inputs that could give a wrong result or lose rows with exit status 0."""

import csv
import gzip
import json

import numpy as np
import pytest
import scipy.sparse


@pytest.mark.parametrize("ranks", [1, 3])
def test_gzip_member_after_padding_is_read(quinkit, ranks):
    content = gzip.compress(b"1\n2\n") + bytes(700) + gzip.compress(b"3\n") + bytes(9)
    quinkit.reads(quinkit.save("x.csv.gz", content), [[1], [2], [3]], ranks)


def test_unpaired_quotes_do_not_merge_rows(quinkit):
    name = quinkit.save("x.tsv", 'size\tname\n1\tpipe\n2\t"long rod\n3\tnail\n4\tbolt 5"\n5\tnut\n')
    quinkit.refuses("x.tsv", "spans 3 lines", data={"path": name, "columns": ["size"]}, k=1)


def test_backslash_escapes_a_quote(quinkit):
    name = quinkit.save("x.csv", 'name,size\n"the \\"big\\" one, boxed",1\n"C:\\",2\n')
    result = quinkit.reads({"path": name, "key": "name"}, [[1], [2]])
    assert result["keys"].tolist() == [b'the "big" one, boxed', b"C:\\"]


def test_xes_global_attribute_is_the_default_of_events(quinkit):
    attribute = '<string key="concept:name" value="{}"/><date key="time:timestamp" value="2024-05-01T12:00:00Z"/>'
    log = '<log><global scope="event">{}</global><trace><event>{}</event><event>{}</event></trace></log>'
    idle, start = attribute.format("idle"), attribute.format("start")
    implicit, explicit = (
        quinkit.cluster(task="log_features", logs=quinkit.save("log.xes", log.format(idle, start, last)))["features"]
        for last in ("", idle)
    )
    np.testing.assert_array_equal(implicit, explicit)


def test_fit_drops_incomplete_rows(quinkit):
    data = {"path": quinkit.save("x.csv", "x,y\n1,3\n2,\n,5\n4,12\n")}
    fit = {"fit": "slope * x", "data": data, "target": "y"}
    stage = {"task": "evolve", "objective": fit, "bounds": {"slope": [0, 9]}}
    quinkit.refuses("missing: drop", **stage)
    data["missing"] = "drop"
    result = quinkit.cluster(2, **stage)
    assert result["best"] == pytest.approx([3]) and result["fit/rows"].tolist() == [0, 3]
    quinkit.refuses("only for the data of a fit", data=data, k=1)


def test_infinite_objective_does_not_converge(quinkit):
    quinkit.configure(task="evolve", objective={"expression": "exp(1000 + x)"}, bounds={"x": [0, 1]}, evaluations=500)
    assert "expected a finite one" in quinkit.run().stderr
    assert quinkit.results()["converged"] == 0


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(("order", "is_reliable"), [(100, True), (20_000, False)])
def test_sparse_determinant_warns_if_ill_conditioned(quinkit, ranks, order, is_reliable):
    laplacian = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (order, order), format="csr")
    scipy.sparse.save_npz(quinkit.folder / "biharmonic.npz", laplacian @ laplacian)
    quinkit.configure(task="determinant", matrix="biharmonic.npz")
    assert ("warning" not in quinkit.run(ranks=ranks).stderr) == is_reliable
    if is_reliable:
        assert quinkit.results()["logabsdet"] == pytest.approx(2 * np.log(order + 1))


def test_constant_targets_have_the_std_of_unscaled_ones(quinkit):
    points, queries = quinkit.save("x.csv", "0\n1\n2\n"), quinkit.save("q.csv", "9\n")
    stage = {"task": "determinant", "matrix": {"kernel": "matern32", "data": points, "noise": 0.1}, "queries": queries}
    scaled = quinkit.cluster(**stage, targets={"path": quinkit.save("y.csv", "5\n5\n5\n"), "scale": "standard"})
    assert scaled["mean"] == pytest.approx([5])
    assert scaled["std"] == pytest.approx(quinkit.cluster(**stage, targets="y.csv")["std"])


def test_graph_beyond_memory_is_refused_before_the_search(quinkit):
    data = {"generate": "uniform", "shape": [4_000_000, 1]}
    quinkit.refuses("with 10000 neighbors", task="lsh", data=data, metric="euclidean", neighbors=10_000)


def test_renamed_write_stage_removes_its_stale_shard(quinkit):
    for shard in "ab":
        quinkit.save(f"{shard * 240}.csv", "1\n2\n")
    for name, pattern in ("before", "*.csv"), ("after", "a*.csv"):
        quinkit.configure({"c": {"data": pattern, "k": 1}, name: {"task": "write", "rows": "c", "to": "out/"}})
        quinkit.run()
    assert [path.name for path in (quinkit.folder / "out").iterdir()] == ["a" * 240 + ".csv"]


def test_formula_guard_counts_the_cells_that_it_changes(quinkit):
    texts = ["=SUM(A1)", "-2", "@here", "plain"]
    name = quinkit.save("in.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in texts))
    search = {"task": "lsh", "data": name, "threshold": 1}
    quinkit.configure({"d": search, "s": {"task": "write", "rows": "d", "to": "out.csv"}})
    assert "prefixed 2 cells" in quinkit.run(ranks=2).stderr
    with open(quinkit.folder / "out.csv") as file:
        assert [row["text"] for row in csv.DictReader(file)] == ["'=SUM(A1)", "-2", "'@here", "plain"]
