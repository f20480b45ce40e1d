"""Run under mpirun: times ScaLAPACK's pdgetrf on the matrix in a .npy file, and prints the seconds and log|det|.

Needs Debian's libscalapack-openmpi-dev.
"""

import ctypes
import sys
import time

import numpy as np


def main(path: str, block: int) -> None:
    library = ctypes.CDLL("libscalapack-openmpi.so", ctypes.RTLD_GLOBAL)
    rank, ranks, context, status = (ctypes.c_int() for _ in range(4))
    library.Cblacs_pinfo(ctypes.byref(rank), ctypes.byref(ranks))
    library.Cblacs_get(0, 0, ctypes.byref(context))
    library.Cblacs_gridinit(ctypes.byref(context), b"R", 1, ranks)

    whole = np.load(path, mmap_mode="r")
    order = len(whole)
    columns = np.flatnonzero(np.arange(order) // block % ranks.value == rank.value)
    mine = np.asfortranarray(whole[:, columns])
    layout = np.array([1, context.value, order, order, block, block, 0, 0, order], np.int32)
    swaps = np.zeros(order + block, np.int32)
    size, one = ctypes.byref(ctypes.c_int(order)), ctypes.byref(ctypes.c_int(1))

    library.Cblacs_barrier(context, b"A")
    start = time.perf_counter()
    library.pdgetrf_(size, size, mine.ctypes, one, one, layout.ctypes, swaps.ctypes, ctypes.byref(status))
    library.Cblacs_barrier(context, b"A")
    seconds = time.perf_counter() - start

    log = np.array([np.log(np.abs(mine[columns, np.arange(len(columns))])).sum()])
    library.Cdgsum2d(context, b"A", b" ", 1, 1, log.ctypes, 1, -1, -1)
    if rank.value == 0:
        print(seconds, log[0])
    library.Cblacs_exit(0)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
