"""Kernels and predictions, against the textbook's formulas in NumPy."""

import json

import numpy as np
import pytest

SHAPES = {
    "rbf": lambda r: np.exp(-r * r / 2),
    "matern12": lambda r: np.exp(-r),
    "matern32": lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
    "matern52": lambda r: (1 + 5**0.5 * r + 5 * r * r / 3) * np.exp(-(5**0.5) * r),
}
SEASONS = {
    "kernel": {
        "sum": [
            {"kernel": "rational_quadratic", "alpha": 0.7, "variance": 2},
            {
                "kernel": {
                    "product": [{"kernel": {"sum": ["rbf", "matern12"]}}, {"kernel": "periodic", "period": 0.9}]
                },
                "variance": 0.5,
            },
        ]
    },
    "variance": 3,
}


def covariance(term, a, b):
    term = term if isinstance(term, dict) else {"kernel": term}
    kernel, scale = term["kernel"], term.get("length_scale", 1)
    r = np.linalg.norm((a[:, None] - b) / scale, axis=2)
    if isinstance(kernel, dict):
        ((name, terms),) = kernel.items()
        k = (np.sum if name == "sum" else np.prod)([covariance(each, a, b) for each in terms], axis=0)
    elif kernel == "periodic":
        k = np.exp(-2 * (np.sin(np.pi * r * scale / term["period"]) / scale) ** 2)
    elif kernel == "rational_quadratic":
        k = (1 + r * r / (2 * term["alpha"])) ** -term["alpha"]
    else:
        k = SHAPES[kernel](r)
    return term.get("variance", 1) * k


def check(result, term, x, y, queries, prefix=""):
    k, across = covariance(term, x, x) + 0.1 * np.eye(len(x)), covariance(term, x, queries)
    weights = np.linalg.solve(k, y - y.mean())
    likelihood = -((y - y.mean()) @ weights + np.linalg.slogdet(2 * np.pi * k)[1]) / 2
    variance = covariance(term, x[:1], x[:1]).item() - (across * np.linalg.solve(k, across)).sum(0)
    assert result[prefix + "log_likelihood"] == pytest.approx(likelihood, rel=1e-10)
    np.testing.assert_allclose(result[prefix + "mean"], weights @ across + y.mean(), atol=1e-9)
    np.testing.assert_allclose(result[prefix + "std"], variance**0.5, atol=1e-9)


def process(quinkit, term, x, y, queries, **keys):
    matrix = {**term, "data": quinkit.save(f"x{x.shape[1]}.npy", x), "noise": 0.1}
    sources = {"targets": quinkit.save("y.npy", y), "queries": quinkit.save(f"q{x.shape[1]}.npy", queries)}
    return {"task": "determinant", "matrix": matrix, "center": True, **sources, **keys}


@pytest.mark.parametrize("grid, points", [([1, 1], 64), ([1, 2], 45), ([3, 1], 47), ([2, 2], 48)], ids=str)
def test_every_kernel_on_any_grid(quinkit, rng, grid, points):
    x, y, queries = rng.normal(size=(points, 2)), 5 + rng.normal(size=points), rng.normal(size=(130, 2))
    cases = [({"kernel": name, "length_scale": [0.5, 2], "variance": 3}, 2) for name in SHAPES]
    cases += [({"kernel": "rational_quadratic", "alpha": 1e-3, "length_scale": 0.01}, 2), (SEASONS, 1)]
    cases += [
        ({"kernel": "periodic", "period": 0.3, "length_scale": 2}, 1),
        ({"kernel": "matern52", "length_scale": 1e-9}, 1),
    ]
    quinkit.configure(
        {
            f"s{i}": process(quinkit, term, x[:, :axes], y, queries[:, :axes], block=8, grid=grid)
            for i, (term, axes) in enumerate(cases)
        }
    )
    quinkit.run(ranks=grid[0] * grid[1])
    for i, (term, axes) in enumerate(cases):
        check(quinkit.results(f"s{i}"), term, x[:, :axes], y, queries[:, :axes])


def test_rounds_of_queries_carry_on_from_any_step(quinkit, rng):
    x, y, queries = rng.normal(size=(10, 1)), rng.normal(size=10), rng.normal(size=(530_001, 1))
    quinkit.configure(**process(quinkit, {"kernel": "rbf"}, x, y, queries, block=6))
    quinkit.run("--max-steps", 2, ranks=2, status=75)  # the end of the first of three rounds
    quinkit.run("--max-steps", 1, ranks=4, status=75)
    quinkit.run("--set", "stages.s.grid=[3, 1]", ranks=3)
    check(quinkit.results(), {"kernel": "rbf"}, x, y, queries)


