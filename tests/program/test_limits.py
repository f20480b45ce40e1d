"""Work and memory grow no faster than the job needs, and what lies past a limit is refused."""

import gzip
import re
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest


@pytest.mark.parametrize("ranks", [1, 3])
def test_one_long_key_costs_only_its_own_length(quinkit, ranks):
    keys = ["L" * 1000, "", *(f"k{row}" for row in range(20_000))]
    data = quinkit.save("x.csv", "id,v\n" + "".join(f"{key},{row % 2}\n" for row, key in enumerate(keys)))
    weights = quinkit.save("w.csv", "id,w\n" + "".join(f"{key},{1 + 9 * (key == keys[0])}\n" for key in keys[::-1]))
    first = {"data": {"path": data, "key": "id"}, "weights": {"path": weights, "key": "id"}, "k": 1}
    quinkit.configure({"first": first, "s": {"data": {"from": "first/distances"}, "k": 2}})
    quinkit.run(ranks=ranks)
    assert quinkit.output.stat().st_size < 3e6
    assert quinkit.results("first")["centroids"][0, 0] == 10_001 / 20_011
    assert quinkit.results()["keys"].tolist() == [key.encode() for key in keys]
    assert quinkit.run(ranks=2).stderr.count("reused") == 2
    quinkit.call("report", "run.h5")
    quinkit.call("export", "run.h5", "s/labels", "labels.csv")
    quinkit.call("export", "run.h5", "s/keys", "keys.npy")
    assert [line.split(",")[0] for line in (quinkit.folder / "labels.csv").read_text().splitlines()] == ["id", *keys]
    assert np.load(quinkit.folder / "keys.npy").tolist() == [key.encode() for key in keys]


@pytest.mark.parametrize("above", [b"", b"a,b\n" + b"1,2\n" * 1000])
def test_a_row_past_the_limit_is_refused(quinkit, above):
    quinkit.configure(data=quinkit.save("x.csv.gz", gzip.compress(above + b"1," * (5 << 20) + b"1\n", 1)), k=1)
    assert "more than" in quinkit.call("run" if above else "check", "run.yaml", status=2).stderr


def test_depth_is_bounded(quinkit):
    quinkit.save("run.yaml", "stages: " + "[" * 5000 + "]" * 5000)
    quinkit.refuses("more than 32 deep")
    stage = {"task": "evolve", "objective": "sphere", "dimensions": 1, "bounds": [0, 1]}
    for _ in range(5):
        stage = {"task": "evolve", "objective": {"stage": stage, "result": "best_value"}, "bounds": {"target": [0, 1]}}
    quinkit.refuses("4 deep", **stage)


def test_check_says_when_it_knows_only_a_lower_bound(quinkit):
    table = quinkit.save("x.csv", "id,kind,v\n" + "".join(f"{row},k{row % 50},1\n" for row in range(200)))
    numbers = {"path": table, "key": "id", "columns": ["v"]}
    long_form = {"path": table, "key": "id", "action": "kind", "value": "v"}
    quinkit.configure(
        {
            "numbers": {"data": numbers, "k": 1},
            "categories": {"data": {"path": table, "categorical": ["kind"]}, "k": 1},
            "derived": {"data": {"from": "categories/centroids"}, "k": 1},
            "long": {"task": "bandit", "contexts": numbers, "rewards": long_form},
        }
    )
    said = dict(re.findall(r"#   (\w+): (about|at least)", quinkit.call("check", "run.yaml").stdout))
    assert said == {"numbers": "about", "categories": "at least", "derived": "at least", "long": "at least"}


def test_many_stages_are_all_kept_when_a_later_one_fails(quinkit):
    good = {"data": quinkit.save("x.csv", "1\n2\n"), "k": 1}
    stages = {f"s{number}": good for number in range(80)}
    quinkit.configure({**stages, "bad": {"data": quinkit.save("bad.csv", "1\n2\n3\n4\noops\n"), "k": 1}})
    quinkit.refuses("'oops'", ranks=2)
    quinkit.save("bad.csv", "1\n")
    assert quinkit.run().stderr.count("reused") == 80
    with h5py.File(quinkit.output) as file:
        assert len(file) == 81


def test_all_actions_are_ranked(quinkit, rng):
    x, weights = rng.normal(size=(20, 2)), rng.normal(size=(3000, 2))
    model = {"weights": quinkit.save("w.npy", weights), "a_inverse": quinkit.save("a.npy", np.eye(2))}
    for top in 7, 3000:
        result = quinkit.cluster(
            task="bandit", contexts=quinkit.save("x.npy", x), model=model, policy="greedy", top=top
        )
        assert (result["ranked_actions"] == np.argsort(-x @ weights.T)[:, :top]).all()


def test_commands_side_by_side_share_no_temporary_folder(quinkit):
    quinkit.configure(data=quinkit.save("x.csv", "1\n2\n"), k=1)
    folder = quinkit.folder / "temporary"
    folder.mkdir()
    changed = folder.stat().st_mtime_ns
    with ThreadPoolExecutor(4) as pool:
        outputs = pool.map(lambda _: quinkit.call("check", "run.yaml", TMPDIR=str(folder)).stdout, range(8))
        assert all("is valid" in output for output in outputs)
    assert folder.stat().st_mtime_ns == changed


@pytest.mark.parametrize(("common", "ranks"), [(0, 1), (1, 1), (1, 3), (4, 2)])
def test_sets_that_share_a_few_common_items_get_their_exact_neighbours(quinkit, rng, common, ranks):
    """So many small sets are searched through an inverted index."""
    count = 60_000
    sets = [
        {*range(min(common, 1)), *rng.integers(common, size=2 * common), *rng.integers(9, 4 * count, size=size)}
        for size in rng.integers(1, 5, size=count)
    ]
    data = quinkit.save("x.dat", "".join(" ".join(map(str, items)) + "\n" for items in sets))
    result = quinkit.cluster(ranks, task="lsh", data=data, recall=1, neighbors=5)
    sizes = np.array([len(items) for items in sets])
    for query in [*np.argsort(sizes, kind="stable")[:8], *rng.integers(count, size=12)]:
        shared = np.array([len(sets[query] & items) for items in sets])
        shared[query] = 0
        scores = shared / (sizes + sizes[query] - shared)
        nearest = np.argsort(-scores, kind="stable")[:5]
        assert result["scores"][query].tolist() == scores[nearest].tolist()
        assert result["neighbors"][query].tolist() == np.where(scores[nearest] > 0, nearest, -1).tolist()
