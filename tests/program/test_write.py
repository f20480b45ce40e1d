"""The task that gives rows back, filtered or with results beside them."""

import gzip
import json
import sys

import numpy as np
import pytest

LINES = [json.dumps({"id": row, "text": f"page {row // 2} says é"}, ensure_ascii=False) + " \n" for row in range(40)]


def cleaning(quinkit, to="clean/", **keys):
    """Five shards, in which each odd row is a copy of the one before."""
    for shard in range(5):
        (quinkit.folder / f"in/{shard}").mkdir(parents=True, exist_ok=True)
        quinkit.save(
            f"in/{shard}/part.jsonl.gz", gzip.compress("".join(LINES[8 * shard : 8 * shard + 8]).encode(), mtime=0)
        )
    copies = {"task": "lsh", "data": {"path": "in/**/*.gz", "key": "id"}, "threshold": 1}
    quinkit.configure({"d": copies, "s": {"task": "write", "rows": "d", "where": "d/keep", "to": to, **keys}})


def files_in(quinkit, pattern="clean/**/*"):
    return {path: path.read_bytes() for path in sorted(quinkit.folder.glob(pattern)) if path.is_file()}


def text_of(files):
    return b"".join(map(gzip.decompress, files.values())).decode()


def labelled(quinkit, data, to, ranks=1, **keys):
    """With one cluster, every label is 0."""
    add = {"c": "c/labels"}
    quinkit.configure({"c": {"data": data, "k": 1}, "s": {"task": "write", "rows": "c", "add": add, "to": to, **keys}})
    return quinkit.run("--fresh", ranks=ranks)


@pytest.mark.parametrize(("to", "pattern", "steps"), [("clean/", "clean/**/*", 5), ("all.jsonl.gz", "all*", 6)])
def test_the_bytes_do_not_depend_on_ranks_or_stops(quinkit, to, pattern, steps):
    cleaning(quinkit, to)
    quinkit.run()
    expected = files_in(quinkit, pattern)
    assert text_of(expected) == "".join(LINES[::2])
    for path in expected:
        path.unlink()
    for step in range(steps - 1):
        quinkit.run("--max-steps", 1, ranks=1 + step % 4, status=75)
        assert len(files_in(quinkit, "clean/**/*") | files_in(quinkit, "all*.parts/*")) == step + 1
    quinkit.run("--max-steps", 1, ranks=3)
    assert files_in(quinkit, pattern) == expected
    assert quinkit.results()["written"] == 20
    assert not list(quinkit.folder.glob("*.parts"))


def test_only_a_missing_or_altered_file_is_written_again(quinkit):
    cleaning(quinkit, invert=True)
    quinkit.run(ranks=2)
    expected = files_in(quinkit)
    assert text_of(expected) == "".join(LINES[1::2])
    assert "s: is finished" in quinkit.run().stderr
    gone, altered, *others = expected
    inodes = [path.stat().st_ino for path in others]
    gone.unlink()
    altered.write_bytes(expected[altered][::-1])
    quinkit.run(ranks=3)
    assert files_in(quinkit) == expected
    assert [path.stat().st_ino for path in others] == inodes
    assert quinkit.results()["written"] == 20


def test_no_file_of_other_settings_or_shards_stays(quinkit):
    cleaning(quinkit)
    quinkit.run()
    quinkit.run("--set", "stages.s.invert=true", "--set", "stages.s.to=other/")
    (quinkit.folder / "in/4/part.jsonl.gz").unlink()
    quinkit.save("clean/mine", gzip.compress(b""))
    quinkit.run("--set", "stages.s.invert=true")
    assert text_of(files_in(quinkit)) == "".join(LINES[1:32:2])
    assert (quinkit.folder / "clean/mine").exists()


