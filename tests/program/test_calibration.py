"""CMA-ES, the polish, standard errors, several objectives and Python functions."""

import math
import shutil
import sys

import numpy as np
import pytest
from driving import ROOT
from scipy.optimize import curve_fit
from test_report import alike, report

TWISTED = "(a + b + c - 1)^2 + 1e3 * (a - b)^2 + 1e6 * (a + b - 2 * c)^2"
CUBE = {name: [-5, 5] for name in "abc"}
MODEL = """import os, sys, numpy as np
print("loading")
def bowl(x):
    print("at", x); os.write(1, b"from C\\n"); sys.stdin.read()
    return np.float32(1) * ((x - 1) ** 2).sum()
def picky(x): return bowl(x) if x[0] < 2 else 1 // 0
def pair(x): return [x[0] ** 2, (x[0] - 2) ** 2]
def nothing(x): pass
"""


def evolve(quinkit, ranks=1, **keys):
    return quinkit.cluster(ranks, task="evolve", **keys)


def python(quinkit, function, **keys):
    return {"python": f"{quinkit.save('model.py', MODEL)}:{function}", "interpreter": sys.executable, **keys}


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"algorithm": "cmaes"},
        {"algorithm": "cmaes", "diagonal": True, "population": 3000, "evaluations": 20_000},
        {"algorithm": "de", "islands": 2, "polish": True},
        {"integers": ["x1"], "constraints": ["x0 + x2 + 1"], "evaluations": 9000},
        {"objective": {"expression": ["x0^2 + x1", "(x0 - 1)^2 + x2^2"]}, "constraints": ["x0 - 0.5"]},
        {
            "objective": {
                "fit": "x0 * sin(x1 * c0 + x2)",
                "target": "c1",
                "data": {"generate": "normal", "shape": [9000, 2]},
            }
        },
    ],
    ids=str,
)
def test_the_same_bits_on_any_ranks_and_after_stops(quinkit, keys):
    evolve(quinkit, **{"objective": "rastrigin", "dimensions": 4, "bounds": [-3, 5], "evaluations": 2500, **keys})
    whole, steps = quinkit.bits(), int(quinkit.results()["generations"])
    quinkit.run("--fresh", "--max-steps", 2, ranks=2, status=75)
    quinkit.run("--max-steps", steps // 2, ranks=4, status=75)
    quinkit.run("--max-steps", steps - steps // 2 - 2, status=75)
    quinkit.run(ranks=3)
    assert quinkit.bits() == whole


def test_cmaes_learns_a_narrow_valley_and_a_diagonal_form_learns_scales(quinkit):
    found = evolve(quinkit, objective={"expression": TWISTED}, bounds=CUBE, algorithm="cmaes", tolerance=1e-12)
    np.testing.assert_allclose(found["best"], 1 / 3, atol=1e-5)
    assert found["converged"] == 1 and found["evaluations"] < 2000
    scaled = " + ".join(f"{10 ** (j / 75)} * (x{j} - 1)^2" for j in range(300))
    keys = {"dimensions": 300, "bounds": [-5, 5], "algorithm": "cmaes", "evaluations": 150_000, "target": 1e-8}
    assert evolve(quinkit, objective={"expression": scaled}, **keys)["best_value"] <= 1e-8


@pytest.mark.parametrize("algorithm", ["auto", "cmaes"])
def test_bounds_integers_logarithms_and_constraints(quinkit, algorithm):
    found = evolve(
        quinkit,
        algorithm=algorithm,
        objective={"expression": "edge - (n - 2.6)^2 - (log10(rate) + 7)^2 - p^2 - q^2 + fixed"},
        bounds={"edge": [0, 2], "n": [0, 50], "rate": [1e-12, 1], "p": [-4, 4], "q": [-4, 4], "fixed": [4, 4]},
        integers=["n"],
        log_scale=["rate"],
        constraints=["2 - p - q"],
        maximize=True,
        evaluations=20_000,
    )
    np.testing.assert_allclose([*found["best"], found["best_value"]], [2, 3, 1e-7, 1, 1, 4, 3.84], rtol=1e-3)
    assert found["evaluations"] == 20_000 and found["converged"] == 1


def test_restarts_leave_local_minima(quinkit):
    keys = {"objective": "rastrigin", "dimensions": 4, "bounds": [-3, 5], "evaluations": 200_000, "target": 1e-9}
    assert evolve(quinkit, algorithm="cmaes", **keys)["best_value"] <= 1e-9


def test_a_polish_finishes_within_the_budget(quinkit):
    keys = {"objective": {"expression": TWISTED}, "bounds": CUBE, "algorithm": "ga", "evaluations": 2000}
    assert evolve(quinkit, **keys)["best_value"] > 1e-3
    found = evolve(quinkit, polish=True, **keys)
    assert found["best_value"] < 1e-10 and found["evaluations"] <= 2000 and found["converged"] == 1


@pytest.mark.parametrize("algorithm", ["auto", "cmaes", "lshade"])
def test_a_search_that_is_cut_short_says_so_and_carries_on(quinkit, algorithm):
    keys = {"objective": "rosenbrock", "dimensions": 8, "bounds": [-5, 5], "algorithm": algorithm}
    quinkit.configure(task="evolve", evaluations=300, **keys)
    done = quinkit.run()
    assert "without converging" in done.stdout and quinkit.results()["converged"] == 0
    assert algorithm == "lshade" or "still improving" in done.stderr
    first = quinkit.results()["history/best"]
    assert "carries on" in quinkit.run("--set", "stages.s.evaluations=30000").stderr
    assert quinkit.results()["history/best"][: len(first)].tolist() == first.tolist()
    assert algorithm == "lshade" or (quinkit.results()["converged"] == 1 and quinkit.results()["best_value"] < 1e-9)


@pytest.mark.parametrize("given", [{"population": 20}, {"islands": 1}, {"generations": 9}])
def test_auto_is_lshade_with_a_key_of_its_own(quinkit, given):
    keys = {"objective": "sphere", "dimensions": 3, "bounds": [-3, 5], "evaluations": 12_000, **given}
    evolve(quinkit, algorithm="lshade", **keys)
    expected = quinkit.bits()
    evolve(quinkit, **keys)
    assert quinkit.bits() == expected


def test_auto_starts_from_many_given_rows(quinkit, rng):
    keys = {"objective": "sphere", "dimensions": 3, "bounds": [-3, 5], "evaluations": 12_000}
    given = rng.uniform(-1, 1, (50, 3))
    found = evolve(quinkit, initial=quinkit.save("start.npy", given), **keys)
    assert found["history/best"][0] == pytest.approx((given**2).sum(1).min())


@pytest.mark.parametrize("default", ["algorithm=lshade", "islands=1"])
def test_a_stage_of_version_1_may_name_its_defaults(quinkit, default):
    shutil.copytree(ROOT / "tests/stored/version1/evolve", quinkit.folder, dirs_exist_ok=True)
    assert "computed again" not in quinkit.run("--set", f"stages.first.{default}").stderr


def test_standard_errors_of_every_function_are_scipys(quinkit, rng):
    names = "sin cos tan asin acos atan sinh cosh tanh asinh atanh exp expm1 log log2 log10 log1p erf erfc sqrt lgamma"
    shapes = [f"{name}(b * t)" for name in names.split()]
    shapes += [
        "acosh(1 + b * t)",
        "t^b",
        "(b + t)^2.5",
        "atan2(t, b)",
        "hypot(b, t)",
        "-t / (b + t)",
        "max(b, t) + abs(t - b)",
    ]
    t, stages, expected = np.linspace(0.1, 0.9, 70), {}, {}
    for at, shape in enumerate(shapes):

        def model(t, a, b, shape=shape):
            return np.array([a * x**6 + eval(shape.replace("^", "**"), {**vars(math), "b": b, "t": x}) for x in t])

        y = model(t, 2, 0.8) + rng.normal(0, 1e-4, len(t))
        expected[f"s{at}"] = curve_fit(model, t, y, [2, 0.8])
        table = "t,y\n" + "".join(f"{a},{b}\n" for a, b in zip(t, y, strict=True))
        objective = {"fit": f"a * t^6 + ({shape}) + zero", "target": "y", "data": quinkit.save(f"{at}.csv", table)}
        bounds = {"a": [1, 3], "zero": [0, 0], "b": [0.5, 1]}
        stages[f"s{at}"] = {
            "task": "evolve",
            "objective": objective,
            "bounds": bounds,
            "log_scale": ["b"],
            "evaluations": 600,
        }
    quinkit.configure(stages)
    quinkit.run()
    for shape, (name, (best, covariance)) in zip(shapes, expected.items(), strict=True):
        found = quinkit.results(name)
        np.testing.assert_allclose(found["best"][::2], best, rtol=1e-5, err_msg=shape)
        np.testing.assert_allclose(
            found["standard_errors"], np.insert(np.diag(covariance) ** 0.5, 1, 0), rtol=1e-3, err_msg=shape
        )


def test_a_fit_warns_of_what_its_errors_cannot_tell(quinkit, rng):
    t = np.linspace(0, 1, 5000)
    data = quinkit.save("x.npy", np.c_[t, 2 * t + 1 + rng.normal(0, 0.1, len(t))])
    objective = {"fit": "a * b * c0 + c", "target": "c1", "data": data}
    quinkit.configure(
        task="evolve", objective=objective, bounds={"a": [1, 3], "b": [1, 3], "c": [-1, 0.9]}, evaluations=900
    )
    done = quinkit.run(ranks=2)
    assert "do not determine 'a', 'b'" in done.stderr and "on the bound of 'c'" in done.stderr
    assert np.isinf(quinkit.results()["standard_errors"]).tolist() == [True, True, False]


def test_a_front_of_three_objectives_is_feasible_and_undominated(quinkit):
    objective = {"expression": ["a", "b", "c + 0 * sqrt(a - 0.1)"]}
    keys = {"bounds": {name: [0, 1] for name in "abc"}, "constraints": ["a^2 + b^2 + c^2 - 1"], "maximize": True}
    found = evolve(quinkit, 2, objective=objective, **keys)
    values = found["front_values"]
    assert (values == found["front"]).all() and len(values) == 100 and values[:, 0].min() >= 0.1
    assert (values[:, None] >= values).all(2).sum() == len(values)
    radii = np.linalg.norm(values, axis=1)
    assert radii.max() <= 1 and radii.mean() > 0.97 and values.max(0).min() > 0.95


@pytest.mark.parametrize("kind", ["python", "command"])
def test_a_front_from_a_program_is_exported_and_drawn(quinkit, kind):
    script = "import sys\nfor x in map(float, sys.stdin): print(x * x, (x - 2) ** 2, sep=', ', flush=True)"
    objective = python(quinkit, "pair") if kind == "python" else {"command": [sys.executable, "-c", script]}
    quinkit.configure(task="evolve", objective={**objective, "objectives": 2}, bounds={"x": [-5, 5]}, evaluations=1500)
    quinkit.run("--max-steps", 4, status=75)
    quinkit.run(ranks=2)
    found = quinkit.results()
    x = found["front"][:, 0]
    np.testing.assert_allclose(x, np.linspace(0, 2, 100), atol=0.1)
    np.testing.assert_allclose(found["front_values"], np.c_[x**2, (x - 2) ** 2])
    assert found["history/values"].shape == (1500, 2) and found["converged"] == 1
    quinkit.call("export", "run.h5", "s/front", "front.csv")
    assert (quinkit.folder / "front.csv").read_text().startswith("x\n")
    assert alike(report(quinkit).points("The front", "dots c0")[:, 1], (x - 2) ** 2)


def test_a_python_function_may_print_and_its_file_is_an_input(quinkit):
    quinkit.configure(task="evolve", objective=python(quinkit, "bowl", workers=2), dimensions=7, bounds=[-5, 5])
    done = quinkit.run(ranks=2)
    assert all(text in done.stderr and text not in done.stdout for text in ("loading", "at [", "from C"))
    np.testing.assert_allclose(quinkit.results()["best"], 1, atol=1e-4)
    assert quinkit.results()["evaluations"] < 300 and "the search converged" in done.stdout
    assert all(f"Candidates, by x{j}" in report(quinkit).figures for j in (0, 6))
    assert "reused" in quinkit.run().stderr
    quinkit.save("model.py", MODEL.replace("x - 1", "x - 2"))
    assert "computed again" in quinkit.run().stderr
    assert (
        "was bowl and is now picky" in quinkit.run("--set", "stages.s.objective.python=model.py:picky", status=1).stderr
    )


def test_a_python_function_that_fails(quinkit):
    def failure(function, **keys):
        quinkit.configure(task="evolve", objective=python(quinkit, function, **keys), bounds={"x": [-5, 5]})
        return quinkit.run("--fresh", ranks=2, status=1).stderr

    assert "no attribute 'bowel'" in failure("bowel", on_failure="worst")
    assert "returned None in place of one number" in failure("nothing")
    assert "set 'objectives'" in failure("pair")
    message = failure("picky")
    assert "line 6, in picky" in message and "raised ZeroDivisionError" in message
    assert "carries on" in quinkit.run("--set", "stages.s.objective.on_failure=worst").stderr
    assert quinkit.results()["best"] == pytest.approx([1], abs=1e-4)


def test_refusals(quinkit):
    two = {"expression": ["x", "-x"]}
    for phrase, keys in [
        ("model.py:loss", {"objective": {"python": "model.py"}}),
        ("absent.py", {"objective": {"python": "absent.py:loss"}}),
        ("several objectives", {"algorithm": "nsga2"}),
        ("choose nsga2", {"objective": two, "algorithm": "cmaes"}),
        ("single objective", {"objective": two, "target": 0}),
        ("from 1 to 100", {"objective": {"expression": []}}),
        ("only for lshade", {"algorithm": "cmaes", "islands": 2}),
        ("only for cmaes", {"diagonal": True}),
    ]:
        quinkit.refuses(phrase, **{"task": "evolve", "objective": "sphere", "bounds": {"x": [0, 1]}, **keys})


def test_a_front_whose_budget_is_raised_breeds_from_the_members_that_it_has(quinkit):
    keys = {"objective": {"expression": ["x0", "1 - x0 + x1"]}, "bounds": [0, 1], "dimensions": 20_000}
    evolve(quinkit, evaluations=40, **keys)
    quinkit.configure(task="evolve", evaluations=1000, **keys)
    quinkit.run()
    found = quinkit.results()
    assert found["evaluations"] == 1000 and (found["front_values"][:, 0] == found["front"][:, 0]).all()
