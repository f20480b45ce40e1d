"""Finding a corpus's copies beyond memory: what a rank receives beside a formula, and that formula for 10 TB."""

import math
from collections.abc import Iterator

from benchmarks.corpus import SHARDS, SHINGLE, THRESHOLD, write_shard

from .model import Traffic, depth, remote, seconds_on_the_wire
from .running import Cost, Runner

TABLES = 16
COPIES = 0.25
BYTES_A_WORD = 3000 / 450
PAGES = 160_000
PAGE_BYTES = 3000


def traffic(documents: int, document_bytes: int, p: int) -> Traffic:
    """A copy's shingles travel to be verified, and again to its keeper. The first rank has twice its share of those."""
    size = documents / p * remote(p) * (14 * TABLES + 3 * COPIES * 8 * document_bytes / BYTES_A_WORD)
    rounds = math.ceil(size / 1.6e6)
    return TABLES * (34 * depth(p) + 8 * (p - 1)) + rounds * (8 * depth(p) + 4 * (p - 1)), size


def check_and_project(runner: Runner) -> Iterator[str]:
    for shard in range(SHARDS):
        write_shard(runner.folder / f"{shard}.jsonl", PAGES * PAGE_BYTES, COPIES)
    data = {"path": runner.folder / "*.jsonl", "shingle": SHINGLE}
    stage = {"task": "lsh", "data": data, "threshold": THRESHOLD, "tables": TABLES, "hashes": 6, "pairs": False}

    def run(ranks: int) -> Cost:
        return runner.run(stage, ranks, threads=1, beside={"memory": "220MB"})

    def seconds(ranks: int) -> float:
        return min(cost.seconds_read + cost.seconds_compute for cost in map(run, [ranks] * 3))

    yield "| ranks | messages, counted over modelled | bytes |\n|---|---|---|"
    for ranks in 2, 4, 8, 16, 32:
        cost, (messages, size) = run(ranks), traffic(PAGES, PAGE_BYTES, ranks)
        yield f"| {ranks} | {cost.mpi_messages / messages:.2f} | {cost.mpi_bytes / size:.2f} |"
    alone = seconds(1)
    expected = alone / 2 + seconds_on_the_wire(traffic(PAGES, PAGE_BYTES, 2))
    yield f"\n{PAGES * PAGE_BYTES / alone / 1e6:.0f} MB/s on one core"
    yield f"Two ranks take {seconds(2) / expected:.2f} of the model's time"

    documents, document_bytes = 2 * 10**9, 5000
    yield (
        "\n| ranks | computing, s | messages | GB | communicating, s | efficiency | resident GB |\n" + "|---" * 7 + "|"
    )
    for ranks in 64, 256, 1024:
        received = traffic(documents, document_bytes, ranks)
        computing = alone * documents * document_bytes / (PAGES * PAGE_BYTES) / ranks
        wire = seconds_on_the_wire(received)
        figures = f"{computing:,.0f} | {received[0]:,.0f} | {received[1] / 1e9:.1f} | {wire:.0f}"
        yield f"| {ranks} | {figures} | {computing / (computing + wire):.0%} | {0.14 + 64e-9 * documents / ranks:.2f} |"
