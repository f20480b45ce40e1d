#!/usr/bin/env python3
"""Measures what docs/scaling.md reports, and prints its tables.

It needs numpy and h5py, 12 GB of memory and 8 GB of disk.
"""

import argparse
import tempfile
from pathlib import Path

from cluster import corpus, hosts, model, sizes
from cluster.running import Runner

PARTS = {
    "tenfold": sizes.tenfold,
    "overflow": sizes.overflow,
    "model": model.check_and_project,
    "corpus": corpus.check_and_project,
    "hosts": hosts.over_tcp,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--program", type=Path, default=Path(__file__).resolve().parent.parent / "build/quinkit")
    parser.add_argument("--only", default="", help="runs the cases whose name has this text")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for line in PARTS[options.part](Runner(options.program.resolve(), Path(folder), options.only)):
            print(line, flush=True)


if __name__ == "__main__":
    main()
