import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from driving import ROOT

TAGS = {"html", "head", "meta", "style", "title", "body", "header", "section", "h1", "h2", "h3", "small", "p", "div"}
TAGS |= {"figure", "figcaption", "span", "i", "svg", "path", "text", "g", "table", "tbody", "tr", "th", "td", "pre"}
MARKUP = '<img src=x onerror="a">&amp;\''


class Page(HTMLParser):
    """Also asserts that the page is small, well formed, and has nothing that could run or load."""

    def __init__(self, html):
        super().__init__()
        self.open, self.texts, self.figures = [], [], {}
        self.feed(html)
        assert not self.open and len(html.encode()) < 5e6 and "url(" not in html

    def handle_starttag(self, tag, pairs):
        attributes = dict(pairs)
        assert tag in TAGS and not any(name.startswith(("on", "src", "href")) for name in attributes)
        self.open += [tag] * (tag != "meta")
        if tag == "svg":
            self.paths = self.figures[attributes["aria-label"]] = {}
        if tag == "path":
            assert re.fullmatch(r"[-MLHVZhv0-9. ]*", attributes["d"])
            self.paths[attributes["class"]] = attributes["d"]

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.texts.append(data)

    def points(self, figure, kind):
        return np.array(re.findall(r"[ML](\S+) ([0-9.]+)", self.figures[figure][kind]), float)


def report(quinkit, result="run.h5"):
    assert quinkit.call("report", result, "page.html").stdout == "Report: page.html\n"
    return Page((quinkit.folder / "page.html").read_text(errors="replace"))


def alike(drawn, values):
    return abs(np.corrcoef(drawn, values)[0, 1]) > 0.9999


@pytest.fixture
def hostile(quinkit, rng):
    cell = '"' + MARKUP.replace('"', '""') + '{}"'
    lines = [f"id,{cell.format('x')},y,kind"]
    lines += [f"{cell.format(i)},{rng.normal()},{rng.normal()},{cell.format(i % 2)}" for i in range(30)]
    table = {"path": quinkit.save("x.csv", "\n".join(lines)), "key": "id"}
    rows = {**table, "drop": ["kind"]}
    stages = {
        "<b>": {"data": rows, "k": 2},
        "near": {"task": "lsh", "data": rows, "metric": "cosine"},
        "copies": {"task": "lsh", "data": rows, "metric": "cosine", "threshold": 0.9},
        "chosen": {"task": "bandit", "contexts": rows, "labels": {**table, "columns": ["kind"]}},
        "best": {"task": "evolve", "objective": "sphere", "bounds": {MARKUP: [-1, 1]}, "generations": 3},
    }
    quinkit.configure(stages)
    quinkit.run()
    return quinkit


def test_users_names_stay_text(hostile):
    page = report(hostile)
    assert {"<b>", MARKUP, MARKUP + "x", MARKUP + "0"} <= set(page.texts)
    assert {"Clusters", "Regret against an oracle", "How alike the pairs are", "Each stage"} <= set(page.figures)


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_chromium_sees_the_same_page(hostile):
    page = report(hostile)
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={hostile.folder}/user"]
    address = (hostile.folder / "page.html").as_uri()
    done = subprocess.run(["chromium", *flags, "--dump-dom", address], capture_output=True, text=True, timeout=100)
    assert Page(done.stdout).figures == page.figures


def test_clusters_are_drawn_along_their_principal_axes(quinkit, rng):
    rows = rng.normal(size=(5000, 6)) * [1, 9, 1, 4, 1, 1] @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    result = quinkit.cluster(3, data=quinkit.save("x.npy", rows), k=3)
    sample = rows[result["sample/rows"]]
    assert len(np.unique(result["sample/rows"])) == 2000 and (result["sample/values"] == sample).all()
    axes = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2]
    expected = sample[result["labels"][result["sample/rows"]] == 1] @ axes.T
    drawn = report(quinkit).points("Clusters, in a sample of 2000 rows", "dots c1")
    assert alike(drawn[:, 0], expected[:, 0]) and alike(drawn[:, 1], expected[:, 1])


def test_a_fit_is_drawn_against_its_data(quinkit, rng):
    x = np.sort(rng.uniform(0, 5, 40))
    y = 3 * np.exp(-x) + 0.05 * rng.normal(size=40)
    data = quinkit.save("x.npy", np.c_[y, x])
    objective = {"fit": "a * exp(-b * c1)", "target": "c0", "data": data}
    result = quinkit.cluster(task="evolve", objective=objective, bounds={"a": [0, 9], "b": [0, 9]})
    np.testing.assert_allclose(result["fit/predicted"], result["best"][0] * np.exp(-result["best"][1] * x))
    page = report(quinkit)
    dots, line = (page.points("The fit against the data", kind) for kind in ("dots c0", "line c1"))
    assert alike(dots[:, 0], x) and alike(dots[:, 1], y) and alike(line[:, 1], result["fit/predicted"])


