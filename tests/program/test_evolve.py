"""The evolve task against known optima and Python's arithmetic."""

import math
import signal
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest

STRATEGIES = ["rand/1/bin", "best/1/bin", "current-to-best/1/bin", "rand/2/bin", "rand/1/exp"]
ALGORITHMS = [
    {},
    *({"algorithm": "de", "strategy": s} for s in STRATEGIES),
    {"algorithm": "ga"},
    {"algorithm": "ga", "selection": "roulette"},
]
SIMULATOR = """
import os, sys, time
for line in sys.stdin:
    x, y = map(float, line.split())
    if os.path.exists("pause") and len(open("asked").readlines()) >= 13:
        open("paused", "w").close()
        time.sleep(60)
    if len(sys.argv) > 1 and x > 4:
        exec(sys.argv[1])
    print(line, end="", file=open("asked", "a"))
    print((x - 1) ** 2 + (y - 2) ** 2 + ("OMPI_COMM_WORLD_RANK" in os.environ), flush=True)
"""


def evolve(quinkit, ranks=1, **keys):
    return quinkit.cluster(ranks, task="evolve", **keys)


def test_built_ins_have_their_definitions(quinkit, rng):
    x = rng.uniform(-30, 30, 43)
    ripple, steps = np.cos(2 * np.pi * x), np.sqrt(np.arange(1, 44))
    values = {
        "sphere": x @ x,
        "rastrigin": x @ x + 10 * (1 - ripple).sum(),
        "rosenbrock": (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(),
        "ackley": 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(x @ x / 43)) - np.exp(ripple.mean()),
        "griewank": 1 + x @ x / 4000 - np.cos(x / steps).prod(),
        "schwefel": 418.9828872724338 * 43 - x @ np.sin(np.sqrt(np.abs(x))),
    }
    bounds = {f"p{at}": [value, value] for at, value in enumerate(x.tolist())}
    quinkit.configure(
        {name: {"task": "evolve", "objective": name, "bounds": bounds, "generations": 1} for name in values}
    )
    quinkit.run()
    for name, value in values.items():
        assert quinkit.results(name)["best_value"] == pytest.approx(value, rel=1e-13)


def test_expressions_are_pythons(quinkit):
    texts = [
        "-a^2 + 2^-b^2 - -a",
        "a^b^a / b / a - a - b",
        "(a + 1)^3 * (b - a^3)^4",
        "1.5e-1*pi + .5 - 2**a",
        "a",
        "3",
    ]
    texts += ["atan2(a, b) + hypot(b, 2) * pow(a + 1, b - 1)", "min(a, 2 * b) + max(1, abs(-b)) + fmod(b, a)"]
    texts += [
        f"{name}(a) + {name}(a / 2)"
        for name in ("sin", "cos", "tan", "asin", "tanh", "exp", "log", "log10", "sqrt", "erf", "floor")
    ]
    bounds = {"a": [0.7, 0.7], "b": [1.9, 1.9]}
    stage = {"task": "evolve", "bounds": bounds, "generations": 0}
    quinkit.configure({f"s{at}": {**stage, "objective": {"expression": text}} for at, text in enumerate(texts)})
    quinkit.run()
    for at, text in enumerate(texts):
        expected = eval(text.replace("^", "**"), {**vars(math), "a": 0.7, "b": 1.9})
        assert quinkit.results(f"s{at}")["best_value"] == pytest.approx(expected, rel=1e-13), text


@pytest.mark.parametrize("keys", ALGORITHMS, ids=str)
def test_each_algorithm_descends_with_the_same_bits_on_any_ranks(quinkit, keys):
    keys = {"objective": "sphere", "dimensions": 9, "bounds": [-3, 5], "population": 130, "evaluations": 40_001, **keys}
    result = evolve(quinkit, islands=2, **keys)
    assert result["best_value"] < (0.2 if "selection" in keys else 0.02)
    assert result["best_value"] == pytest.approx(result["best"] @ result["best"])
    assert result["evaluations"] == 40_001 and (np.diff(result["history/best"]) <= 0).all()
    first = quinkit.bits()
    quinkit.run("--fresh", "--max-steps", 25, ranks=2, status=75)
    quinkit.run(ranks=3)
    assert quinkit.bits() == first


