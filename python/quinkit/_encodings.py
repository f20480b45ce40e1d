"""Treats new rows as a stage's source treated its training rows. docs/sources.md has the rules."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import check_array

from ._arguments import Matrix, canonical, check_texts, on_host
from ._call import warn
from ._extension import core


def normal_name(name: object) -> str:
    return str(core.normal_name(str(name)))


def is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float | np.floating) and np.isnan(cell)) or str(cell) in ("<NA>", "NaT")


def expand_list_columns(table: Any, names: list[str]) -> Any:
    """Replaces each column of lists that `names` has as NAME[0], NAME[1] and so on by those columns."""
    list_names = {name.removesuffix("[0]") for name in names if name.endswith("[0]")}.intersection(table.columns)
    if not list_names:
        return table
    columns = {name: table[name] for name in table.columns if name not in list_names}
    for name in list_names:
        columns |= {f"{name}[{index}]": items for index, items in enumerate(np.vstack(list(table[name])).T)}
    return type(table)(columns)


def pick_columns(table: Any, names: list[str]) -> Any:
    """Letter case counts only where it tells two names apart."""
    given = [normal_name(name) for name in table.columns]
    places = []
    for name in map(normal_name, names):
        found = [at for at, other in enumerate(given) if other == name]
        found = found or [at for at, other in enumerate(given) if other.casefold() == name.casefold()]
        if len(found) != 1:
            raise ValueError(f"X must have one column {name!r}, which the model was trained on, and has {len(found)}")
        places.append(table.columns[found[0]])
    return table[places]


def one_hot(cells: NDArray[Any], categories: list[str]) -> NDArray[np.bool_]:
    places = {category: at for at, category in enumerate(categories)}
    # A reader of tables turns the words into bools, whatever their letter case was.
    truths = {
        category.lower() == "true": at for category, at in places.items() if category.lower() in ("true", "false")
    }

    def place_of(cell: Any) -> int:
        if isinstance(cell, bool | np.bool_):
            return truths.get(bool(cell), -1)
        name = "" if is_missing(cell) else normal_name(cell)
        return places.get(name, -1) if name else len(categories)

    found = np.array([place_of(cell) for cell in cells], int)
    if (found < 0).any():
        warn(f"the model has not seen the category {cells[found.argmin()]!r}, so none is set there")
    return np.asarray(found[:, None] == np.arange(len(categories)))


@dataclass(frozen=True)
class TableEncoding:
    """The arrays are by encoded column, and empty where the stage did without."""

    names: list[str]
    # For each column of the input, or none at all.
    categories: list[list[str]]
    fill: NDArray[np.float64]
    mean: NDArray[np.float64]
    deviation: NDArray[np.float64]
    unit_rows: bool
    # None if the model takes either precision.
    dtype: Any

    def __call__(self, x: Matrix) -> Matrix:
        if self.names and hasattr(x, "columns") and not all(isinstance(name, int) for name in x.columns):
            x = pick_columns(expand_list_columns(x, self.names), self.names)
        if not (self.categories or len(self.fill) or len(self.mean) or self.unit_rows):
            return np.asarray(x) if hasattr(x, "columns") else x
        x = x.toarray() if sparse.issparse(x) else on_host(x)
        dtype = self.dtype or [np.float64, np.float32]
        values = check_array(self._numbers(x), dtype=dtype, copy=True, ensure_all_finite="allow-nan", input_name="X")
        if (width := max(len(self.fill), len(self.mean))) not in (0, values.shape[1]):
            raise ValueError(f"X has {values.shape[1]} columns, and the model has {width}")
        if len(self.fill):
            values[...] = np.where(np.isnan(values), self.fill, values)
        if len(self.mean):
            varies = self.deviation > 0
            values[...] = np.where(
                varies | np.isnan(values), (values - self.mean) / np.where(varies, self.deviation, 1), 0
            )
        if self.unit_rows:
            # Added up in order, as the program does.
            lengths = np.sqrt(np.cumsum(np.square(values, dtype=np.float64), axis=1)[:, -1:])
            values[...] = values / np.where(lengths > 0, lengths, 1)
        return values

    def _numbers(self, x: Matrix) -> Matrix:
        if not self.categories:
            return x
        cells = np.asarray(x, object)
        if cells.ndim != 2 or cells.shape[1] != len(self.categories):
            raise ValueError(f"X must have {len(self.categories)} columns, and has the shape {cells.shape}")
        parts = [
            one_hot(column, some)
            if some
            else np.array([np.nan if is_missing(cell) else cell for cell in column], float)
            for column, some in zip(cells.T, self.categories, strict=True)
        ]
        return np.column_stack(parts).astype(np.float64)


@dataclass(frozen=True)
class FeatureEncoding:
    """For a model of sparse rows, whose columns are `features`. One more column stands for all other features."""

    features: NDArray[np.uint64]
    # One for each of those columns, or none without `tfidf`.
    weights: NDArray[np.float64]
    # What the stage stored of its source: the kind of its features, its width, its shingles, and whether it is closed.
    facts: dict[str, str]

    def __call__(self, x: Any) -> Any:
        sizes, features, values = self._entries(x)
        count = len(self.features)
        places = np.searchsorted(self.features, features).clip(max=count - 1)
        is_known = self.features[places] == features
        if len(self.weights):
            values = values * self.weights[np.where(is_known, places, count)]
        rows = np.repeat(np.arange(len(sizes)), sizes)
        matrix = sparse.csr_matrix((values[is_known], (rows[is_known], places[is_known])), (len(sizes), count))
        if "closed" not in self.facts:
            # The centroids are 0 in all the others, so only their length counts.
            rest = np.sqrt(np.bincount(rows[~is_known], values[~is_known] ** 2, len(sizes)))
            matrix = sparse.hstack([matrix, rest[:, None]], "csr")
        matrix.resize(len(sizes), count + 1)
        return normalize(matrix) if len(self.weights) else matrix

    def _entries(self, x: Any) -> tuple[NDArray[np.int64], NDArray[np.uint64], NDArray[np.float64]]:
        if self.facts["features"] == "shingles":
            options = {**self.facts, "shingle": int(self.facts["shingle"]), "text_rules": int(self.facts["text_rules"])}
            sizes, features, counts = core.count_shingles(check_texts(x, "X"), options)
            return sizes, features, counts
        matrix = canonical(sparse.csr_matrix(check_array(on_host(x), accept_sparse="csr", dtype=np.float64)))
        if matrix.shape[1] != int(self.facts.get("width", matrix.shape[1])):
            raise ValueError(f"X has {matrix.shape[1]} columns, and the model has {self.facts['width']}")
        # As in scikit-learn's reader, the indices of libsvm count from 1 unless one is 0.
        first = self.facts["features"] == "libsvm indices" and self.features[0] != 0
        return np.diff(matrix.indptr), matrix.indices.astype(np.uint64) + np.uint64(first), matrix.data