def test_pivots_survive_a_stop_and_are_drawn(quinkit):
    sizes = np.geomspace(1e-20, 1e20, 40)
    quinkit.configure(task="determinant", matrix=quinkit.save("a.npy", np.diag(-sizes)), block=8)
    quinkit.run("--max-steps", 2, ranks=2, status=75)
    assert any(text.startswith("Unfinished") for text in report(quinkit, quinkit.checkpoint).texts)
    quinkit.run(ranks=3)
    np.testing.assert_array_equal(quinkit.results()["pivots"], sizes)
    assert alike(report(quinkit).points("Sizes of the pivots", "dots c0")[:, 1], np.log(sizes))


def test_a_histogram_has_numpys_counts(quinkit):
    result = quinkit.cluster(task="determinant", matrix={"generate": "normal", "shape": [3000, 3, 3]})
    tops = report(quinkit).points("Determinants", "area c0")[:, 1]
    assert alike(tops, np.histogram(result["logabsdet"], 30)[0])


def test_a_sweep_is_drawn_against_its_keys(quinkit):
    sweep = {"stages.s.k": [2, 3, 7, 4], "stages.s.init": ["random", "kmeans++"]}
    quinkit.configure(beside={"sweep": sweep}, data={"generate": "normal", "shape": [99, 2]})
    quinkit.run("--set", "sweep.stages.s.init=[random]")
    drawn = report(quinkit).points("s/inertia", "line c0")
    inertia = [quinkit.results(path=quinkit.folder / f"run.{case}.h5")["inertia"] for case in (0, 1, 3, 2)]
    assert alike(drawn[:, 0], [2, 3, 4, 7]) and alike(drawn[:, 1], inertia)
    quinkit.run()
    assert {"Results against k", "Results against init", "kmeans++"} <= set(report(quinkit).texts)


def test_extreme_results_still_draw(quinkit):
    def evolve(expression):
        return {"task": "evolve", "objective": {"expression": expression}, "bounds": {"x": [-1, 1]}, "generations": 5}

    stages = {
        "alike": {"data": quinkit.save("ones.npy", np.ones((9, 4))), "k": 2},
        "one": {"data": quinkit.save("one.npy", np.array([1e99])), "k": 1},
        "wide": {"data": {"generate": "normal", "shape": [3, 600_000]}, "k": 2},
        "singular": {"task": "determinant", "matrix": quinkit.save("zeros.npy", np.zeros((20, 2, 2)))},
        "none": {"task": "determinant", "matrix": quinkit.save("none.npy", np.zeros((0, 0)))},
        "lonely": {"task": "lsh", "data": quinkit.save("sets.dat", "a\nb\n")},
        "nan": evolve("log(-2 + x)"),
        "huge": evolve("1.7e308 * x"),
        "tiny": evolve("1e-322 * x"),
        "flat": evolve("1e15 + x"),
    }
    quinkit.configure(stages)
    quinkit.run()
    assert set(stages) <= set(report(quinkit).texts)


def test_a_page_stays_small_however_many_stages(quinkit):
    stage = {"data": {"generate": "normal", "shape": [2000, 2]}, "k": 12, "max_iterations": 1}
    quinkit.configure({f"{'&' * 90}{number}": stage for number in range(130)})
    quinkit.run()
    assert any("left out" in text for text in report(quinkit).texts)


@pytest.mark.parametrize("result", sorted(ROOT.glob("tests/stored/**/finished.h5")), ids=lambda path: path.parent.name)
def test_results_of_earlier_releases_are_drawn(quinkit, result):
    assert len(report(quinkit, result).figures) > 1


def test_a_report_overwrites_no_result_and_shows_no_damaged_one(quinkit):
    labels = quinkit.cluster(data={"generate": "normal", "shape": [99, 2]}, k=3)["labels"].tobytes()
    assert ".html" in quinkit.call("report", "run.h5", "run.h5", status=2).stderr
    quinkit.output.write_bytes(quinkit.output.read_bytes().replace(labels, bytes(len(labels))))
    assert "damaged" in quinkit.call("report", "run.h5", status=2).stderr
    assert "not a sweep's" in quinkit.call("report", quinkit.save("x.csv", "a,b\n1,2\n"), status=2).stderr


def test_the_largest_groups_of_a_corpus_are_shown_as_text(quinkit):
    texts = [f"{MARKUP} one two"] * 3 + ["é" * 300] * 2 + ["alone"]
    data = quinkit.save("x.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in texts))
    quinkit.cluster(2, task="lsh", data=data, threshold=0.9)
    shown = report(quinkit).texts
    assert shown.index(texts[0]) < next(at for at, text in enumerate(shown) if text.startswith("é" * 90))
    gone = 2 * len(texts[0]) + 600
    assert "50.0%: 3" in shown and f"{100 * gone / len(''.join(texts).encode()):.1f}%" in "".join(shown)