@pytest.mark.parametrize("objective", ["rosenbrock", "griewank"])
def test_few_genes_have_the_same_bits_with_and_without_the_fused_kernel(quinkit, objective):
    keys = {"objective": objective, "dimensions": 7, "bounds": [-3, 5], "algorithm": "de", "generations": 30}
    evolve(quinkit, **keys)
    fused = quinkit.bits()
    quinkit.run("--fresh", ranks=2)
    assert quinkit.bits() == fused


def test_lshade_keeps_a_terminal_crossover_rate_for_good(quinkit):
    quinkit.configure(
        task="evolve", objective="rastrigin", dimensions=10, bounds=[-5, 5], population=20, generations=900
    )
    terminal = []
    for _ in range(8):
        quinkit.run("--max-steps", 100, status=75)
        with h5py.File(quinkit.checkpoint) as file:
            island = file["s/state/islands"][:]
        rates = island[1 + int(island[0]) * 12 :][:12]  # after the members' genes and fitness
        terminal.append((rates[1::2] < 0).astype(int))
    assert terminal[-1].any() and (np.diff(terminal, axis=0) >= 0).all()


def test_a_raised_limit_carries_on_and_another_kind_of_limit_starts_again(quinkit):
    keys = {"objective": "ackley", "dimensions": 4, "bounds": [-3, 5], "algorithm": "de"}
    evolve(quinkit, generations=1500, **keys)
    whole = quinkit.bits()
    evolve(quinkit, generations=10, **keys)
    assert "carries on" in quinkit.run("--set", "stages.s.generations=1500").stderr and quinkit.bits() == whole
    quinkit.configure(task="evolve", evaluations=500, **keys)
    assert "computed again" in quinkit.run().stderr and quinkit.results()["evaluations"] == 500


def test_kinds_of_genes_and_ways_to_stop(quinkit):
    keys = {
        "objective": {"expression": "c - (n - 2.6)^2 - (log10(rate) + 7)^2 + 0 * sqrt(n - 1)"},
        "bounds": {"n": [-0.5, 9], "rate": [1e-12, 1], "c": [4, 4]},
        "integers": ["n"],
        "log_scale": ["rate"],
        "maximize": True,
    }
    converged = evolve(quinkit, 2, tolerance=1e-12, **keys)
    np.testing.assert_allclose([*converged["best"], converged["best_value"]], [3, 1e-7, 4, 3.84], rtol=1e-4)
    reached = evolve(quinkit, target=3.8, **keys)
    assert reached["history/best"][-2] < 3.8 <= reached["best_value"]
    assert reached["evaluations"] < converged["evaluations"] < 30_000
    started = evolve(quinkit, initial=quinkit.save("start.csv", "c,rate,n\n4,1e-7,3\n"), target=3.8399, **keys)
    assert started["generations"] == 0


def test_the_example_fits_and_designs(quinkit):
    quinkit.call("run", quinkit.root / "config/fit.yaml", "--output", "run.h5", ranks=2)
    table = np.genfromtxt(quinkit.root / "inputs/penguins.csv", delimiter=",", names=True)
    x, y = (np.nan_to_num(table[name], nan=np.nanmean(table[name])) for name in ("flipper_length_mm", "body_mass_g"))
    shapes = (x / 200) ** np.linspace(2, 3, 10_001)[:, None]
    least = (y @ y - (shapes @ y) ** 2 / (shapes**2).sum(1)).min()
    assert quinkit.results("mass")["best_value"] == pytest.approx(least, rel=1e-7)
    radius = (500 / math.pi) ** (1 / 3)
    np.testing.assert_allclose(quinkit.results("can")["best"], [radius, 2 * radius], rtol=1e-4)
    assert quinkit.results("can")["violation"] == 0


