"""Files as people and their tools save them."""

import gzip
import json
import unicodedata

import h5py
import numpy as np
import pytest

LOG = "case:concept:name,concept:name,time:timestamp\n"
LENGTH, ACTIVITIES, GAP = 0, 3, 4


def nfd(text):
    return unicodedata.normalize("NFD", text)


def rows_of(result):
    return result["sample/values"][np.argsort(result["sample/rows"])].tolist()


def documents(quinkit, *texts, name="x.jsonl"):
    return quinkit.save(name, "".join(json.dumps({"text": text}) + "\n" for text in texts))


def groups(quinkit, data, threshold=0.5, ranks=1):
    return quinkit.cluster(ranks, task="lsh", data=data, threshold=threshold)["groups"].tolist()


def features(quinkit, text, **keys):
    return quinkit.cluster(task="log_features", logs=quinkit.save("log.csv", text), **keys)["features"][0]


@pytest.mark.parametrize(
    "old, keys, new",
    [
        ("cost;n\n1.200;1\n9.000;2\n", {"decimal": "comma"}, "cost;n\n9.000;2\n"),
        ("cost;n\n1.200;1,5\n9.000;2\n", {}, "n;cost\n2;9.000\n"),
        ("cost;n\n1,5;1\n9000;2\n", {}, "cost,n\n9000.0,2\n"),
        ("x\n1,5\n2,5\n", {"decimal": "comma"}, "x\n2,5\n"),
        ("x\n1,5\n2,5\n", {"separator": "comma"}, "x\n2,5\n"),
        ("1,5\n7,8\n9,3\n", {"header": True}, "1,5\n9,3\n"),
        ("a,b\n7,8\n9,3\n", {"header": True}, "9,3\n"),
        ("x,y\nz,y\n", {"categorical": "all"}, "z,y\n"),
        ("floor,y\n3,1\n4,1\n", {"categorical": ["floor"]}, "floor,y\n4.0,1\n"),
        ("town,y\nKöln,1\nSão Paulo,1\n", {"categorical": ["town"]}, nfd("Town,y\nSão\u00a0Paulo,1\n")),
    ],
)
def test_a_model_reads_new_rows_as_it_read_its_own(quinkit, old, keys, new):
    model = {"data": {"path": quinkit.save("old.csv", old), **keys}, "k": 2}
    quinkit.configure({"m": model, "s": {"data": quinkit.save("new.csv", new), "model": {"stage": "m"}}})
    quinkit.run()
    assert quinkit.results()["distances"].tolist() == [0]
    assert quinkit.results()["labels"][0] == quinkit.results("m")["labels"][1]


@pytest.mark.parametrize(
    "old, key, new, expected",
    [
        ("id,x\na,1\nb,9\n", "id", "x,id\n2,c\n", [b"c"]),
        ("7,1\n8,9\n", 0, "5,2\n", [b"5"]),
        (",x\na,1\nb,9\n", 0, ",x\nc,2\n", [b"c"]),
        ("id,x\na,1\nb,9\n", "id", "x\n2\n", None),
    ],
)
def test_a_model_names_new_rows_as_it_named_its_own(quinkit, old, key, new, expected):
    model = {"data": {"path": quinkit.save("old.csv", old), "key": key}, "k": 2}
    quinkit.configure({"m": model, "s": {"data": quinkit.save("new.csv", new), "model": {"stage": "m"}}})
    quinkit.run(ranks=2)
    result = quinkit.results()
    assert result["distances"].tolist() == [1] and (result["keys"].tolist() if "keys" in result else None) == expected


