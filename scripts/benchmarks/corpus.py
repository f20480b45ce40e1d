"""Cleaning a corpus of JSON Lines at 0.8 with shingles of 5 words, as whole processes. The answer is the rows kept.

The corpora are generated, unless CORPORA names a folder that has them: crawl-1GB, crawl-10GB and revisions, each a
folder of shards. datatrove gets the first DATATROVE_MB megabytes (20) of the first, since all take half an hour.
"""

import itertools
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from .harness import Bench, Comparison, Contenders, Outcome
from .limits import CORES

SHARDS = 8
THRESHOLD = 0.8
SHINGLE = 5
CORPORA = {"crawl-1GB": (1e9, 0.25), "crawl-10GB": (1e10, 0.25), "revisions": (3.5e8, 0.95)}
"""Their bytes, and the share of pages that are near-copies."""


def write_shard(path: Path, size: float, copies: float) -> None:
    """Pages of about 3 kB from 100,000 lines. A copy, which may be of any shard's page, has one line changed."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(1, 10))) for _ in range(20_000)]
    frequencies = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    lines = [" ".join(rng.choices(words, cum_weights=frequencies, k=rng.randint(6, 14))) for _ in range(100_000)]
    pages, shard = int(size / SHARDS / 3000), int(path.stem)
    originals = int(pages * (1 - copies))
    rng = random.Random(shard + 1)
    with path.open("w") as file:
        for page in range(pages):
            own = random.Random(page * SHARDS + shard if page < originals else rng.randrange(originals * SHARDS))
            text = own.choices(lines, k=own.randint(30, 60))
            if page >= originals:
                text[rng.randrange(len(text))] = rng.choice(lines)
            print(json.dumps({"id": f"{shard}-{page}", "text": "\n".join(text)}), file=file)


def corpus(bench: Bench, name: str) -> Path:
    folder = Path(os.environ.get("CORPORA", bench.folder)).resolve() / name
    if not folder.exists():
        folder.mkdir()
        size, copies = CORPORA[name]
        paths = [folder / f"{shard}.jsonl" for shard in range(SHARDS)]
        with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
            list(pool.map(partial(write_shard, size=size, copies=copies), paths))
    return folder


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.iterdir()) / 1e6


def quinkit(bench: Bench, folder: Path, ranks: int = 1, beside: dict[str, str] | None = None, **keys: Any) -> Outcome:
    shutil.rmtree(bench.folder / "clean", ignore_errors=True)
    stage = {"task": "lsh", "data": {"path": folder / "*.jsonl", "shingle": SHINGLE}, "threshold": THRESHOLD, **keys}
    clean = {"task": "write", "rows": "s", "where": "s/keep", "to": "clean/"}
    seconds = bench.run_config({"stages": {"s": stage, "clean": clean}, **(beside or {})}, ranks)
    notes = f"{megabytes(folder) / seconds:.0f} MB/s, peak {bench.peak_bytes('clean') / 1e6:.0f} MB"
    return Outcome(seconds, bench.result("keep").sum(), notes=notes)


def run_datatrove(source: str, work: str) -> None:
    """Its four stages as its own example has them, with its default of 14 buckets of 8 hashes."""
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.dedup import minhash
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter

    config = minhash.MinhashConfig(n_grams=SHINGLE)
    signatures, buckets, removed, clean = (f"{work}/{name}" for name in ("signatures", "buckets", "removed", "clean"))
    stages = [
        ([JsonlReader(source), minhash.MinhashDedupSignature(signatures, config)], CORES),
        ([minhash.MinhashDedupBuckets(signatures, buckets, config=config)], config.num_buckets),
        ([minhash.MinhashDedupCluster(buckets, removed, config)], 1),
        ([JsonlReader(source), minhash.MinhashDedupFilter(removed), JsonlWriter(clean, compression=None)], CORES),
    ]
    for number, (pipeline, tasks) in enumerate(stages):
        LocalPipelineExecutor(pipeline, tasks, CORES, f"{work}/logs{number}", start_method="fork").run()


def datatrove(bench: Bench, folder: Path) -> Outcome:
    work = bench.folder / "datatrove"
    shutil.rmtree(work, ignore_errors=True)
    start = time.perf_counter()
    command = [sys.executable, "-m", "benchmarks.corpus", str(folder), str(work)]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    seconds = time.perf_counter() - start
    kept = sum(path.read_bytes().count(b"\n") for path in (work / "clean").iterdir())
    return Outcome(seconds, kept, notes=f"{megabytes(folder) / seconds:.2f} MB/s")


def copying(bench: Bench, folder: Path) -> Outcome:
    """The floor: to write as much as the last run did, and wait for the disk."""
    start = time.perf_counter()
    copies = shutil.copytree(bench.folder / "clean", bench.folder / "copy")
    subprocess.run(["sync", *copies.iterdir()], check=True)
    seconds = time.perf_counter() - start
    shutil.rmtree(copies)
    return Outcome(seconds, bench.result("keep").sum(), notes=f"{megabytes(folder) / seconds:.0f} MB/s")


def beside_datatrove(bench: Bench) -> Comparison:
    (part := bench.folder / "part").mkdir()
    for path in corpus(bench, "crawl-1GB").iterdir():
        with path.open("rb") as file:
            lines = file.readlines(int(os.environ.get("DATATROVE_MB", 20)) * 10**6 // SHARDS)
        (part / path.name).write_bytes(b"".join(lines))
    contenders: Contenders = {"Quinkit": partial(quinkit, bench, part), "datatrove": partial(datatrove, bench, part)}
    return bench.compare("corpus, beside datatrove", contenders, 0.01)


def against_test_items(bench: Bench) -> Comparison:
    """Each is 40 words of a page. Every other one has them in reverse, and so is not in the corpus."""
    folder = corpus(bench, "crawl-1GB")
    with min(folder.iterdir()).open() as pages, (bench.folder / "items.jsonl").open("w") as items:
        for number, page in zip(range(10_000), pages, strict=False):
            print(
                json.dumps({"text": " ".join(json.loads(page)["text"].split()[50:90][:: (-1) ** number])}), file=items
            )
    ours = partial(quinkit, bench, folder, queries="items.jsonl", metric="containment")
    return bench.compare("corpus, 10,000 test items", {"Quinkit": ours, "on 2 ranks": partial(ours, 2)}, 0)


def cleaning(bench: Bench, name: str, memory: str | None = None) -> Iterator[Comparison]:
    if not bench.wants(title := f"corpus, {name}" + (f" in {memory}" if memory else "")):
        return
    folder = corpus(bench, name)
    ours = partial(quinkit, bench, folder, beside={"memory": memory} if memory else None)
    contenders: Contenders = {"Quinkit": ours}
    if name != "crawl-10GB":
        contenders["on 2 ranks"] = partial(ours, 2)
    contenders["only copying the output"] = partial(copying, bench, folder)
    yield bench.compare(title, contenders, 0)


def on_cpu(bench: Bench) -> Iterator[Comparison]:
    yield from cleaning(bench, "crawl-1GB")
    if bench.wants("corpus, beside datatrove"):
        yield beside_datatrove(bench)
    yield from cleaning(bench, "revisions")
    if bench.wants("corpus, 10,000 test items"):
        yield against_test_items(bench)
    yield from cleaning(bench, "crawl-10GB", "1GB")


def on_gpu(bench: Bench) -> Iterator[Comparison]:
    yield from cleaning(bench, "crawl-10GB")


if __name__ == "__main__":
    run_datatrove(*sys.argv[1:])
