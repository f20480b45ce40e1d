#!/usr/bin/env python3
"""Writes inputs/visits.csv, eight years of monthly counts with a trend and seasons, and the two years after them."""

import math
import random
from pathlib import Path

INPUTS = Path(__file__).resolve().parents[1] / "inputs"


def main() -> None:
    rng = random.Random(0)
    years = [2018 + month / 12 for month in range(120)]
    with (INPUTS / "visits.csv").open("w") as past:
        print("year,visits", file=past)
        for year in years[:96]:
            trend = 900 + 45 * (year - 2018) + 40 * math.sin(year / 1.3)
            seasons = 120 * math.sin(2 * math.pi * year) + 50 * math.cos(4 * math.pi * year)
            print(f"{year:.4f},{trend + seasons + rng.gauss(0, 15):.0f}", file=past)
    (INPUTS / "next-years.csv").write_text("year\n" + "".join(f"{year:.4f}\n" for year in years[96:]))


if __name__ == "__main__":
    main()