def test_an_index_reads_queries_as_it_read_its_rows(quinkit):
    records = "".join(json.dumps({"id": name, "body": name * 3}) + "\n" for name in ("p", "q"))
    texts = {"path": quinkit.save("old.jsonl", records), "field": "body", "key": "id"}
    sets = quinkit.save("old.dat", "whole milk,tea\nmilk,whole\n")
    stages = {}
    for name, data, queries in [
        ("texts", texts, quinkit.save("new.jsonl", '{"id": 5.0, "body": "qqq"}\n')),
        ("sets", sets, quinkit.save("new.dat", "whole milk\n")),
    ]:
        stages[f"{name} index"] = {"task": "lsh", "data": data, "save_index": True}
        stages[name] = {"task": "lsh", "index": {"stage": f"{name} index"}, "queries": queries, "neighbors": 1}
    quinkit.configure(stages)
    quinkit.run()
    assert quinkit.results("texts")["neighbors"].tolist() == [[1]]
    assert quinkit.results("texts")["queries/keys"].tolist() == [b"5"]
    assert quinkit.results("sets")["neighbors"].tolist() == [[0]]


@pytest.mark.parametrize(
    "text, phrases",
    [
        ("a,b\n1,2\n\n,\n3,4\n\n", ["line 3", "2 empty rows are left out"]),
        ("a,b\n1,2\n#5,6\n3,4\n", ["line 3", "'#'"]),
        ("Unnamed: 0,a,b\n0,1,2\n1,3,4\n", ["'Unnamed: 0'", "row index"]),
        ("2019,2020\n1.0,2.0\n3.0,4.0\n", ["taken for the header"]),
    ],
)
def test_what_is_left_out_is_pointed_out(quinkit, text, phrases):
    quinkit.configure(data=quinkit.save("x.csv", text), k=1)
    warnings = [line for line in quinkit.run(ranks=2).stderr.splitlines() if line.startswith("warning")]
    assert len(warnings) == 1 and all(phrase in warnings[0] for phrase in phrases)
    assert rows_of(quinkit.results()) == [[1, 2], [3, 4]]


def test_text_for_a_result_must_be_utf8(quinkit):
    table = quinkit.save("x.csv", "town;Größe;v\nKöln;5;1\nBonn;6;2\n".encode("cp1252"))
    for keys in {"key": "town", "drop": [1]}, {"categorical": ["town"], "drop": [1]}, {"drop": ["town"]}:
        quinkit.refuses("not UTF-8", r"\xf6", data={"path": table, **keys}, k=1)
    assert rows_of(quinkit.cluster(data={"path": table, "columns": ["v"]}, k=1)) == [[1], [2]]


@pytest.mark.parametrize(
    "text, change",
    [
        ("今天上午市图书馆重新开放，读者可以在一楼大厅办理借书证，二楼的阅览室每天开放到晚上九点。", ("九", "八")),  # noqa: RUF001
        ("きょうはあさからあめがふっていたのでがっこうまでバスでいくことにしました", ("あめ", "ゆき")),
        ("วันนี้ห้องสมุดเปิดให้บริการตั้งแต่เช้าจนถึงสามทุ่มทุกวัน", ("สาม", "สอง")),
    ],
)
def test_scripts_without_spaces_have_near_copies(quinkit, text, change):
    data = documents(quinkit, text, text.replace(*change), "河边的公园正在修建新的步道。", nfd(text))
    assert groups(quinkit, data, ranks=2) == [0, 0, 2, 0]


@pytest.mark.parametrize("unit", ["word", "char"])
def test_equivalent_spellings_are_one_document(quinkit, unit):
    texts = [
        "le café près de la forêt",
        "도서관이 다시 문을 열었다",
        "tiếng Việt ở đây",
        "5 \u212b und 3 \u2126",
        "किताब पढ़ना है",
    ]
    data = documents(quinkit, *texts, *map(nfd, texts), *(unicodedata.normalize("NFC", text) for text in texts))
    assert groups(quinkit, {"path": data, "shingle_unit": unit}, 1) == list(range(len(texts))) * 3


