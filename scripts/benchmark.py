#!/usr/bin/env python3
"""The scoreboard: times Quinkit and its peers in turn, checks that their answers agree, and prints the ratios and
Quinkit's share of the hardware's limit.

Needs the package quinkit, numpy, h5py and PyTorch, and on a GPU also JAX and flash-kmeans.
On the CPU it needs scipy, pandas, pyarrow, scikit-learn, scikit-learn-intelex, superkmeans, faiss-cpu, mkl, hnswlib,
pynndescent, datasketch, rensa, mabwiser, vowpalwabbit, pm4py, pygmo, ioh, cma, pymoo and datatrove[processing] with
spacy, orjson and xxhash<4, and Debian's dataset-fashion-mnist and libscalapack-openmpi-dev.
Each file in benchmarks/ says what else its cases can use.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import (
    bandit,
    calibration,
    corpus,
    dense,
    determinant,
    evolve,
    forest,
    kmeans,
    large_kmeans,
    loading,
    lsh,
    package,
    shapes,
    sparse_and_gp,
)
from benchmarks.harness import Bench, Comparison

SUITES: dict[str, dict[str, Callable[[Bench], Iterator[Comparison]]]] = {
    "kmeans": {"cpu": kmeans.on_cpu, "gpu": kmeans.on_gpu},
    "large-kmeans": {"cpu": large_kmeans.on_cpu, "gpu": large_kmeans.on_gpu},
    "determinant": {"cpu": determinant.on_cpu, "gpu": determinant.on_gpu},
    "sparse-and-gp": {"cpu": sparse_and_gp.on_cpu, "gpu": sparse_and_gp.on_gpu},
    "lsh": {"cpu": lsh.on_cpu, "gpu": lsh.on_gpu},
    "dense": {"cpu": dense.on_cpu, "gpu": dense.on_gpu},
    "corpus": {"cpu": corpus.on_cpu, "gpu": corpus.on_gpu},
    "bandit": {"cpu": bandit.on_cpu, "gpu": bandit.on_gpu},
    "forest": {"cpu": forest.on_cpu, "gpu": forest.on_gpu},
    "evolve": {"cpu": evolve.on_cpu, "gpu": evolve.on_gpu},
    "calibration": {"cpu": calibration.on_cpu, "gpu": calibration.on_gpu},
    "loading": {"cpu": loading.on_cpu, "gpu": loading.on_gpu},
    "package": {"cpu": package.on_cpu, "gpu": package.on_gpu},
    "shapes": {"cpu": shapes.on_cpu, "gpu": shapes.on_gpu},
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", choices=SUITES, action="append", help="default: all")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parent.parent / "build/quinkit")
    parser.add_argument("--repeats", type=int, default=3, help="turns of each contender; the median counts")
    parser.add_argument("--only", default="", help="runs the cases whose name has this text")
    options = parser.parse_args()

    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX would leave the others no memory
    all_agree = True
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.program.resolve(), Path(folder), options.repeats, options.only)
        for task in options.task or SUITES:
            for comparison in SUITES[task][options.device](bench):
                print(comparison.report(options.device), flush=True)
                all_agree &= comparison.agrees()
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
