"""Determinants of normal matrices in float64. The answer compared is the sum of all log|det|."""

import ctypes
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from importlib import metadata
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .harness import Bench, Comparison, Contenders, Outcome, launcher, normal
from .limits import CORES, Work

Matrices = NDArray[np.float64]

TOLERANCE = 1e-10
STAGE = {"task": "determinant", "matrix": "a.npy"}


def plain_work(shape: tuple[int, ...]) -> Work:
    return Work(8 * math.prod(shape), 2 / 3 * math.prod(shape) * shape[-1])


def quinkit(bench: Bench, ranks: int = 1, warm: bool = False) -> Outcome:
    return Outcome(bench.quinkit(STAGE, ranks, warm=warm).seconds, float(np.sum(bench.result("logabsdet"))))


def numpy(a: Matrices) -> Outcome:
    start = time.perf_counter()
    logs = np.linalg.slogdet(a).logabsdet
    return Outcome(time.perf_counter() - start, float(logs.sum()))


def dgetrf(a: Matrices) -> Outcome:
    from scipy.linalg import lapack

    columns = np.asfortranarray(a)
    start = time.perf_counter()
    factors = lapack.dgetrf(columns, overwrite_a=True)[0]
    return Outcome(time.perf_counter() - start, float(np.log(np.abs(factors.diagonal())).sum()))


def mkl(a: Matrices) -> Outcome:
    runtime = next(file for file in metadata.files("mkl") or [] if file.name.startswith("libmkl_rt.so"))
    factor = ctypes.CDLL(str(runtime.locate())).LAPACKE_dgetrf_work
    factors, swaps, column_major = a.copy(), np.empty(len(a), np.int32), 102
    start = time.perf_counter()
    factor(column_major, len(a), len(a), factors.ctypes, len(a), swaps.ctypes)
    return Outcome(time.perf_counter() - start, float(np.log(np.abs(factors.diagonal())).sum()))


def scalapack(bench: Bench, block: int) -> Outcome:
    command = [sys.executable, str(Path(__file__).with_name("scalapack.py")), str(bench.folder / "a.npy"), str(block)]
    serial = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    seconds, answer = map(float, subprocess.check_output([*launcher(CORES), *command], env=serial).split())
    return Outcome(seconds, answer)


def pytorch(a: Matrices) -> Outcome:
    import torch

    matrices = torch.from_numpy(a).cuda()
    torch.linalg.slogdet(matrices)  # loads the kernels
    torch.cuda.synchronize()
    start = time.perf_counter()
    logs = torch.linalg.slogdet(matrices).logabsdet
    torch.cuda.synchronize()
    return Outcome(time.perf_counter() - start, float(logs.sum()))


def cases(bench: Bench, shapes: list[tuple[int, ...]]) -> Iterator[tuple[str, Matrices]]:
    for shape in shapes:
        name = "determinant, " + " x ".join(map(str, shape))
        if bench.wants(name):
            a = normal(shape, np.float64)
            np.save(bench.folder / "a.npy", a)
            yield name, a


def on_cpu(bench: Bench) -> Iterator[Comparison]:
    for name, a in cases(bench, [(6144, 6144), (500_000, 8, 8), (30_000, 32, 32)]):
        contenders: Contenders = {
            f"Quinkit, {CORES} threads": partial(quinkit, bench),
            f"Quinkit, {CORES} ranks": partial(quinkit, bench, CORES),
            "NumPy": partial(numpy, a),
        }
        if a.ndim == 2:
            contenders["OpenBLAS dgetrf"] = partial(dgetrf, a)
            contenders["MKL dgetrf"] = partial(mkl, a)
            contenders |= {f"ScaLAPACK, block {block}": partial(scalapack, bench, block) for block in (64, 128)}
        yield bench.compare(name, contenders, TOLERANCE, plain_work(a.shape))
        yield bench.compare_processes(name, STAGE, "logabsdet", "NumPy", ["determinant_numpy"], TOLERANCE)


def on_gpu(bench: Bench) -> Iterator[Comparison]:
    batches = [(2**22, 4, 4), (2**20, 8, 8), (2**20, 16, 16), (2**18, 32, 32), (2**16, 64, 64), (2**10, 256, 256)]
    for name, a in cases(bench, [(8192, 8192), (16384, 16384), (32768, 32768), *batches]):
        contenders: Contenders = {"Quinkit": partial(quinkit, bench, warm=True), "PyTorch": partial(pytorch, a)}
        yield bench.compare(name, contenders, TOLERANCE, plain_work(a.shape))
        yield bench.compare_processes(name, STAGE, "logabsdet", "PyTorch", ["determinant_pytorch"], TOLERANCE)
