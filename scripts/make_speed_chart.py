#!/usr/bin/env python3
"""Draws docs/speed.svg from the first table of docs/performance.md. Needs matplotlib."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"
TITLES = {"CPU": "2 CPU cores", "GPU": "one H100 or H200"}
FASTER, SLOWER, INK = "#1f6fb2", "#c8401e", "#333333"


def main() -> None:
    pattern = r"^\| (.+) \| (CPU|GPU) \| (.+) \| ([\d.]+) \| ([\d.]+) \|$"
    rows = re.findall(pattern, (DOCS / "performance.md").read_text(), re.MULTILINE)
    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "quinkit", "text.color": INK})
    figure, panels = plt.subplots(1, 2, figsize=(10.5, 3.7), layout="constrained")
    for panel, (device, title) in zip(panels, TITLES.items(), strict=True):
        own = [(f"{job} / {peer}", float(low), float(high)) for job, on, peer, low, high in rows if on == device]
        for at, (_, low, high) in enumerate(own):
            panel.plot([low, high], [at, at], color=FASTER if high >= 1 else SLOWER, linewidth=2.5)
            panel.scatter([low, high], [at, at], 22, [FASTER if end >= 1 else SLOWER for end in (low, high)], zorder=3)
            panel.text(high * 1.2, at, f"{low:g}" if low == high else f"{low:g} to {high:g}", va="center", fontsize=8)
        panel.axvspan(0.1, 1, color=SLOWER, alpha=0.08, linewidth=0)
        panel.set(xscale="log", xlim=(0.15, 250), ylim=(len(own) - 0.4, -0.6), title=title)
        panel.set_xticks([1, 10, 100], ["1", "10", "100"])
        panel.set_yticks(range(len(own)), [name for name, _, _ in own])
        panel.tick_params(which="both", length=0)
        panel.grid(axis="x", color="#dddddd")
        panel.spines[:].set_visible(False)
    figure.supxlabel("How many times as fast as the other tool; in the red, Quinkit loses", fontsize=10)
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
