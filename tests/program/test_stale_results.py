"""When a finished stage is recomputed although its settings are unchanged, and when its work is kept."""

import sys

import h5py
import numpy as np
import pytest

QUADRATIC_SCRIPT = """import sys
from offsets import OFFSET
for line in sys.stdin:
    open("calls.log", "a").write(line)
    print(sum((float(value) - OFFSET) ** 2 for value in line.split()), flush=True)
"""


@pytest.mark.parametrize("component", ["task kmeans", "reader table"])
def test_stage_of_a_lower_revision_is_recomputed(quinkit, component):
    quinkit.cluster(data=quinkit.save("x.csv", "1\n3\n"), k=1)
    assert "reused" in quinkit.run().stderr
    with h5py.File(quinkit.output, "r+") as file:
        revisions = dict(entry.decode().split("=") for entry in file["s"].attrs["revisions"]) | {component: "1"}
        entries = [f"{name}={value}".encode() for name, value in revisions.items()]
        file["s"].attrs["revisions"] = np.array(entries, h5py.string_dtype("utf-8", 32))
    quinkit.call("export", "run.h5", "s/centroids", "centroids.csv")
    assert f"the {component} has been corrected" in quinkit.run(ranks=2).stderr
    assert "reused" in quinkit.run().stderr


def test_results_and_reports_contain_input_only_with_store_samples(quinkit, rng):
    rows = rng.normal(size=(40, 5))
    quinkit.save("rows.npy", rows)
    quinkit.save("notes.txt", "confidential diagnosis of a patient\n" * 3)
    fit = {"fit": "a * c0", "data": "rows.npy", "target": "c1"}
    stages = {
        "s": {"data": "rows.npy", "k": 2},
        "copies": {"task": "lsh", "data": {"path": "notes.txt", "format": "text"}, "threshold": 0.8},
        "fit": {"task": "evolve", "objective": fit, "bounds": {"a": [-1, 1]}, "evaluations": 100},
    }
    for stores_samples in None, True, None:
        quinkit.configure(stages, {"report": True, "store_samples": stores_samples})
        quinkit.run(ranks=2)
        content = quinkit.output.read_bytes() + (quinkit.folder / "run.html").read_bytes()
        disclosed = [b"confidential" in content, *(rows[0, column].tobytes() in content for column in (1, 4))]
        assert disclosed == [bool(stores_samples)] * 3
        assert quinkit.results()["sample/projection"].shape == (40, 2)


@pytest.mark.parametrize("kind", ["python", "command"])
def test_changed_import_invalidates_an_objective(quinkit, kind):
    quinkit.save("simulate.py", QUADRATIC_SCRIPT)
    quinkit.save("loss.py", "import offsets\ndef compute(x):\n    return float((x[0] - offsets.OFFSET) ** 2)\n")
    objectives = {
        "python": {"python": "loss.py:compute", "interpreter": sys.executable},
        "command": {"command": [sys.executable, "simulate.py"]},
    }
    quinkit.configure(task="evolve", objective=objectives[kind], bounds={"x": [-9, 9]})
    for offset in 2, -4.5:
        quinkit.save("offsets.py", f"OFFSET = {offset}\n")
        quinkit.run()
        assert quinkit.results()["best"] == pytest.approx([offset], abs=1e-2)


def test_adding_evaluations_keeps_the_finished_ones(quinkit):
    quinkit.save("offsets.py", "OFFSET = 1\n")
    objective = {"command": [sys.executable, quinkit.save("simulate.py", QUADRATIC_SCRIPT)]}
    first = quinkit.cluster(task="evolve", objective=objective, bounds={"x": [-9, 9], "y": [-9, 9]})
    quinkit.run("--set", "stages.s.evaluations=3000")
    calls = (quinkit.folder / "calls.log").read_text().splitlines()
    assert len(calls) == len(set(calls))
    np.testing.assert_array_less(quinkit.results()["best_value"], np.nextafter(first["best_value"], np.inf))