@pytest.mark.parametrize(
    "text, expected",
    [
        ("whole milk\twhite bread\nwhole wheat\twhite wine\nwhole milk\n", [0, 1, 0]),
        ("whole milk|white bread\nwhole wheat|white wine\nwhite bread | whole milk\n", [0, 1, 0]),
        ("a|b\nb|a\nc\n", [0, 0, 2]),
        ("1 2\t3\t\n3 2 1\n4 5\n", [0, 0, 2]),
        ("a,\tb\nb,a\nc\n", [0, 0, 2]),
        ("3.0,caf\u00e9\n3,cafe\u0301\n03,cafe\n", [0, 0, 2]),
    ],
)
def test_sets_are_split_at_their_own_separator(quinkit, text, expected):
    assert groups(quinkit, quinkit.save("x.dat", text), 0.5, ranks=2) == expected


def test_sets_with_two_separators_are_refused(quinkit):
    data = quinkit.save("x.dat", "milk, whole\tbread\nwine, white\ttea\n")
    quinkit.refuses("commas and tabs", "'separator'", task="lsh", data=data)
    assert groups(quinkit, {"path": data, "separator": "tab"}) == [0, 1]


def test_json_lines_as_python_writes_them(quinkit):
    text = "one two three four five six seven"
    records = [
        {"id": 10**30, "text": text + " \ud83d", "score": float("nan")},
        {"id": 1, "text": text + " \udc00", "note": 'NaN " \\ud83d \U0001f600', "big": [-(10**40), float("-inf")]},
        {"id": 2, "text": float("nan")},
    ]
    lines = "".join(json.dumps(record) + "\n" for record in records)
    data = {"path": quinkit.save("x.json.gz", gzip.compress(lines.encode())), "key": "id"}
    assert groups(quinkit, data, 1) == [0, 0, 2]
    assert quinkit.results()["keys"].tolist() == [str(10**30).encode(), b"1", b"2"]
    for content, phrase in [
        (json.dumps(records), "JSON array"),
        (json.dumps(records, indent=2), "JSON array"),
        (json.dumps(records[0], indent=2), "over many lines"),
        ('{"a": ' + "[" * 2000 + "]" * 2000 + "}", "1024 deep"),
    ]:
        quinkit.refuses(phrase, task="lsh", data=quinkit.save("x.json", content))


@pytest.mark.parametrize(
    "first, second, time_format",
    [
        ("17-05-2022:09.15", "17-05-2022:17.45", "auto"),
        ("03FEB2023:08:00:00", "03FEB2023:16:30:00", "auto"),
        ("03FEB23:08:00", "03FEB23:16:30", "dmy"),
        ("10/Oct/2000:13:00:00 -0700", "11/Oct/2000:04:30:00 +0000", "auto"),
        ("20240301:08:00", "20240301:16:30", "auto"),
        ("Tue, 17 May 2022 09:15:00 +0000", "Tuesday, May 17th, 2022 at 5:45 PM", "auto"),
        ("Tue May 17 09:15:00 2022", "Tue May 17 17:45:00 UTC 2022", "auto"),
        ("12/30/2021, 11:00:00\u202fAM", "12/30/2021,\u00a07:30:00\u202fPM", "auto"),
        ("45355.25", "45355.6041666667", "spreadsheet"),
    ],
)
def test_timestamps_keep_their_hours(quinkit, first, second, time_format):
    assert features(quinkit, f'{LOG}1,a,"{first}"\n1,b,"{second}"\n', time_format=time_format)[GAP] == 8.5


@pytest.mark.parametrize("stamp, phrase", [("45355.25", "spreadsheet"), ("May 17 09:15:00", "no year")])
def test_doubtful_timestamps_are_named(quinkit, stamp, phrase):
    quinkit.refuses(phrase, task="log_features", logs=quinkit.save("log.csv", f"{LOG}1,a,{stamp}\n"))


def test_no_event_is_lost_to_its_spelling(quinkit):
    events = [
        ("#501", "Check stock", "NA"),
        ("#501", "Check\u00a0stock", "nan"),
        ("7", "é", ""),
        ("7.0", nfd("é"), "Complete"),
    ]
    text = "".join(f"{case},{name},2024-03-01,{transition}\n" for case, name, transition in events)
    found = features(quinkit, LOG[:-1] + ",lifecycle:transition\n# exported today\n" + text)
    assert (found[LENGTH], found[ACTIVITIES]) == (2, 0.02)