def test_a_library(quinkit):
    def build(source):
        include = quinkit.root / "src/tasks/evolve"
        subprocess.run(["cc", "-shared", "-fPIC", "-I", include, source, "-o", "f.so"], cwd=quinkit.folder, check=True)

    build(quinkit.root / "inputs/objective.c")
    keys = {"dimensions": 3, "bounds": [-5, 5], "evaluations": 6000}
    np.testing.assert_allclose(evolve(quinkit, objective={"library": "f.so"}, **keys)["best"], -2.903534, atol=1e-4)
    first = quinkit.bits()
    evolve(quinkit, 3, objective={"library": "f.so", "workers": 2}, **keys)
    assert quinkit.bits() == first
    build(quinkit.save("bad.c", "int quinkit_objective_v1() { return 7; }"))
    assert "returned 7" in quinkit.run(ranks=2, status=1).stderr


def simulated(quinkit, *fault, **objective):
    command = [sys.executable, quinkit.save("simulate.py", SIMULATOR), *fault]
    return {
        "objective": {"command": command, **objective},
        "bounds": {"x": [0, 5], "y": [0, 5]},
        "population": 10,
        "evaluations": 45,
    }


def test_a_stop_within_a_generation_repeats_no_evaluation(quinkit):
    whole = evolve(quinkit, **simulated(quinkit))
    np.testing.assert_allclose(whole["history/values"], ((whole["history/candidates"] - [1, 2]) ** 2).sum(1))
    first, asked = quinkit.bits(), quinkit.folder / "asked"
    expected = sorted(asked.read_text().splitlines())
    asked.write_text("")
    quinkit.save("pause", "")
    job = quinkit.start("run", "run.yaml", "--fresh")
    while job.poll() is None and not (quinkit.folder / "paused").exists():
        time.sleep(0.01)
    job.send_signal(signal.SIGUSR1)
    job.communicate(timeout=30)
    assert job.returncode == 75 and len(asked.read_text().splitlines()) == 13
    (quinkit.folder / "pause").unlink()
    quinkit.run("--set", "stages.s.objective.workers=2", ranks=2)
    assert quinkit.bits() == first and sorted(asked.read_text().splitlines()) == expected


@pytest.mark.parametrize(
    "fault, phrase",
    [("sys.exit(3)", "status 3"), ("print('hello', flush=True)", "'hello"), ("time.sleep(60)", "timeout")],
)
def test_a_failing_command_stops_with_a_checkpoint_or_counts_as_worst(quinkit, fault, phrase):
    quinkit.configure(task="evolve", **simulated(quinkit, fault, timeout="2s" if phrase == "timeout" else "1m"))
    assert phrase in quinkit.run(ranks=2, status=1).stderr
    assert "carries on" in quinkit.run("--set", "stages.s.objective.on_failure=worst", ranks=2).stderr
    result = quinkit.results()
    assert np.isnan(result["history/values"]).tolist() == (result["history/candidates"][:, 0] > 4).tolist()


def test_refusals(quinkit):
    for phrases, keys in [
        (["character 5", "'zeta'", "\n      ^"], {"objective": {"expression": "x + zeta"}}),
        (["character 7", "closing bracket"], {"objective": {"expression": "sin(x x)"}}),
        (["nested"], {"objective": {"expression": "(" * 100_000}}),
        (["constraints", "takes 2 numbers"], {"constraints": ["pow(x)"]}),
        (["bounds.x", "swap"], {"bounds": {"x": [1, 0]}}),
        (["dimensions"], {"bounds": [0, 1]}),
        (["log_scale", "above 0"], {"log_scale": ["x"]}),
        (["population", "6"], {"algorithm": "de", "strategy": "rand/2/bin", "population": 5}),
        (["algorithm: de"], {"f": 0.5}),
        (["no-such-program"], {"objective": {"command": ["no-such-program"]}}),
    ]:
        quinkit.refuses(*phrases, **{"task": "evolve", "objective": "sphere", "bounds": {"x": [0, 1]}, **keys})
