"""Parquet and Arrow, written and read back by pyarrow."""

import datetime
import decimal
import json

import numpy as np
import pytest
from driving import ENVIRONMENT, has_arrow

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pytestmark = pytest.mark.skipif(not has_arrow(), reason="this build lacks Arrow")

X = np.random.default_rng(0).normal(size=(501, 6)).astype(np.float32)
FORMATS = ["parquet", "feather", "arrow"]


def save(quinkit, name, table, rows=100, **options):
    table, path = pa.table(table), str(quinkit.folder / name)
    if name.endswith("parquet"):
        pq.write_table(table, path, row_group_size=rows, **options)
        return name
    is_file = name.endswith("feather")
    options = pa.ipc.IpcWriteOptions(compression="lz4" if is_file else None)
    with (pa.ipc.new_file if is_file else pa.ipc.new_stream)(path, table.schema, options=options) as file:
        file.write_table(table, rows)
    return name


def load(path):
    if path.suffix == ".parquet":
        return pq.read_table(path)
    return (pa.ipc.open_file if path.suffix == ".feather" else pa.ipc.open_stream)(str(path)).read_all()


def all_types():
    return pa.table(
        {
            "small": pa.array([1, -2, 3], pa.int8()),
            "half": np.array([0.5, 1.5, 2], np.float16),
            "yes": [True, False, True],
            "price": [decimal.Decimal(text) for text in ("1.25", "-3.50", "0.00")],
            "meta": [{"size": size, "deep": {"url": f"u{size}"}} for size in (7, 8, 9)],
            "town": pa.array(["Ely", "Ayr", "Ely"]).dictionary_encode(),
            "view": pa.array(["a rather long text", None, "=1+1"], pa.string_view()),
            "day": [datetime.date(2024, 1, day) for day in (1, 2, 3)],
            "tags": [["a"], [], None],
        }
    )


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.large_list(pa.float64()), pa.list_(pa.float32(), 6)])
def test_lists_are_columns_in_any_shards_and_on_any_ranks(quinkit, ending, kind):
    table = pa.table({"url": [f"u{row}" for row in range(len(X))], "vector": pa.array(X.tolist(), kind)})
    for shard, (first, count) in enumerate([(0, 0), (0, 1), (1, 333), (334, 200)]):
        save(quinkit, f"x{shard}.{ending}", table.slice(first, count).select([shard % 2, 1 - shard % 2]))
    found = quinkit.reads({"path": "x*", "key": "url"}, X, ranks=1 + FORMATS.index(ending))
    assert found["keys"].tolist() == [url.encode() for url in table["url"].to_pylist()]
    assert found["centroids"].dtype == f"float{kind.value_type.bit_width}"


@pytest.mark.parametrize("ending", FORMATS)
def test_typed_columns(quinkit, ending):
    path = save(quinkit, f"x.{ending}", all_types(), rows=2)
    data = {"path": path, "drop": ["view", "day", "tags"], "key": "meta.deep.url", "categorical": "auto"}
    expected = [[1, 0.5, 1, 1.25, 7, 0, 1], [-2, 1.5, 0, -3.5, 8, 1, 0], [3, 2, 1, 0, 9, 0, 1]]
    assert quinkit.reads(data, expected, ranks=4)["keys"].tolist() == [b"u7", b"u8", b"u9"]
    assert (
        quinkit.reads({"path": path, "key": "day", "columns": ["*size"]}, [[7], [8], [9]])["keys"][0] == b"2024-01-01"
    )
    quinkit.refuses("'tags' holds list", "categorical: [meta.deep.url, town, view, day]", data=path, k=1)


