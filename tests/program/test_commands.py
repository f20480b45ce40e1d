import csv
import re

import h5py
import numpy as np

TABLE = 'name,"=x",y\n"a,1",0,0\n=2+2,0,1\nc,10,0\n'


def test_the_result_file_describes_itself(quinkit):
    quinkit.cluster(2, data={"path": quinkit.save("x.csv", TABLE), "key": "name"}, k=2)
    with h5py.File(quinkit.output) as file:
        assert file.attrs["format_version"] == 3 and file.attrs["ranks"] == 2
        assert file.attrs["version"] in quinkit.call("--version").stdout
        assert all(file["s"].attrs[f"seconds_{part}"] > 0 for part in ("read", "compute", "write"))
        quinkit.save("again.yaml", file.attrs["config"])
    assert "reused" in quinkit.call("run", "again.yaml").stderr


def test_export_keeps_keys_and_names_as_text(quinkit):
    first = {"data": {"path": quinkit.save("x.csv", TABLE), "key": "name"}, "k": 2}
    quinkit.configure({"s": first, "next": {"data": {"from": "s/distances"}, "k": 1}})
    quinkit.run(ranks=2)

    def exported(result):
        quinkit.call("export", "run.h5", result, "out.csv")
        with open(quinkit.folder / "out.csv", newline="") as file:
            return list(csv.reader(file))

    assert exported("s/distances") == [["name", "distances"], ["a,1", "0.5"], ["'=2+2", "0.5"], ["c", "0"]]
    assert exported("next/labels") == [["name", "labels"], ["a,1", "0"], ["'=2+2", "0"], ["c", "0"]]
    header, *rows = exported("s/centroids")
    assert (header, sorted(rows)) == (["'=x", "y"], [["0", "0.5"], ["10", "0"]])
    for name, expected in quinkit.results().items():
        quinkit.call("export", "run.h5", f"s/{name}", "out.npy")
        np.testing.assert_array_equal(np.load(quinkit.folder / "out.npy"), expected, strict=True)
    assert "did you mean 'labels'" in quinkit.call("export", "run.h5", "s/lables", "x.npy", status=2).stderr


def test_export_can_name_the_rows_and_actions_that_a_result_points_to(quinkit):
    table = {"path": quinkit.save("x.csv", "id,x,y,kind\n@a,1,0,=p\nb,1,0.1,q\n-c,0,1,q\n"), "key": "id"}
    rows = {**table, "drop": ["kind"]}
    near = {"task": "lsh", "data": rows, "metric": "cosine", "neighbors": 2}
    chosen = {"task": "bandit", "contexts": rows, "labels": {**table, "columns": ["kind"]}}
    quinkit.configure({"near": near, "chosen": chosen})
    quinkit.run(ranks=2)
    exported = quinkit.folder / "out.csv"
    quinkit.call("export", "run.h5", "near/neighbors", exported, "--names")
    assert exported.read_text() == "id,neighbors_0,neighbors_1\n'@a,b,\nb,'@a,'-c\n'-c,b,\n"
    quinkit.call("export", "run.h5", "chosen/actions", exported, "--names")
    expected = [["'=p", "q"][action] for action in quinkit.results("chosen")["actions"]]
    assert [line.split(",")[1] for line in exported.read_text().split()[1:]] == expected
    assert "--names is for" in quinkit.call("export", "run.h5", "near/scores", exported, "--names", status=2).stderr


def test_check_plans_memory_and_writes_nothing(quinkit):
    quinkit.configure(beside={"output": "new/x.h5"}, data={"generate": "normal", "shape": ["1e9", 100]}, k=10)

    def gigabytes(ranks):
        printed = quinkit.call("check", "run.yaml", "--ranks", ranks).stdout
        assert "max_iterations: 300" in printed
        return float(re.search(r"s: about (\S+) GB", printed)[1])

    assert 40 <= gigabytes(10) <= 80 and 4 <= gigabytes(100) <= 8
    assert [path.name for path in quinkit.folder.iterdir()] == ["run.yaml"]


def test_a_later_stages_mistake_is_found_before_any_work(quinkit):
    first = {"data": {"generate": "normal", "shape": [100, 2]}, "k": 2}
    for later, phrase in [
        ({"data": {"from": "first/centriods"}, "k": 1}, "did you mean 'first/centroids'"),
        ({"data": quinkit.save("x.csv", TABLE), "k": 1}, "column 'name'"),
        ({"data": "absent.npy", "k": 1}, "absent.npy"),
        ({**first, "task": "k-means"}, "did you mean 'kmeans'"),
        ({"data": {"from": "later/labels"}, "k": 1}, "no earlier stage"),
        ({"data": {"from": "first/centroids", "columns": [2]}, "k": 1}, "it has 2 columns"),
        ({"data": {"from": "first/centroids"}, "k": 3}, "only 2 rows"),
        ({**first, "weights": {"from": "first/sizes"}}, "first/sizes has 2 rows"),
        ({"task": "determinant", "matrix": {"from": "first/covariances"}}, "no earlier stage has the result"),
        ({"task": "determinant", "matrix": {"from": "first/labels"}}, "square"),
        ({"task": "bandit", "contexts": first["data"], "labels": {"from": "first/centroids"}}, "one for each"),
    ]:
        quinkit.configure({"first": first, "later": later})
        assert phrase in quinkit.call("check", "run.yaml", status=2).stderr
        quinkit.refuses(phrase)
        assert not quinkit.checkpoint.exists()


def test_command_line_mistakes(quinkit):
    quinkit.configure(data={"generate": "normal", "shape": [100, 2]}, k=2)
    assert "did you mean 'run'" in quinkit.call("rnu", status=2).stderr
    quinkit.refuses("--frsh", flags=["--frsh"], ranks=2)
    quinkit.refuses("PATH=VALUE", flags=["--set", "seed"])
    quinkit.refuses("no stage 't'", flags=["--set", "stages.t.k=3"])
    quinkit.refuses("no stage 't'", flags=["--redo", "t"])
    quinkit.run("--set", "stages.s.data.shape=[50, 3]", "--set", "stages.s.k=1e1")
    assert quinkit.results()["centroids"].shape == (10, 3)


def test_a_result_that_is_not_there_yet(quinkit):
    quinkit.configure(data={"generate": "normal", "shape": [100, 2]}, k=5)
    assert "no such file" in quinkit.call("report", "run.h5", status=2).stderr
    quinkit.run("--max-steps", 1, status=75)
    assert "name run.h5.checkpoint" in quinkit.call("export", "run.h5", "s/labels", "x.csv", status=2).stderr


def test_help_and_the_reference_page_follow_the_keys(quinkit):
    assert re.search(r"max_iterations .* default 300", quinkit.call("help", "kmeans").stdout)
    assert quinkit.call("help", "reference").stdout == (quinkit.root / "docs/keys.md").read_text()


def test_info_names_each_rank(quinkit):
    printed = quinkit.call("info", ranks=2, OMP_NUM_THREADS="3").stdout
    assert re.search(r"^rank 1 .* 3 threads", printed, re.M) and "BLAS" in printed
