"""Every config in config/, and every command in the README."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys

import jsonschema
import numpy as np
import pytest
import yaml
from driving import ENVIRONMENT, PROGRAM, ROOT, has_arrow

CONFIGS = sorted((ROOT / "config").glob("*.yaml"))
README = (ROOT / "README.md").read_text()
SCHEMA = json.loads((ROOT / "docs/config.schema.json").read_text())


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.stem)
def test_each_example_runs_and_so_does_its_resolved_config(quinkit, config):
    for path in re.findall(r" (/usr/share/\S+)", config.read_text()):
        if not os.path.exists(path):
            pytest.skip(f"{path} is not installed")
    if ".parquet" in config.read_text() and not has_arrow():
        pytest.skip("it reads Parquet")
    for folder in ("config", "inputs"):
        shutil.copytree(ROOT / folder, quinkit.folder / folder)
    own_python = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # which has NumPy
    quinkit.call("run", f"config/{config.name}", **({"PATH": own_python} if "python:" in config.read_text() else {}))
    quinkit.call("report", "tour.h5" if config.stem == "tour" else f"out/{config.stem}.h5", "page.html")
    assert "<svg" in (quinkit.folder / "page.html").read_text()
    resolved = quinkit.call("check", f"config/{config.name}").stdout
    quinkit.save("run.yaml", resolved)
    assert quinkit.run().stderr.count("unchanged, so it is reused") == len(yaml.safe_load(resolved)["stages"])
    for text in (config.read_text(), resolved):
        jsonschema.validate(yaml.safe_load(text), SCHEMA)


def test_the_schema_follows_the_keys_and_accepts_the_manual(quinkit):
    assert json.loads(quinkit.call("help", "schema").stdout) == SCHEMA
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for block in blocks(page.read_text(), "yaml"):
            if "stages:" in block:
                jsonschema.validate(yaml.safe_load(block), SCHEMA)


@pytest.mark.parametrize(
    "stage",
    [
        "{task: kmean}",
        "{task: kmeans, k: 3}",
        "{task: kmeans, data: x.csv, k: 0}",
        "{task: kmeans, data: x.csv, k: many}",
        "{task: kmeans, data: {path: x.csv, scal: unit}, k: 3}",
        "{task: lsh, data: x.svm, metric: manhattan}",
        "{task: evolve, bounds: [0, 1, 2], dimensions: 2, objective: sphere}",
        "{task: evolve, bounds: {k: [2, 9]}, objective: {stage: {task: kmeans, dta: x.csv}, result: inertia}}",
    ],
)
def test_the_schema_refuses_what_check_refuses(quinkit, stage):
    quinkit.save("x.csv", "1,2\n3,4\n5,6\n")
    quinkit.save("run.yaml", text := f"stages:\n  s: {stage}\n")
    assert "stages.s" in quinkit.call("check", "run.yaml", status=2).stderr
    assert not jsonschema.Draft7Validator(SCHEMA).is_valid(yaml.safe_load(text))


@pytest.mark.skipif(PROGRAM != ROOT / "build/quinkit", reason="it would make another build")
def test_the_readmes_scripts():
    quickstart, tests = (line.split()[0] for line in blocks(README, "sh")[0].splitlines())
    assert tests in (ROOT / ".ci/run").read_text()  # which is what runs this test
    done = subprocess.run([quickstart], cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout.endswith("Report: out/tour.html\n")


@pytest.mark.skipif(not (PROGRAM.parent / "cmake_install.cmake").exists(), reason="it is not in a build folder")
def test_an_installed_program_runs_the_tour_from_anywhere(tmp_path):
    prefix = tmp_path / "prefix"
    subprocess.run(["cmake", "--install", PROGRAM.parent, "--prefix", prefix], check=True, capture_output=True)
    command = [prefix / "bin/quinkit", "run", prefix / "share/quinkit/config/tour.yaml"]
    subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, check=True, capture_output=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["prefix", "tour.h5", "tour.html"]
    assert os.access(prefix / "share/quinkit/slurm/job.sh", os.X_OK)
    assert (prefix / "include/quinkit_objective.h").exists()


def test_the_readmes_commands(quinkit, rng):
    (quinkit.folder / "build").mkdir()
    (quinkit.folder / "build/quinkit").symlink_to(PROGRAM)
    quinkit.save("table.csv", "name,a,b\n" + "".join(f"n{i},{rng.normal()},{rng.normal()}\n" for i in range(50)))
    quinkit.save("mine.yaml", blocks(README, "yaml")[0])
    script = "\n".join(blocks(README, "sh")[1:])
    subprocess.run(["bash", "-ec", script], cwd=quinkit.folder, env=ENVIRONMENT, check=True, capture_output=True)
    cells = ["cluster", *quinkit.results("clusters", quinkit.folder / "mine.h5")["labels"]]
    given, labelled = ((quinkit.folder / name).read_text().splitlines() for name in ("table.csv", "labelled.csv"))
    assert labelled == [f"{line},{cell}" for line, cell in zip(given, cells, strict=True)]
    assert (quinkit.folder / "means.csv").read_text().startswith("a,b\n")
    assert (quinkit.folder / "mine.html").exists() and (quinkit.folder / "mine.sweep.csv").exists()


def test_the_tour_tells_its_story(quinkit):
    tour = ("run", ROOT / "config/tour.yaml", "--output")
    quinkit.call(*tour, "run.h5", ranks=2)
    quinkit.call(*tour, "other.h5", ranks=3)
    stages = yaml.safe_load((ROOT / "config/tour.yaml").read_text())["stages"]
    assert {stage["task"] for stage in stages.values()} == {"kmeans", "lsh", "bandit", "determinant", "evolve"}
    assert all(quinkit.bits(name) == quinkit.bits(name, quinkit.folder / "other.h5") for name in stages)
    volumes = np.linalg.slogdet(quinkit.results("groups")["covariances"])[1]
    np.testing.assert_allclose(quinkit.results("variety")["logabsdet"], volumes)
    assert quinkit.results("boldness")["best_value"] < quinkit.results("keeper")["regret"] < 0.1 * 344
    assert 2 < quinkit.results("mass")["best"][1] < 3


def test_the_penguin_example_finds_the_species(quinkit):
    done = quinkit.call("run", quinkit.root / "config/penguins.yaml", "--output", "new/folder/p.h5", ranks=2)
    assert all(line.startswith(("Quinkit", "clusters:")) for line in done.stderr.splitlines())
    assert "344 rows in 3 clusters" in done.stdout
    with open(quinkit.root / "inputs/penguins.csv") as file:
        species = np.array([row["species"] for row in csv.DictReader(file)])
    labels = quinkit.results("clusters", quinkit.folder / "new/folder/p.h5")["labels"]
    assert sum(np.bincount(labels[species == name]).max() for name in set(species)) > 0.9 * len(species)


def test_the_chained_example_finds_its_blobs(quinkit):
    quinkit.call("run", quinkit.root / "config/blobs.yaml", "--output", "run.h5")
    assert abs(quinkit.results("labelled")["inertia"] / (200_000 * 32) - 1) < 0.01  # the blobs' own variance


def test_the_gaussian_process_example_beats_independent_noise(quinkit):
    quinkit.call("run", quinkit.root / "config/gaussian-process.yaml", "--output", "run.h5")
    assert quinkit.results("likelihood")["log_likelihood"] > -344 * (1 + np.log(2 * np.pi)) / 2 + 100