def test_many_columns_and_parts_of_lists(quinkit, rng):
    x = rng.normal(size=(40_000, 40))
    path = save(quinkit, "x.parquet", {f"f{j}": x[:, j] for j in range(40)}, rows=9000)
    found = quinkit.cluster(3, data=path, k=1)
    np.testing.assert_array_equal(found["sample/values"], x[found["sample/rows"]])
    path = save(quinkit, "y.parquet", {"a": list(X), "b": list(2 * X), "c": X[:, 0]})
    quinkit.reads({"path": path, "columns": ["c", "b", "a[4]"]}, np.c_[X[:, 0], 2 * X, X[:, 4]])
    quinkit.reads({"path": path, "field": "b"}, 2 * X)
    quinkit.reads({"path": path, "drop": ["a", "b[1]", "c"]}, np.delete(2 * X, 1, 1))


def test_the_index_of_pandas_is_no_feature(quinkit):
    table = pa.table({"v": [1, 2], "id": [7, 9], "__index_level_1__": [5, 3]})
    marked = table.replace_schema_metadata({"pandas": json.dumps({"index_columns": ["id", {"kind": "range"}]})})
    quinkit.reads(save(quinkit, "x.parquet", marked), [[1], [2]])
    assert quinkit.reads({"path": "x.parquet", "key": "id"}, [[1], [2]])["keys"].tolist() == [b"7", b"9"]


def test_a_model_finds_its_columns_and_labels_come_from_a_column(quinkit):
    train = {"path": save(quinkit, "a.parquet", {"id": [1, 2], "v": [0.0, 8], "town": ["Ayr", "Ely"]}), "key": "id"}
    new = save(quinkit, "b.feather", {"note": [[1], []], "town": ["Ely", "Rye"], "v": [3, 4], "id": [5, 6]})
    stages = {
        "a": {"data": train | {"categorical": "auto"}, "k": 2},
        "s": {"data": new, "model": {"stage": "a"}},
        "b": {"task": "bandit", "contexts": train | {"columns": ["v"]}, "labels": train | {"columns": ["town"]}},
    }
    quinkit.configure(stages)
    assert "has not seen the category of 1 cell" in quinkit.run(ranks=2).stderr
    assert quinkit.results()["sample/values"].tolist() == [[3, 0, 1], [4, 0, 0]]
    assert quinkit.results()["keys"].tolist() == [b"5", b"6"]
    assert quinkit.results("b")["action_names"].tolist() == [b"Ayr", b"Ely"]