@pytest.mark.parametrize(
    "text, fit, target",
    [
        ("t,note,y,gaps\n1,ok,2,\n2,again,4,\n3,ok,6,1\n", "a * t", "y"),
        ("# t y\n1 2\n2 4\n3 6\n", "a * t", "y"),
        ("# t y\n# seconds volts\n1,2\n2,4\n3,6\n", "a * t", "y"),
        ("Time (s),Signal (V)\n1,2\n2,4\n3,6\n", "a * `Time (s)`", "Signal (V)"),
        ("Time (s),y-1\n1,1\n2,2\n3,3\n", 'a * "time (s)"', "2 * 'y-1'"),
        ("T;Y\n1;2\n2;4\n3;6\n", "a\u00a0* t", "y"),
        ("p,1,x,2\nq,2,x,4\nr,3,x,6\n", "a * c1", "c3"),
    ],
)
def test_a_fit_finds_the_columns_that_it_uses(quinkit, text, fit, target):
    objective = {"fit": fit, "target": target, "data": quinkit.save("d.csv", text)}
    result = quinkit.cluster(task="evolve", objective=objective, bounds={"a": [0, 5]}, evaluations=2000)
    assert result["best"][0] == pytest.approx(2)


def test_a_name_that_needs_quotes_is_pointed_out(quinkit):
    objective = {"fit": "a * Time (s)", "target": "y", "data": quinkit.save("d.csv", "Time (s),y\n1,2\n")}
    quinkit.refuses("backticks", task="evolve", objective=objective, bounds={"a": [0, 5]})


def test_matlab_arrays_keep_their_rows(quinkit, rng):
    arrays = {"flat": rng.normal(size=(5, 2)), "deep": rng.normal(size=(7, 2, 3)), "pages": rng.normal(size=(3, 3, 4))}
    with h5py.File(quinkit.folder / "x.mat", "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array.T, chunks=True).attrs["MATLAB_class"] = np.bytes_("double")
    for name in "flat", "deep":
        result = quinkit.cluster(3, data={"path": "x.mat", "dataset": name}, k=1)
        assert rows_of(result) == arrays[name].reshape(len(arrays[name]), -1).tolist()
    result = quinkit.cluster(task="determinant", matrix={"path": "x.mat", "dataset": "pages"})
    np.testing.assert_allclose(result["det"], np.linalg.det(arrays["pages"].transpose(2, 0, 1)))


def test_newer_hdf5_is_read_and_an_unknown_filter_named(quinkit):
    with h5py.File(quinkit.folder / "x.h5", "w", libver="v110") as file:
        file.create_dataset("plain", data=[[1.0, 2], [3, 4]], chunks=(1, 2))
        file.create_dataset("packed", shape=(100, 2), dtype="f8", compression=32001, allow_unknown_filter=True)
        file["packed"].id.write_direct_chunk((0, 0), b"compressed by Blosc")
    assert rows_of(quinkit.cluster(data={"path": "x.h5", "dataset": "plain"}, k=1)) == [[1, 2], [3, 4]]
    quinkit.refuses("32001", data={"path": "x.h5", "dataset": "packed"}, k=1)


@pytest.mark.parametrize(
    "text",
    [
        "seed:\u00a01\nstages:\n  s: {task: kmeans, data: x.csv, k: 1}\n",
        "stages:\n  s: {task: kmeans, data: x.csv, k:\u00a01}\n",
        "stages:\n  s:\n\u00a0\u00a0\u00a0\u00a0task: kmeans\n",
        "stages:\n  s: {task: kmeans, k: 1, data: x.csv\u00a0}\n",
    ],
)
def test_a_no_break_space_in_a_config_is_named(quinkit, text):
    quinkit.save("run.yaml", text)
    quinkit.refuses("no-break space")