def test_memory_does_not_grow_with_queries_times_points(quinkit, rng):
    x, y, queries = rng.normal(size=(400, 1)), rng.normal(size=400), rng.normal(size=(300_000, 1))
    quinkit.cap_memory(900)
    result = quinkit.cluster(**process(quinkit, {"kernel": "rbf"}, x, y, queries))
    some = {
        name: result[name][::999] if result[name].ndim else result[name] for name in ("mean", "std", "log_likelihood")
    }
    check(some, {"kernel": "rbf"}, x, y, queries[::999])


def test_tuning_by_dotted_paths_predicts_in_the_tables_own_units(quinkit, rng):
    years = np.sort(rng.uniform(2000, 2010, 80))
    level = 300 + 40 * np.sin(years) + rng.normal(size=80)
    quinkit.save(
        "past.csv",
        "year,level\n" + "".join(f"{a!r},{b!r}\n" for a, b in zip(years.tolist(), level.tolist(), strict=True)),
    )
    quinkit.save("next.csv", "name,year\n<a>,2003.5\nb,2010.2\n")
    terms = [{"kernel": "rbf"}, {"kernel": "matern12", "variance": 0.01}]
    source = {"path": "past.csv", "scale": "standard"}
    stage = {
        "task": "determinant",
        "matrix": {"kernel": {"sum": terms}, "data": {**source, "columns": ["year"]}, "noise": 0.1},
        "targets": {**source, "columns": ["level"]},
        "queries": {"path": "next.csv", "key": "name"},
    }
    search = {
        "task": "evolve",
        "objective": {"stage": stage, "result": "log_likelihood"},
        "maximize": True,
        "bounds": {"matrix.kernel.sum.0.length_scale": [0.01, 10]},
        "evaluations": 40,
    }
    add = {"mean": "s/tuned/mean", "std": "s/tuned/std"}
    quinkit.configure({"s": search, "w": {"task": "write", "rows": "s/queries", "add": add, "to": "out.jsonl"}})
    quinkit.run(ranks=2)
    result = quinkit.results()
    terms[0]["length_scale"] = result["best"][0]
    rows = [json.loads(line) for line in (quinkit.folder / "out.jsonl").read_text().splitlines()]
    assert [row["name"] for row in rows] == ["<a>", "b"]
    scaled = {
        "mean": (np.array([row["mean"] for row in rows]) - level.mean()) / level.std(),
        "std": np.array([row["std"] for row in rows]) / level.std(),
        "log_likelihood": result["tuned/log_likelihood"],
    }
    x, queries = ((np.array(each)[:, None] - years.mean()) / years.std() for each in (years, [2003.5, 2010.2]))
    check(scaled, {"kernel": {"sum": terms}}, x, (level - level.mean()) / level.std(), queries)
    np.testing.assert_allclose(result["tuned/sample/points"][:, 0], years)
    quinkit.call("report", "run.h5", "page.html")
    page = (quinkit.folder / "page.html").read_text()
    assert "The prediction" in page and 'class="band' in page


def test_mistakes_name_their_term(quinkit, rng):
    x = rng.normal(size=(9, 2))

    def refuses(term, *phrases, **keys):
        quinkit.refuses(*phrases, **{**process(quinkit, term, x, x[:, 0], x), **keys})

    refuses(
        {"kernel": {"sum": ["rbf", {"kernel": "rbf", "length_scale": [1, 2, 3]}]}}, "sum.1.length_scale", "3 values"
    )
    refuses({"kernel": {"product": [{"kernel": "rbf", "period": 2}]}}, "product.0.period", "periodic")
    refuses({"kernel": {"sum": ["rbf"]}, "length_scale": 2}, "length_scale", "terms")
    refuses({"kernel": {"sum": []}}, "empty list")
    refuses({"kernel": {"sum": ["rbf"], "product": ["rbf"]}}, "either")
    refuses({"kernel": "matern25"}, "matern52")
    refuses({"kernel": "periodic", "length_scale": [1, 2]}, "one number")
    refuses({"kernel": {"product": [{"kernel": {"sum": ["rbf"] * 4}}] * 30}}, "64 factors")
    refuses({"kernel": "rbf"}, "queries", "targets", targets=None)
    refuses({"kernel": "rbf"}, "wide.npy", "3", queries=quinkit.save("wide.npy", np.ones((4, 3))))
    assert "Gaussian process" in quinkit.call("help", "gp").stdout
