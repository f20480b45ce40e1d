"""Checks what users pass, and brings arrays into the form that the compiled module borrows."""

import math
import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_scalar
from sklearn.utils.validation import validate_data

from ._ranks import Ranks

Seed = int | np.random.RandomState | np.random.Generator | None
# A NumPy array, a DataFrame, a sparse matrix, or an array on a GPU.
Matrix = Any
DLPACK_ON_GPU = (2, 10, 13)  # CUDA, ROCm and CUDA's managed memory


def whole(value: Any, name: str, least: int = 1, most: int = 2**31 - 1) -> int:
    return int(check_scalar(value, name, numbers.Integral, min_val=least, max_val=most))


def real(value: Any, name: str, least: float, most: float = math.inf, *, above: bool = False) -> float:
    ends = "right" if above else "both"
    if math.isnan(check_scalar(value, name, numbers.Real, min_val=least, max_val=most, include_boundaries=ends)):
        raise ValueError(f"{name} is NaN")
    return float(value)


def choice(value: Any, name: str, choices: Sequence[str]) -> int:
    """Its position, which is its number in the library's enum."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, and is {value!r}")
    return choices.index(value)


def seed_of(seed: Seed, name: str) -> int:
    if isinstance(seed, np.random.RandomState | np.random.Generator):
        return int.from_bytes(seed.bytes(7), "little")
    return 0 if seed is None else whole(seed, name, 0, 2**63 - 1)


def is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in DLPACK_ON_GPU


def detached(array: Any) -> Any:
    """PyTorch lends out no tensor that records gradients."""
    return array.detach() if getattr(array, "requires_grad", None) is True else array


def on_host(array: Any) -> Any:
    return np.from_dlpack(detached(array), device="cpu") if is_on_gpu(array) else detached(array)


def real_type(x: Matrix) -> np.dtype[Any]:
    """Of a matrix that has been checked."""
    return np.dtype(np.float32 if str(x.dtype).endswith("float32") else np.float64)


def is_ready(x: Matrix, dtype: Any) -> bool:
    """Spares small calls the time of scikit-learn's checks."""
    if type(x) is not np.ndarray or x.ndim != 2 or x.size == 0 or not (x.flags.c_contiguous and x.flags.aligned):
        return False
    return x.dtype in ((np.float32, np.float64) if dtype is None else (dtype,))


def check_rows(estimator: Any, x: Matrix, ranks: Ranks, *, reset: bool, dtype: Any = None) -> Matrix:
    """Rows in float32 or float64, which are copied only if they are not such already. The library looks for NaN."""
    with ranks.together():
        x = detached(x)
        if is_ready(x, dtype) or is_on_gpu(x):
            if x.ndim != 2:
                raise ValueError(f"X must have 2 dimensions, and has {x.ndim}")
            validate_data(estimator, x, reset=reset, skip_check_array=True)
        else:
            if dtype is None:
                dtype = np.float32 if getattr(x, "dtype", None) == np.float16 else [np.float64, np.float32]
            least = 1 if ranks.comm is None else 0
            form = {"accept_sparse": "csr", "order": "C", "ensure_all_finite": False, "ensure_min_samples": least}
            x = validate_data(estimator, x, reset=reset, dtype=dtype, **form)
            x = canonical(x) if sparse.issparse(x) else np.require(x, requirements="A")
    if ranks.comm is not None:
        form_of_x = f"{x.shape[1]} {'sparse' if sparse.issparse(x) else 'dense'} columns of {real_type(x)}"
        ranks.agree(form_of_x, "X's form")
    return x


def canonical(x: Any) -> Any:
    """With each row's columns ascending, and neither repeats nor zeros."""
    if not x.has_canonical_format or not x.data.all():
        x = x.copy()
        x.sum_duplicates()
        x.eliminate_zeros()
    return x


def lend(x: Matrix) -> tuple[Any, Any, Any]:
    """Its values; and if it is sparse, its rows' sizes and their features."""
    if not sparse.issparse(x):
        return x, None, None
    features = x.indices[: x.nnz].view(f"u{x.indices.itemsize}")
    return x.data[: x.nnz], np.diff(x.indptr).astype(np.int64, copy=False), features


def per_row(values: Any, name: str, rows: int, dtype: Any) -> NDArray[Any]:
    array = np.asarray(on_host(values), dtype)
    if array.shape != (rows,):
        raise ValueError(f"{name} must have one value for each of the {rows} rows, and has the shape {array.shape}")
    return np.require(array, requirements=["C", "A"])


def check_texts(texts: Iterable[str], name: str) -> list[str]:
    if isinstance(texts, str | bytes) or hasattr(texts, "columns"):
        raise TypeError(
            f"{name} must be an iterable of str, such as a list or one column, not a {type(texts).__name__}"
        )
    documents = list(texts)
    for row, text in enumerate(documents):
        if not isinstance(text, str):
            raise TypeError(f"{name}, row {row}: is a {type(text).__name__}, not a str; drop it, or make it ''")
    return documents
