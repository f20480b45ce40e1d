import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ._arguments import Matrix, detached, is_on_gpu
from ._call import call
from ._ranks import Ranks


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


def matrices_of(a: Matrix) -> Matrix:
    if sparse.issparse(a):
        raise TypeError("a is sparse; give a.toarray(), or for a large one use the program's task determinant")
    a = detached(a)
    if not is_on_gpu(a):
        a = np.asarray(a)
        if a.dtype.kind not in "biufc" or a.dtype.char in "gG":
            raise TypeError(f"a must hold numbers of up to 64 bits, and has the dtype {a.dtype}")
        a = np.require(a, a.dtype.char if a.dtype.char in "fdFD" else "d", ["C", "A"])
    if a.ndim < 2:
        raise np.linalg.LinAlgError(f"a must have at least 2 dimensions, and has {a.ndim}")
    return a


def slogdet(a: Matrix, *, verbose: bool = False, comm: Any = None) -> SlogdetResult:
    """The sign and the natural logarithm of the size of a determinant, as `numpy.linalg.slogdet` gives them.

    Parameters
    ----------
    a : array (..., n, n)
        One matrix or a stack, real or complex. NaN and infinity raise ValueError.
    verbose : bool
        Shows progress.
    comm : mpi4py communicator
        Each rank gives some rows of one matrix, or some matrices of a stack and gets their results.

    Returns
    -------
    sign, logabsdet
        0 and -inf for a singular matrix.
    """
    ranks = Ranks(comm)
    with ranks.together():
        a = matrices_of(a)
    *stack, rows, order = a.shape
    ranks.agree((a.ndim, order, str(a.dtype)), "a's dimensions, columns and dtype")
    if any(ranks.gather(rows != order)) if stack else ranks.locate(rows)[1] != order:
        raise np.linalg.LinAlgError(f"the last 2 dimensions of a must be square, and its shape is {tuple(a.shape)}")
    count = math.prod(stack)
    if not any(ranks.gather(count * order)):
        signs, logarithms = np.ones(count), np.zeros(count)
    else:
        matrices = a.reshape(count, order, order) if stack else a
        signs, logarithms = call("slogdet", matrices, ranks=ranks, verbose=verbose)
    dtype = np.dtype(str(a.dtype).removeprefix("torch."))
    return SlogdetResult(
        np.asarray(signs, dtype).reshape(stack)[()], np.asarray(logarithms, np.finfo(dtype).dtype).reshape(stack)[()]
    )
