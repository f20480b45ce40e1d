"""Which rows deduplication keeps, against a greedy selection on the brute-force similarity matrix."""

import json

import numpy as np
import pytest
from similarity import groups_of, jaccard, select_keepers

THRESHOLD = 0.7


def make_chains(rng):
    """Sliding windows over 4 sequences, in random order, with some exact copies."""
    sets = [set(range(1000 * chain + start, 1000 * chain + start + 16)) for chain in range(4) for start in range(40)]
    return [sets[index] for index in rng.integers(0, len(sets), 220)]


def save_documents(quinkit, name, sets, priorities):
    records = (
        {"text": " ".join(f"w{item}" for item in sorted(items)), "quality": int(priority)}
        for items, priority in zip(sets, priorities, strict=True)
    )
    return {"path": quinkit.save(name, "".join(json.dumps(record) + "\n" for record in records)), "shingle": 1}


@pytest.mark.parametrize(
    ("ranks", "keys"),
    [(1, {}), (2, {"pairs": False}), (3, {"recall": 1}), (4, {"prefer": {"highest": "quality"}})],
)
def test_direct_linkage_is_the_greedy_selection(quinkit, rng, ranks, keys):
    sets = make_chains(rng)
    rows = np.arange(len(sets))
    priorities = rng.integers(0, 5, len(sets))
    data = save_documents(quinkit, "chains.jsonl", sets, priorities)
    result = quinkit.cluster(ranks, **{"task": "lsh", "data": data, "threshold": THRESHOLD, "recall": 0.9999, **keys})
    similarities = jaccard(sets, sets)
    expected = select_keepers(
        similarities >= THRESHOLD, np.argsort(-priorities, kind="stable") if "prefer" in keys else rows
    )
    np.testing.assert_array_equal(result["keeper"], expected)
    np.testing.assert_array_equal(result["keep"], expected == rows)
    np.testing.assert_allclose(result["keeper_score"], similarities[rows, expected], rtol=1e-6)
    np.testing.assert_array_equal(result["groups"], groups_of(np.argwhere(similarities >= THRESHOLD), len(sets)))


def test_transitive_linkage_keeps_one_row_per_component(quinkit, rng):
    sets = make_chains(rng)
    data = save_documents(quinkit, "chains.jsonl", sets, np.zeros(len(sets)))
    result = quinkit.cluster(2, task="lsh", data=data, threshold=THRESHOLD, recall=1, linkage="transitive")
    expected = groups_of(np.argwhere(jaccard(sets, sets) >= THRESHOLD), len(sets))
    np.testing.assert_array_equal(result["keeper"], expected)


def test_appended_shard_continues_the_greedy_selection(quinkit, rng):
    sets = make_chains(rng)
    old_data = save_documents(quinkit, "old.jsonl", sets[:120], np.zeros(120))
    new_data = save_documents(quinkit, "new.jsonl", sets[120:], np.zeros(100))
    search = {"task": "lsh", "threshold": THRESHOLD, "recall": 0.9999}
    quinkit.cluster(**search, data=old_data, save_index=True)
    index = {"path": quinkit.output.rename(quinkit.folder / "index.h5"), "stage": "s"}
    result = quinkit.cluster(3, **search, data=new_data, index=index)
    np.testing.assert_array_equal(result["keeper"], select_keepers(jaccard(sets, sets) >= THRESHOLD, range(len(sets))))

    copy = quinkit.save("copy.jsonl", (quinkit.folder / "old.jsonl").read_bytes())
    quinkit.refuses("copy.jsonl", "byte-identical copy", **search, data=copy, index=index)


@pytest.mark.parametrize(
    ("keys", "expected"), [({}, [0, 1, 0, 3, 3, 5, 6, 6]), ({"normalize_digits": True}, [0, 0, 0, 3, 3, 5, 6, 6])]
)
def test_normalize_keeps_numbers_and_word_boundaries(quinkit, keys, expected):
    texts = ["Add 12 to 300.", "Add 47 to 5.", "add 12, to 300", "left/right", "left right", "leftright", "it's", "its"]
    data = {"path": quinkit.save("lines.txt", "\n".join(texts)), "format": "text", "normalize": True, **keys}
    assert quinkit.cluster(task="lsh", data=data, threshold=1)["keeper"].tolist() == expected