def test_nothing_is_replaced_that_the_run_did_not_write(quinkit):
    cleaning(quinkit)
    (quinkit.folder / "link").symlink_to("in")
    quinkit.save("mine.csv", "precious")
    before = files_in(quinkit, "**/*")
    for to, phrase in (
        ("in/", "an input"),
        ("link/", "an input"),
        ("mine.csv", "did not write"),
        ("in/clean/", "next run"),
    ):
        quinkit.refuses(phrase, flags=("--fresh", "--set", f"stages.s.to={to}"), ranks=2)
    quinkit.refuses("also written by", flags=("--set", "stages.t={task: write, rows: d, to: clean/}"))
    assert files_in(quinkit, "**/*") == before


def test_a_source_that_changes_within_a_run_is_refused(quinkit):
    script = "import sys\nopen('x.csv', 'w').write('v\\n9\\n1\\n')\nfor line in sys.stdin: print(0, flush=True)"
    objective = {"command": [sys.executable, "-c", script]}
    stages = {
        "c": {"data": quinkit.save("x.csv", "v\n1\n9\n"), "k": 2},
        "e": {"task": "evolve", "objective": objective, "dimensions": 1, "bounds": [0, 1], "evaluations": 20},
        "s": {"task": "write", "rows": "c", "add": {"c": "c/labels"}, "to": "out.csv"},
    }
    quinkit.configure(stages)
    quinkit.refuses("x.csv: has changed since c read it")
    assert not (quinkit.folder / "out.csv").exists()


@pytest.mark.parametrize(
    ("given", "keys", "expected"),
    [
        ('id,v\r\n"a ""b""\n",1\r\n007,"3"', {"key": "id"}, 'id,v,c,d\r\n"a ""b""\n",1,0,1.0\r\n007,"3",0,1.0'),
        (
            "\ufeffSales\n\n;v;w;\n;1,5;1;\n\n;2,5;1;\n",
            {},
            "\ufeffSales\n\n;v;w;c;d;\n;1,5;1;0;0,5;\n\n;2,5;1;0;0,5;\n",
        ),
        ("1 2 # first\n# aside\n3 2\n", {}, "1 2 0 1.0 # first\n# aside\n3 2 0 1.0\n"),
        ('"v"\t"w"\n"a"\t1\t1\n"b"\t3\t1\n', {}, '"v"\t"w"\tc\td\n"a"\t1\t1\t0\t1.0\n"b"\t3\t1\t0\t1.0\n'),
        ("é,v\nö,1\nü,3\n", {"key": "é", "encoding": "latin1"}, "é,v,c,d\nö,1,0,1.0\nü,3,0,1.0\n"),
    ],
)
def test_a_table_keeps_its_spelling(quinkit, given, keys, expected):
    encoding = keys.get("encoding", "utf-8")
    data = {"path": quinkit.save("x.csv", given.encode(encoding)), **keys}
    labelled(quinkit, data, "out.csv", ranks=2, add={"c": "c/labels", "d": "c/distances"})
    assert (quinkit.folder / "out.csv").read_bytes() == expected.encode(encoding)
    labelled(quinkit, data, "same/", add=None)
    assert (quinkit.folder / "same/x.csv").read_bytes() == given.encode(encoding)


def test_shards_of_a_table_get_one_header(quinkit):
    quinkit.save("a1.csv", "id,v\nx,1")
    quinkit.save("a2.csv", "id,v\ny,2\n")
    labelled(quinkit, {"path": "a?.csv", "key": "id"}, "out.csv", ranks=2)
    assert (quinkit.folder / "out.csv").read_text() == "id,v,c\nx,1,0\ny,2,0\n"
    quinkit.save("a3.csv", "v;id;more\n2,5;=z;007\n")
    labelled(quinkit, {"path": "a?.csv", "key": "id", "columns": ["v"]}, "out.csv", ranks=3)
    assert (quinkit.folder / "out.csv").read_text() == "id,v,more,c\nx,1,,0\ny,2,,0\n'=z,2.5,007,0\n"
    labelled(quinkit, {"path": "a?.csv", "key": "id", "columns": ["v"]}, "out.jsonl")
    last = (quinkit.folder / "out.jsonl").read_text().splitlines()[-1]
    assert json.loads(last) == {"v": 2.5, "id": "=z", "more": "007", "c": 0}


