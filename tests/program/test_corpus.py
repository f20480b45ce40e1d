"""Cleaning a corpus, against brute force: which copy stays, test sets, new shards, and less memory than it takes."""

import gzip
import json
import os
import re
import time

import h5py
import numpy as np
import pytest
from driving import has_arrow, has_gpu
from similarity import containment, groups_of, jaccard, select_keepers

LITTLE = {"memory": "1MB", "scratch": "spill"}
THOROUGH = {"task": "lsh", "threshold": 0.6, "tables": 48, "hashes": 2}


def pages(rng, count, words=40):
    """In families of about four, with exact copies, near ones, and a few that are empty."""
    parents = rng.integers(0, 30, (count // 4, words))
    rows = []
    for number, family in enumerate(rng.integers(0, len(parents), count)):
        own = parents[family, : words - rng.integers(3)].copy()
        own[rng.integers(len(own), size=rng.integers(4))] = 30
        text = " ".join(f"w{word}" if word % 7 else f"é{word}" for word in own) * (number % 97 != 50)
        rows.append({"id": f"p{number}", "text": text, "meta": {"score": int(rng.integers(5))}})
    return rows


def shingles(rows):
    split = (row["text"].split() for row in rows)
    return [{tuple(words[at : at + 3]) for at in range(max(len(words) - 2, bool(words)))} for words in split]


def save(quinkit, name, rows):
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    return quinkit.save(name, gzip.compress(text) if name.endswith(".gz") else text)


def save_texts(quinkit, name, texts):
    return save(quinkit, name, [{"text": text} for text in texts])


def check_groups(result, rows, priorities, threshold=0.6):
    similarity = jaccard(shingles(rows), shingles(rows))
    pairs = np.argwhere(np.triu(similarity >= threshold, 1))
    groups = groups_of(pairs, len(rows))
    keeper = select_keepers(similarity >= threshold, np.argsort(np.negative(priorities), kind="stable")).tolist()
    np.fill_diagonal(similarity, 1)
    assert result["pairs"].tolist() == pairs.tolist()
    assert result["scores"].tolist() == similarity[tuple(pairs.T)].tolist()
    assert result["groups"].tolist() == groups.tolist()
    assert result["keeper"].tolist() == keeper
    assert result["keep"].tolist() == [kept == row for row, kept in enumerate(keeper)]
    assert result["keeper_score"].tolist() == similarity[range(len(rows)), keeper].tolist()
    lengths = np.array([len(row["text"].encode()) for row in rows])
    assert (result["text_bytes"], result["kept_bytes"]) == (lengths.sum(), lengths @ result["keep"])
    assert result["largest/sizes"].tolist() == sorted(np.bincount(groups), reverse=True)[:10]


PREFERENCES = {
    "first": ("first", lambda number, row: 0),
    "last": ("last", lambda number, row: number),
    "longest": ("longest", lambda number, row: len(row["text"])),
    "highest": ({"highest": "meta.score"}, lambda number, row: row["meta"]["score"]),
}


@pytest.mark.parametrize("ranks, name", list(enumerate(PREFERENCES, 1)))
def test_which_copy_stays(quinkit, rng, ranks, name):
    rows, (prefer, priority) = pages(rng, 800), PREFERENCES[name]
    quinkit.configure(data=save(quinkit, "x.jsonl", rows), prefer=prefer, **THOROUGH)
    summary = quinkit.run(ranks=ranks).stdout
    result = quinkit.results()
    check_groups(result, rows, [priority(*each) for each in enumerate(rows)])
    assert "8 empty documents kept" in summary and "chain" not in summary

    summary = quinkit.run("--set", "stages.s.linkage=transitive", ranks=ranks).stdout
    result = quinkit.results()
    components = (np.flatnonzero(result["groups"] == group) for group in result["groups"])
    assert result["keeper"].tolist() == [max(each, key=lambda row: priority(row, rows[row])) for each in components]
    assert f"{(result['keeper_score'] < 0.6).sum()} rows dropped only through a chain" in summary


def test_dates_rank_copies_and_a_missing_one_is_last(quinkit):
    dates = [None, "2021-03-01", "2021-03-01T10:00:00Z", "2020-12-31"]
    data = save(quinkit, "x.jsonl", [{"text": "one and the same", "date": date} for date in dates])
    assert quinkit.cluster(task="lsh", data=data, threshold=1, prefer={"highest": "date"})["keeper"].tolist() == [2] * 4
    quinkit.refuses("line 1", "'day'", task="lsh", data=data, threshold=1, prefer={"highest": "day"})
    quinkit.refuses("line 1", "'text'", task="lsh", data=data, threshold=1, prefer={"highest": "text"})
    keys = {"task": "lsh", "data": data, "threshold": 1, "prefer": {"highest": "date"}}
    rows = [{"text": "one and the same", "date": date} for date in ["13/01/2024", "02/20/2024", "31/12/2023"]]
    save(quinkit, data, rows)
    assert quinkit.cluster(**keys)["keeper"].tolist() == [1] * 3
    save(quinkit, data, [*rows, {"text": "another", "date": "01/02/2024"}])
    quinkit.refuses("line 4", "only one way", **keys)


def test_a_tables_column_ranks_its_rows(quinkit):
    data = {"path": quinkit.save("x.csv", "a,b,age\n1,2,5\n2,4,9\n-1,5,1\n3,6,\n"), "drop": ["age"]}
    result = quinkit.cluster(2, task="lsh", data=data, metric="cosine", threshold=0.99, prefer={"highest": "age"})
    assert result["keeper"].tolist() == [1, 1, 2, 1]


@pytest.mark.parametrize("unit", ["word", "char"])
def test_normalize(quinkit, unit):
    families = [
        [
            "The Café opened in 1999, and closed in 2004!",
            "the  cafe\u0301 opened in 1999 and \u201cclosed\u201d in 2004",
        ],
        ["STRASSE nach \u0141\u00f3d\u017a \uff46\uff55\u0308\uff52 alle", "Stra\u00dfe nach Lodz fur alle..."],
        ["the cafe opened in june and closed in may"],
        ["\u0915\u093f \u0915\u093e \u0915\u0947"],  # these marks are vowels
        ["\u0915\u093f \u0915\u093e \u0915\u0941"],
    ]
    texts = [text for family in families for text in family]
    data = {"path": save_texts(quinkit, "x.jsonl", texts), "shingle_unit": unit}
    assert quinkit.cluster(task="lsh", data=data, threshold=1)["keep"].all()
    result = quinkit.cluster(task="lsh", data={**data, "normalize": True}, threshold=1, save_index=True)
    assert result["groups"].tolist() == [0, 0, 2, 2, 4, 5, 6]
    index = {"path": quinkit.output.rename(quinkit.folder / "index.h5"), "stage": "s"}
    queries = save_texts(quinkit, "q.jsonl", [texts[4].upper()])
    assert quinkit.cluster(task="lsh", index=index, queries=queries, threshold=1)["pairs"].tolist() == [[0, 4]]


@pytest.mark.parametrize("metric", [jaccard, containment])
def test_a_test_set_is_found_exactly(quinkit, rng, metric):
    rows = pages(rng, 900)
    quotes = [{"text": " ".join(row["text"].split()[: rng.integers(5, 41)])} for row in rows[::9] + pages(rng, 40)]
    quotes += [{"text": row["text"] + " x" * 30} for row in rows[:5]] + pages(rng, 20, 120)
    similarity = metric(shingles(quotes), shingles(rows))
    pairs = np.argwhere(similarity >= 0.7)
    stage = {"task": "lsh", "threshold": 0.7, "metric": metric.__name__, "queries": save(quinkit, "q.jsonl", quotes)}
    data = save(quinkit, "x.jsonl", rows)
    result = quinkit.cluster(3, data=data, **stage)
    assert result["pairs"].tolist() == pairs.tolist()
    assert result["scores"].tolist() == similarity[tuple(pairs.T)].tolist()
    assert result["keep"].tolist() == (similarity < 0.7).all(0).tolist()
    assert result["keep_queries"].tolist() == (similarity < 0.7).all(1).tolist()
    first = quinkit.bits()
    quinkit.cluster(2, data=data, beside=LITTLE, **stage)
    assert quinkit.bits() == first

    built = {"task": "lsh", "data": data, "threshold": 0.9, "save_index": True}
    quinkit.configure({"built": built, "s": {"index": {"stage": "built"}, **stage}})
    quinkit.run("--fresh", ranks=2)
    assert quinkit.results()["pairs"].tolist() == pairs.tolist()


def test_vectors_near_some_queries(quinkit, rng):
    x, queries = rng.normal(size=(700, 4)), rng.normal(size=(50, 4))
    similarity = queries @ x.T / np.outer(np.linalg.norm(queries, axis=1), np.linalg.norm(x, axis=1))
    stage = {"data": quinkit.save("x.npy", x), "queries": quinkit.save("q.npy", queries), "metric": "cosine"}
    result = quinkit.cluster(3, task="lsh", threshold=0.97, **stage)
    assert result["pairs"].tolist() == np.argwhere(similarity >= 0.97).tolist()
    assert result["keep"].tolist() == (similarity < 0.97).all(0).tolist()


@pytest.mark.parametrize("beside, ranks", [({}, (2, 1, 3)), (LITTLE, (1, 4, 2))], ids=["in memory", "spilled"])
def test_shards_are_appended_without_the_old_files(quinkit, rng, beside, ranks):
    rows, earlier = pages(rng, 900), {"prefer": {"highest": "meta.score"}}
    for number in range(3):
        data = {"path": save(quinkit, "x.jsonl", rows[300 * number : 300 * (number + 1)]), "key": "id"}
        result = quinkit.cluster(ranks[number], data=data, save_index=True, beside=beside, **THOROUGH, **earlier)
        earlier = {"index": {"path": quinkit.output.rename(quinkit.folder / f"{number}.h5"), "stage": "s"}}
    check_groups(result, rows, [row["meta"]["score"] for row in rows])
    assert [key.decode() for key in result["keys"]] == [row["id"] for row in rows]

    again = [save(quinkit, "old.jsonl", rows[:300]), save(quinkit, "new.jsonl", pages(rng, 8))]
    quinkit.refuses("old.jsonl is in the index already", data={"path": again}, **THOROUGH, **earlier)
    quinkit.refuses("prefer", "saved with", data=again[1], prefer="longest", **THOROUGH, **earlier)
    quinkit.configure(data=again[1], **{**THOROUGH, "threshold": 0.8}, **earlier)
    quinkit.run()
    stricter = quinkit.results()["pairs"]
    assert stricter[stricter[:, 1] < 900].tolist() == result["pairs"][result["scores"] >= 0.8].tolist()


def test_appended_vectors_are_hashed_about_the_saved_centre(quinkit, rng):
    x = 3 + rng.normal(size=(500, 20))
    keys = {"task": "lsh", "save_index": True, "neighbors": 2}
    old = quinkit.cluster(data=quinkit.save("x.npy", x), metric="cosine", tables=6, hashes=10, **keys)
    index = {"path": quinkit.output.rename(quinkit.folder / "index.h5"), "stage": "s"}
    both = quinkit.cluster(3, data=quinkit.save("y.npy", np.r_[x[:40], -x]), index=index, **keys)
    assert both["index/bucket_keys"][:540].tolist() == old["index/bucket_keys"][np.r_[:500, :40]].tolist()
    assert both["neighbors"][:40, 0].tolist() == list(range(500, 540))


def save_shards(quinkit, rows, form):
    for number, some in enumerate(np.split(np.array(rows), [0, 1, len(rows) // 3])):
        if form == "parquet":
            pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
            table = pa.Table.from_pylist(rows).schema
            pq.write_table(pa.Table.from_pylist(list(some), table), quinkit.folder / f"x{number}.parquet", 500)
        else:
            save(quinkit, f"x{number}.{form}", some)
    return {"path": f"x*.{form}", "key": "id"}


@pytest.mark.parametrize("form", ["jsonl", "jsonl.gz", "parquet"])
def test_the_bytes_do_not_depend_on_memory_ranks_or_stops(quinkit, rng, form):
    if form == "parquet" and not has_arrow():
        pytest.skip("this build lacks Arrow")
    stage = {"task": "lsh", "threshold": 0.7, "prefer": {"highest": "meta.score"}, "save_index": form == "jsonl"}
    stage["data"] = save_shards(quinkit, pages(rng, 30_000), form)
    assert quinkit.cluster(**stage)["settings/tables"] > 0
    first = quinkit.bits()
    quinkit.cluster(4, beside=LITTLE, **stage)
    assert quinkit.bits() == first
    assert quinkit.finish_by_stops() == first
    assert not any((quinkit.folder / "spill").iterdir())


def test_a_folder_of_documents_spills_too(quinkit, rng):
    rows = pages(rng, 300)
    for number, row in enumerate(rows):
        quinkit.save(f"{number:03}.md", row["text"])
    result = quinkit.cluster(2, data={"path": "*.md", "format": "files"}, beside=LITTLE, **THOROUGH)
    check_groups(result, rows, [0] * 300)


def test_what_was_read_before_a_stop_is_kept_unless_it_changes(quinkit, rng):
    rows = pages(rng, 600)
    for number in range(6):
        save(quinkit, f"x{number}.jsonl", rows[100 * number : 100 * (number + 1)])
    time.sleep(3.1)  # so that the files' times vouch for them
    quinkit.configure(data="x*.jsonl", beside=LITTLE, **THOROUGH)

    def stop_after(steps):
        quinkit.run("--max-steps", steps, status=75, OMP_NUM_THREADS="1")
        return {path: path.stat().st_mtime_ns for path in sorted((quinkit.folder / "spill").glob("*/s/*"))}

    early, late = stop_after(2), stop_after(2)
    assert len(early) == 2 and len(late) == 4 and early.items() < late.items()

    damaged, cut = list(late)[1:3]
    damaged.write_bytes(b"?" + damaged.read_bytes()[1:])
    os.truncate(cut, 100)
    rows[5]["text"] = rows[505]["text"]
    save(quinkit, "x0.jsonl", rows[:100])
    quinkit.run(ranks=3)
    check_groups(quinkit.results(), rows, [0] * 600)
    assert "reused" in quinkit.run("--set", "memory=1GB").stderr


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="a sanitizer needs far more")
def test_a_corpus_stays_within_its_memory_and_its_estimate_of_scratch(quinkit, rng):
    if has_gpu():
        pytest.skip("a GPU's driver needs far more")
    letters = rng.integers(ord("a"), ord("z"), (40_000, 3000), np.uint8)
    letters[:, 2::3] = ord(" ")
    letters[:, -1] = ord("\n")
    letters[30_000:, 30:] = letters[:10_000, 30:]
    data = {"path": quinkit.save("x.txt", letters.tobytes()), "format": "text"}
    quinkit.configure(task="lsh", data=data, threshold=0.8, beside={"memory": "200MB"})
    estimate = re.search(r"about (\S+) MB of scratch", quinkit.call("check", "run.yaml").stdout)[1]
    quinkit.run("--max-steps", 50, status=75, OMP_NUM_THREADS="2")
    used = sum(path.stat().st_size for path in (quinkit.folder / "run.h5.scratch/s").iterdir())
    assert 300e6 < used <= float(estimate) * 1e6 < 1.3 * used
    quinkit.run(OMP_NUM_THREADS="2")
    assert quinkit.results()["groups"].tolist() == [*range(30_000), *range(10_000)]
    with h5py.File(quinkit.output) as file:
        assert file["s"].attrs["peak_bytes"] < 200e6
    assert not (quinkit.folder / "run.h5.scratch").exists()


def test_from_shards_to_clean_shards(quinkit, rng):
    rows = pages(rng, 400)
    data = save_shards(quinkit, rows, "jsonl")
    clean = {"task": "write", "rows": "s", "where": "s/keep", "to": "clean/"}
    quinkit.configure({"s": {"data": data, **THOROUGH}, "clean": clean}, LITTLE)
    quinkit.run(ranks=2)
    lines = [line for path in sorted((quinkit.folder / "clean").iterdir()) for line in path.read_text().splitlines()]
    assert list(map(json.loads, lines)) == [
        row for row, kept in zip(rows, quinkit.results()["keep"], strict=True) if kept
    ]


def test_refusals(quinkit):
    data = save_texts(quinkit, "x.jsonl", ["a b c d"])
    for phrase, keys in [
        ("containment needs 'queries'", {"metric": "containment", "threshold": 0.5}),
        ("only for 'threshold'", {"prefer": "last"}),
        ("makes no groups", {"prefer": "last", "threshold": 0.5, "queries": data}),
        ("first, last", {"prefer": "newest", "threshold": 0.5}),
        ("500MB", {"beside": {"memory": 4000}}),
        ("500MB", {"beside": {"memory": "4 gigs"}}),
    ]:
        quinkit.refuses(phrase, task="lsh", data=data, **keys)
    quinkit.configure(task="lsh", data=data, threshold=0.5, beside={**LITTLE, "scratch": f"{data}/below"})
    assert "'scratch'" in quinkit.run(status=1).stderr