@pytest.mark.parametrize("ending", FORMATS)
def test_documents_are_as_in_json_lines(quinkit, rng, ending):
    texts = [" ".join(map(str, rng.integers(0, 4, 6))) for _ in range(400)] + [None]
    rows = [{"id": at, "text": text, "page": {"body": text}, "v": [at, 1]} for at, text in enumerate(texts)]
    lines = quinkit.save("x.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    quinkit.cluster(task="lsh", data={"path": lines, "key": "id"}, threshold=0.5)
    expected = quinkit.bits()
    path = save(quinkit, f"x.{ending}", pa.Table.from_pylist(rows))
    for ranks, field in (1, {}), (3, {"field": "page.body"}):
        quinkit.cluster(ranks, task="lsh", data={"path": path, "key": "id", **field}, threshold=0.5)
        assert quinkit.bits() == expected
    quinkit.refuses("'text'", "'v'", "'field'", task="lsh", data=path, metric="cosine")
    found = quinkit.cluster(task="lsh", data={"path": path, "field": "v"}, queries=path, metric="cosine", recall=1)
    assert found["neighbors"][:3, 0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize(
    ("value", "phrase"), [([1.0], "one length"), ([], "empty"), (None, "null"), ([1, None], "null")]
)
def test_a_bad_row_has_its_place(quinkit, ending, value, phrase):
    path = save(quinkit, f"x.{ending}", {"v": [[1.0, 2.0]] * 250 + [value] + [[3.0, 4.0]]})
    quinkit.refuses(f"{path}, row 250, column 'v", phrase, ranks=2, data=path, k=1)
    if phrase == "null":
        filled = quinkit.cluster(data={"path": path, "missing": 9}, k=1)["sample/values"]
        assert filled[249:].tolist() == [[1, 2], [1 if value else 9, 9], [3, 4]]


@pytest.mark.parametrize("ending", FORMATS)
def test_a_file_that_is_cut_off_or_damaged_is_refused(quinkit, ending):
    whole = (quinkit.folder / save(quinkit, f"x.{ending}", {"v": list(X)})).read_bytes()
    for content in whole[: len(whole) // 2], whole[:-8], whole[:3], b"", whole[:8] + b"\xff" * 4000 + whole[4008:]:
        quinkit.refuses(f"x.{ending}", ranks=2, data=quinkit.save(f"x.{ending}", content), k=1)


def test_only_the_columns_that_are_used_are_read(quinkit):
    path = quinkit.folder / save(quinkit, "x.parquet", {"bad": list(X), "v": X[:, 0]}, write_page_checksum=True)
    content = bytearray(path.read_bytes())
    for group in 0, 3:
        content[pq.read_metadata(path).row_group(group).column(0).dictionary_page_offset + 100] ^= 1
    path.write_bytes(content)
    quinkit.reads({"path": path, "columns": ["v"]}, X[:, :1])
    quinkit.refuses("x.parquet, row group 0", "damaged", data=path, k=1)


def test_an_encrypted_file_is_called_so(quinkit):
    whole = (quinkit.folder / save(quinkit, "x.parquet", {"v": X[:, 0]})).read_bytes()
    quinkit.refuses("x.parquet", "encrypted", data=quinkit.save("x.parquet", b"PARE" + whole[4:-4] + b"PARE"), k=1)


def test_limits(quinkit, monkeypatch):
    monkeypatch.setitem(ENVIRONMENT, "OMP_NUM_THREADS", "2")
    quinkit.cap_memory(400)
    deep = 1
    for _ in range(70):
        deep = {"a": deep}
    quinkit.refuses("nested more than 64", data=save(quinkit, "deep.parquet", {"v": [deep]}, store_schema=False), k=1)
    # A schema of 100,000 groups within each other, in Thrift, which would overflow the stack of Arrow's parser.
    nodes = b"\x48\x01r\x15\x02\0" + b"\x35\0\x18\x01a\x15\x02\0" * 99_998 + b"\x15\x02\x25\0\x18\x01a\0"
    footer = b"\x15\x02\x19\xfc\xa0\x8d\x06" + nodes + b"\x16\0\x19\x0c\0"
    quinkit.save("deep.parquet", b"PAR1" + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    quinkit.refuses("nested more than 64")
    groups = save(quinkit, "groups.parquet", {"v": np.zeros(100_001, np.int8)}, rows=1, write_statistics=False)
    quinkit.refuses("100001 row groups", data=groups, k=1)
    bomb = save(quinkit, "bomb.parquet", {"text": ["a" * 300_000_000]}, compression="zstd", write_statistics=False)
    quinkit.refuses("bomb.parquet", "past the limit", task="lsh", data=bomb)


@pytest.mark.parametrize("ending", FORMATS)
def test_rows_come_back_with_all_their_types(quinkit, ending):
    table = all_types().append_column("text", pa.array(["a b c", "a b c", "d e f"]))
    add = {"group": "d/groups"}
    stages = {
        "d": {"task": "lsh", "data": save(quinkit, f"x.{ending}", table, rows=2), "threshold": 1},
        **{
            to[-3:]: {"task": "write", "rows": "d", "where": "d/keep", "add": add, "to": to}
            for to in ("o.csv", "o.json")
        },
        "s": {"task": "write", "rows": "d", "where": "d/keep", "add": add, "to": "clean/"},
    }
    quinkit.configure(stages)
    quinkit.run(ranks=2)
    found, given = load(quinkit.folder / f"clean/x.{ending}"), load(quinkit.folder / f"x.{ending}")
    assert found.schema.remove(len(given.schema)) == given.schema
    assert found.to_pylist() == [given.to_pylist()[row] | {"group": row} for row in (0, 2)]
    last = '3,2.0,true,0.00,"{""size"":9,""deep"":{""url"":""u9""}}",Ely,\'=1+1,2024-01-03,,d e f,2'
    assert (quinkit.folder / "o.csv").read_text().splitlines()[-1] == last
    first = json.loads((quinkit.folder / "o.json").read_text().splitlines()[0])
    assert first == given.to_pylist()[0] | {"price": 1.25, "day": "2024-01-01", "group": 0}


def test_shards_of_any_format_become_one_parquet_file(quinkit):
    quinkit.save("a1.csv", "id;v;n;odd\n007;1,5;1;NA\n")
    quinkit.save("a2.csv", "n;id;v;odd\n;8;2;x\n")
    rows = [
        {"text": "a", "m": {"x": [1]}, "mixed": 1},
        {"text": "b", "m": {"x": [0.5], "y": "2024-01-01"}, "mixed": [2]},
    ]
    for shard, row in enumerate(rows):
        quinkit.save(f"b{shard}.jsonl", json.dumps(row))
        save(quinkit, f"c{shard}.feather", {"v": [X[shard]]})
    stages = {
        "a": {"data": {"path": "a?.csv", "columns": ["v"]}, "k": 1},
        "b": {"task": "lsh", "data": "b?.jsonl", "threshold": 1},
        "c": {"data": "c?.feather", "k": 1},
    }
    for name, result in ("a", "distances"), ("b", "keep"), ("c", "distances"):
        stages[f"w{name}"] = {"task": "write", "rows": name, "add": {"r": f"{name}/{result}"}, "to": f"{name}.parquet"}
    quinkit.configure(stages)
    quinkit.run(ranks=2)
    a, b, c = (pq.read_table(quinkit.folder / f"{name}.parquet").to_pydict() for name in "abc")
    assert a == {"id": ["007", "8"], "v": [1.5, 2], "n": [1, None], "odd": ["NA", "x"], "r": [0.25, 0.25]}
    assert b == {"text": ["a", "b"], "m": [{"x": [1], "y": None}, rows[1]["m"]], "mixed": ["1", "[2]"], "r": [1, 1]}
    assert c == {"v": X[:2].tolist(), "r": quinkit.results("c")["distances"].tolist()}


def test_export(quinkit):
    lines = "".join(json.dumps({"id": name, "text": "a b c"}) + "\n" for name in ("x", "=y"))
    quinkit.cluster(task="lsh", data={"path": quinkit.save("x.jsonl", lines), "key": "id"}, threshold=1)
    for result, flags, expected in [
        ("s/pairs", ["--names"], {"first": ["x"], "second": ["=y"], "score": [1]}),
        ("s/keep", [], {"id": ["x", "=y"], "keep": [1, 0]}),
        ("s/recall", [], {"recall": [1]}),
    ]:
        quinkit.call("export", "run.h5", result, "out.parquet", *flags)
        assert pq.read_table(quinkit.folder / "out.parquet").to_pydict() == expected


@pytest.mark.parametrize(
    ("digits", "kind"), [(18, pa.decimal128(18)), (30, pa.decimal128(38)), (19, pa.decimal128(38, 9))]
)
def test_long_decimal_keys_keep_all_their_digits(quinkit, digits, kind):
    ids = [7, *(10 ** (digits - 1) + number for number in range(3))]
    table = {"id": pa.array(map(decimal.Decimal, ids), kind), "x": np.arange(4.0)}
    found = quinkit.cluster(2, data={"path": save(quinkit, "x.parquet", table), "key": "id"}, k=1)
    assert [key.decode() for key in found["keys"]] == list(map(str, ids))


def test_a_nan_in_a_json_line_leaves_its_long_integers_whole(quinkit):
    rows = [{"id": -(2**63), "x": [1], "score": float("nan")}, {"id": 2**63 - 1, "x": [2], "score": float("nan")}]
    data = {"path": quinkit.save("x.jsonl", "".join(json.dumps(row) + "\n" for row in rows)), "field": "x"}
    quinkit.configure({"c": {"data": data, "k": 1}, "s": {"task": "write", "rows": "c", "to": "out.parquet"}})
    quinkit.run()
    assert load(quinkit.folder / "out.parquet")["id"].to_pylist() == [row["id"] for row in rows]
