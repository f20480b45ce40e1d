"""What the hardware can do, as measured: the rate of a large matrix product, and the bandwidth of a large copy."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import numpy as np

CORES = len(os.sched_getaffinity(0))


def least_seconds(work: Callable[[], object], device: str) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        if device == "gpu":
            import torch

            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


@cache
def product_rate(device: str, precision: str) -> float:
    """Operations a second; a multiply-add is two."""
    if device == "gpu":
        import torch

        square = torch.randn(8192, 8192, dtype=getattr(torch, precision), device="cuda")
        return 2 * 8192**3 / least_seconds(lambda: square @ square, device)
    a = np.random.default_rng(0).random((4096, 4096)).astype(precision)
    product = np.empty_like(a)
    return 2 * 4096**3 / least_seconds(lambda: np.matmul(a, a, out=product), device)


@cache
def copy_bandwidth(device: str) -> float:
    """Bytes a second, read and written."""
    size = 2**30
    if device == "gpu":
        import torch

        both = torch.ones(2, size, dtype=torch.int32, device="cuda")
        return 8 * size / least_seconds(lambda: both[1].copy_(both[0]), device)
    sources, targets = np.ones((2, CORES, size // CORES), np.uint8)
    with ThreadPoolExecutor(CORES) as pool:
        return 2 * size / least_seconds(lambda: list(pool.map(np.copyto, targets, sources)), device)


@dataclass(frozen=True)
class Work:
    """What the plain algorithm must do. Whichever of the two takes the hardware longer is its limit."""

    bytes: float
    operations: float = 0
    precision: str = "float64"

    def share(self, device: str, seconds: float) -> str:
        bandwidth = copy_bandwidth(device)
        floors = {f"the copy bandwidth, {bandwidth / 1e9:,.0f} GB/s": self.bytes / bandwidth}
        if self.operations:
            rate = product_rate(device, self.precision)
            floors[f"the {self.precision} product's rate, {rate / 1e9:,.0f} GFLOP/s"] = self.operations / rate
        limit = max(floors, key=floors.__getitem__)
        return f"{floors[limit] / seconds:.0%} of {limit}"