def test_actions_appear_by_name_and_stay_text(quinkit):
    path = quinkit.save("x.csv", 'v,best\n1,"=SUM(1,2)"\n2,"=SUM(1,2)"\n3,@b\n')
    chooser = {
        "task": "bandit",
        "contexts": {"path": path, "columns": ["v"]},
        "labels": {"path": path, "columns": ["best"]},
    }
    quinkit.configure(
        {"b": chooser, "s": {"task": "write", "rows": "b", "add": {"+pick": "b/actions"}, "to": "out.csv"}}
    )
    quinkit.run()
    cells = [('"\'=SUM(1,2)"', "'@b")[action] for action in quinkit.results("b")["actions"]]
    given = (quinkit.folder / path).read_text().splitlines()
    expected = [f"{line},{cell}" for line, cell in zip(given, ["'+pick", *cells], strict=True)]
    assert (quinkit.folder / "out.csv").read_text().splitlines() == expected


def test_queries_get_their_neighbours(quinkit):
    data, queries = quinkit.save("x.jsonl", "".join(LINES)), quinkit.save("q.jsonl", LINES[9] + "\n" + LINES[2])
    search = {"task": "lsh", "data": data, "queries": queries, "neighbors": 2, "recall": 1}
    write = {"task": "write", "rows": "n/queries", "add": {"near": "n/neighbors"}, "to": "out.jsonl"}
    quinkit.configure({"n": search, "s": write})
    quinkit.run(ranks=2)
    found = list(map(json.loads, (quinkit.folder / "out.jsonl").read_text().splitlines()))
    assert found == [json.loads(LINES[row]) | {"near_0": row // 2 * 2, "near_1": row // 2 * 2 + 1} for row in (9, 2)]
    quinkit.refuses("rows: n/queries", flags=("--set", "stages.s.rows=n"))


def test_other_formats_are_filtered_or_become_a_table(quinkit):
    x = np.array([[1, 0], [2, 0], [0, 3]], np.float32)
    (quinkit.folder / "docs").mkdir()
    for name, text in ("a", "x y"), ("b", "x y"), ("c", "z"):
        quinkit.save(f"docs/{name}", text)
    arff = "@relation r\n@attribute a real\n@attribute b real\n@data\n1,0 % one\n2,0\n{1 3}\n"
    sources = {
        "array": quinkit.save("x.npy", np.asfortranarray(x)),
        "svm": quinkit.save("x.svm", "# head\n0 1:1\n0 1:2\n1 2:3\n"),
        "arff": quinkit.save("x.arff", arff),
        "docs": {"path": "docs", "format": "files"},
    }
    stages = {
        name: {"task": "lsh", "data": data, "metric": "cosine", "threshold": 0.9} for name, data in sources.items()
    }
    for name in sources:
        add = {"g": f"{name}/groups"} if name == "arff" else None
        stages[f"w{name}"] = {"task": "write", "rows": name, "where": f"{name}/keep", "add": add, "to": "out/"}
    stages["table"] = {"task": "write", "rows": "array", "add": {"keep": "docs/keep"}, "to": "out/x.tsv"}
    quinkit.configure(stages)
    quinkit.run(ranks=2)
    assert "will be run again" not in quinkit.run().stderr
    np.testing.assert_array_equal(np.load(quinkit.folder / "out/x.npy"), x[[0, 2]])
    assert {path.name: text.decode() for path, text in files_in(quinkit, "out/*").items() if path.suffix != ".npy"} == {
        "a": "x y",
        "c": "z",
        "x.svm": "# head\n0 1:1\n1 2:3\n",
        "x.arff": arff.split("@data")[0] + "@attribute 'g' numeric\n@data\n1,0,0 % one\n{1 3,2 2}\n",
        "x.tsv": "0\t1\tkeep\n1.0\t0.0\t1\n2.0\t0.0\t0\n0.0\t3.0\t1\n",
    }


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ({"rows": "later"}, "no earlier stage 'later'"),
        ({"add": {"c": "c/lables"}}, "did you mean 'c/labels'"),
        ({"add": {"v": "c/labels"}}, "already has 'v'"),
        ({"add": {"c": "c/sizes"}}, "more than the 3 rows"),
        ({"add": {"c": "c/inertia"}}, "one number"),
        ({"add": {"c": "other/labels"}}, "another order"),
        ({"where": "c/labels"}, "must be 0 or 1"),
        ({"invert": True}, "'where'"),
        ({"to": "out.xlsx"}, "must end in"),
    ],
)
def test_what_cannot_be_meant_is_refused(quinkit, keys, phrase):
    stages = {
        "c": {"data": {"path": quinkit.save("x.csv", "id,v\na,1\nb,5\nc,9\nd,9\n"), "key": "id"}, "k": 3},
        "other": {"data": {"path": quinkit.save("y.csv", "id,v\nb,1\na,5\nc,9\nd,9\n"), "key": "id"}, "k": 1},
        "s": {"task": "write", "rows": "c", "to": "out.csv", **keys},
    }
    quinkit.configure(stages)
    quinkit.refuses(phrase, ranks=2)
    assert not list(quinkit.folder.glob("out*"))


