"""What a rank receives in each task, as formulas of the size n and the ranks p, beside what the program counts."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .running import Runner, Stage, normal

# Assumed for the projections: a rank is one core, with its share of a node's InfiniBand link.
SECONDS_A_MESSAGE = 2e-6
SECONDS_A_BYTE = 1e-9
SETTING_UP = 25  # the meetings of any stage, to check and read its input

Traffic = tuple[float, float]
"""Messages and bytes."""


def depth(ranks: int) -> int:
    return math.ceil(math.log2(ranks))


def remote(ranks: int) -> float:
    """The share of anything that comes from other ranks."""
    return 1 - 1 / ranks


def round_factor(ranks: int) -> int:
    """By how much the rounds of an all-to-all are enlarged."""
    return min(max(ranks // 64, 1), 16)


def kmeans(_: int, p: int, iterations: int = 50, k: int = 256, d: int = 16) -> Traffic:
    return depth(p) * (2 * iterations + SETTING_UP), (iterations + 1) * 8 * k * (2 * d + 1) + 2000 * 4 * d * remote(p)


def block_for(n: int) -> int:
    return min(n // 48, 256)


def lu(n: int, p: int) -> Traffic:
    rows = max(part for part in range(1, math.isqrt(p) + 1) if p % part == 0)
    columns, block = p // rows, block_for(n)
    each_panel = depth(p) + 2 * remote(columns) + depth(rows) * (1 + 4 / columns)
    dealing = n * n / p * remote(p)
    panels = (n * n / 2 / rows + n * block) * remote(columns)
    pivot_rows = (n * n / columns + n * block) * (rows > 1)
    pivoting = n * n / 2 / p if rows == 2 else n * block * (2 + depth(rows)) / columns * (rows > 1)
    return n / block * each_panel + p - 1 + SETTING_UP * depth(p), 8 * (dealing + panels + pivot_rows + pivoting)


def batch(_: int, p: int, steps: int = 10) -> Traffic:
    return depth(p) * (steps + SETTING_UP), 24 * steps + 600 + 28 * p


def lsh(n: int, p: int, tables: int = 8, reservoir: int = 4) -> Traffic:
    steps = math.ceil(n / max(65_536, n / 4096, 4096 * round_factor(p) * p))
    rows_a_round = (16 << 20) * round_factor(p) / (tables * (100 + 4 * reservoir) + 160)
    rounds = steps * math.ceil(n / steps / p / rows_a_round)
    hashing_steps = min(n / 65_536, 4096)
    messages = (
        tables * (p - 1 + depth(p)) + rounds * (3 * (p - 1) + 4 * depth(p)) + (hashing_steps + SETTING_UP) * depth(p)
    )
    return messages, n / p * remote(p) * tables * (20 + 4 * reservoir)


def bandit(n: int, p: int, rounds: int = 50, d: int = 8, actions: int = 4) -> Traffic:
    dealt = n / p * (4 * d + 8 * actions + 56)
    exchanges = max(5, dealt / (2 << 20) / round_factor(p))
    sums = 16 * actions * (d + 1) * (d + 4) / 2
    messages = (4 * rounds + 100 + 2 * SETTING_UP) * depth(p) + exchanges * (p - 1 + 2 * depth(p))
    return messages, rounds * sums + dealt * remote(p)


def evolution(n: int, p: int, generations: int = 100, genes: int = 32) -> Traffic:
    islands = n // 1024
    gathered = islands * (16 * generations + 8 * (genes + 4)) * remote(p)
    return depth(p) * (generations + SETTING_UP) + generations / 20, generations * (24 + 8 * genes / 20) + gathered


@dataclass(frozen=True)
class Model:
    stage: Callable[[int], Stage]
    traffic: Callable[[int, int], Traffic]
    checked: int
    projected: int
    power: int = 1
    """The work grows with n to this power."""


MODELS = {
    "k-means": Model(
        lambda n: {
            "task": "kmeans",
            "data": normal(n, 16),
            "k": 256,
            "init": "random",
            "max_iterations": 50,
            "tolerance": 0,
        },
        kmeans,
        300_000,
        10**10,
    ),
    "determinant": Model(
        lambda n: {"task": "determinant", "matrix": normal(n, n, precision="float64"), "block": block_for(n)},
        lu,
        3072,
        400_000,
        3,
    ),
    "determinants": Model(
        lambda n: {"task": "determinant", "matrix": normal(n, 8, 8), "block": n // 10}, batch, 1_000_000, 4 * 10**9
    ),
    "LSH": Model(
        lambda n: {
            "task": "lsh",
            "data": normal(n, 16),
            "metric": "cosine",
            "tables": 8,
            "hashes": 14,
            "reservoir": 4,
            "rerank": 0,
        },
        lsh,
        260_000,
        10**9,
    ),
    "bandit": Model(
        lambda n: {"task": "bandit", "contexts": normal(n, 8), "rewards": normal(n, 4), "batch": n // 50},
        bandit,
        1_000_000,
        4 * 10**9,
    ),
    "evolution": Model(
        lambda n: {
            "task": "evolve",
            "objective": "rastrigin",
            "dimensions": 32,
            "bounds": [-5, 5],
            "algorithm": "de",
            "population": n,
            "islands": n // 1024,
            "generations": 100,
        },
        evolution,
        32 * 1024,
        1024 * 16_384,
    ),
}


def seconds_on_the_wire(traffic: Traffic) -> float:
    return SECONDS_A_MESSAGE * traffic[0] + SECONDS_A_BYTE * traffic[1]


def check_and_project(runner: Runner) -> Iterator[str]:
    counts = (2, 4, 8, 16, 32)
    heads = " | ".join(map(str, counts))
    yield f"| messages, counted over modelled | {heads} | time on 2 |\n" + "|---" * 7 + "|"
    sizes = ["", f"| bytes, counted over modelled | {heads} |", "|---" * 6 + "|"]
    projections = [
        "",
        "| projected | n | computing, s | messages | MB | on the wire, s | efficiency |",
        "|---" * 7 + "|",
    ]
    for name, model in MODELS.items():
        if runner.only not in name:
            continue
        n = model.checked
        alone, paired = (
            min(runner.run(model.stage(n), ranks, threads=1).seconds_compute for _ in range(3)) for ranks in (1, 2)
        )
        of_messages, of_bytes = [], []
        for ranks in counts:
            cost, (messages, size) = runner.run(model.stage(n), ranks, threads=1), model.traffic(n, ranks)
            of_messages.append(f"{cost.mpi_messages / messages:.2f}")
            of_bytes.append(f"{cost.mpi_bytes / size:.2f}")
        expected = alone / 2 + seconds_on_the_wire(model.traffic(n, 2))
        yield f"| {name}, n = {n:,} | {' | '.join(of_messages)} | {paired / expected:.2f} |"
        sizes.append(f"| {name}, n = {n:,} | {' | '.join(of_bytes)} |")

        traffic = model.traffic(model.projected, 1024)
        computing, wire = alone * (model.projected / n) ** model.power / 1024, seconds_on_the_wire(traffic)
        figures = f"{computing:.3g} | {traffic[0]:,.0f} | {traffic[1] / 1e6:,.1f} | {wire:.2g}"
        projections.append(f"| {name} | {model.projected:,} | {figures} | {computing / (computing + wire):.0%} |")
    yield from sizes + projections