def test_each_case_of_a_sweep_has_its_own_file(quinkit):
    stages = {
        "c": {"data": quinkit.save("x.csv", "v\n1\n9\n"), "k": 1},
        "s": {"task": "write", "rows": "c", "add": {"d": "c/distances"}, "to": "out.csv.gz"},
    }
    quinkit.configure(stages, {"sweep": {"stages.c.k": [1, 2, 2]}})
    quinkit.run()
    files = files_in(quinkit, "out.?.csv.gz")
    assert text_of(files) == "v,d\n1,4.0\n9,4.0\n" + "v,d\n1,0.0\n9,0.0\n" * 2


def test_exported_pairs_have_a_header_and_their_scores(quinkit):
    quinkit.cluster(task="lsh", data=quinkit.save("x.dat", "1 2 3 4\n5\n1 2 3\n"), threshold=0.5)
    quinkit.call("export", "run.h5", "s/pairs", "pairs.csv")
    assert (quinkit.folder / "pairs.csv").read_text() == "first,second,score\n0,2,0.75\n"


def test_joined_shards_have_one_decimal_mark(quinkit):
    shards = [quinkit.save("a.csv", "x;y\n1;2\n"), quinkit.save("b.csv", "x;y\n1,5;2\n")]
    labelled(quinkit, shards, "all.csv", add={"d": "c/distances"})
    assert (quinkit.folder / "all.csv").read_text() == "x;y;d\n1;2;0,25\n1,5;2;0,25\n"
    quinkit.save("a.csv", "x;y\n1.25;2\n")
    quinkit.run()  # where each shard shows its own, each line keeps it
    assert (quinkit.folder / "all.csv").read_text() == "x;y;d\n1.25;2;0.125\n1,5;2;0,125\n"


def test_rows_of_no_width_are_copied(quinkit):
    matrices = {"task": "determinant", "matrix": quinkit.save("x.npy", np.zeros((2, 0, 0)))}
    quinkit.configure({"d": matrices, "s": {"task": "write", "rows": "d", "to": "out/"}})
    quinkit.run()
    assert np.load(quinkit.folder / "out/x.npy").shape == (2, 0, 0)


@pytest.mark.parametrize("invert", [False, True])
def test_a_header_that_is_not_utf8_is_refused_whichever_rows_stay(quinkit, invert):
    data = {"path": quinkit.save("x.csv", b"a,caf\xe9\n1,2\n1,2\n"), "columns": ["a"]}
    copies = {"task": "lsh", "data": data, "metric": "euclidean", "threshold": 0.1}
    writing = {"task": "write", "rows": "d", "where": "d/keep", "invert": invert, "to": "out.jsonl"}
    quinkit.configure({"d": copies, "s": writing})
    assert "UTF-8" in quinkit.run(status=2).stderr and not (quinkit.folder / "out.jsonl").exists()
