from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted

from ._arguments import Matrix, Seed, canonical, choice, is_on_gpu, lend, on_host, real, real_type, seed_of, whole
from ._call import call
from ._estimator import Estimator
from ._ranks import Ranks

# By their numbers in the library.
METRICS = {"euclidean": 3, "cosine": 1}
MODES = ("connectivity", "distance")
MOST_DENSE_VALUES = 2**28
LIFT = 2.0

Lists = tuple[NDArray[np.int64], NDArray[np.float64]]


def dense(x: Matrix) -> Matrix:
    if not sparse.issparse(x):
        return x
    if x.shape[0] * x.shape[1] > MOST_DENSE_VALUES:
        raise ValueError(
            f"X is sparse, and with its shape {x.shape} too large to make dense, as metric='euclidean' needs; "
            "use metric='cosine', or fewer columns"
        )
    return x.toarray()


def lifted(x: Matrix, place_of_zeros: int) -> Matrix:
    """Unit rows with one more column, which makes every cosine positive and keeps their order.

    A row of zeros becomes a unit row that is orthogonal to all on the other side of the search.
    """
    unit = normalize(x.astype(np.float64)) if x.shape[0] > 0 else x.astype(np.float64)
    more = np.zeros((x.shape[0], 3))
    more[:, place_of_zeros] = np.asarray(abs(unit).sum(axis=1)).ravel() == 0
    more[:, 2] = LIFT
    return canonical(sparse.hstack([unit, more], "csr")) if sparse.issparse(x) else np.hstack([unit, more])


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Turns rows into the sparse graph of their nearest neighbours, as scikit-learn's class of this name does.

    A row of the training data counts as its own nearest neighbour, so mode="distance" gives one more than
    `n_neighbors`. Every distance is exact, but a true neighbour may be missed unless `recall` is 1.

    Parameters
    ----------
    n_neighbors : int
    mode : "distance" or "connectivity"
        Whether the graph's entries are distances or ones.
    metric : "euclidean" or "cosine"
        Sparse rows stay sparse only for "cosine".
    recall : float
        The share of the true neighbours to find; 1 asks for exact search.
    random_state : int or None
        None is 0.
    verbose : bool
        Shows progress.

    Attributes
    ----------
    n_samples_fit_ : int
    recall_ : float
        After `fit_transform`, the recall that was measured on a sample.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        mode: str = "distance",
        metric: str = "euclidean",
        recall: float = 0.95,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.metric = metric
        self.recall = recall
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_rows")

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_

    def fit(self, X: Matrix, y: object = None, *, comm: Any = None) -> "KNeighborsTransformer":
        """Keeps X, without a copy. With an mpi4py `comm`, each rank gives some rows."""
        ranks = Ranks(comm)
        x = self._training_rows(X, ranks)
        with ranks.together():
            self._options()
            if not is_on_gpu(x):
                assert_all_finite(x, input_name="X")
            self._rows: Matrix = dense(x) if self.metric == "euclidean" else x
        self.n_samples_fit_: int = ranks.locate(x.shape[0])[1]
        return self

    def fit_transform(self, X: Matrix, y: object = None, *, comm: Any = None) -> Any:
        """The graph of X's own rows, a CSR matrix. With `comm`, a rank gets its rows of it, with global columns."""
        return self.fit(X, comm=comm)._graph(None, Ranks(comm))

    def transform(self, X: Matrix, *, comm: Any = None) -> Any:
        """The graph from X's rows to the training rows. Each call searches anew, so ask for many rows at once."""
        check_is_fitted(self)
        ranks = Ranks(comm)
        if ranks.locate(self._rows.shape[0])[1] != self.n_samples_fit_:
            raise ValueError("transform needs the comm that fit was given, since each rank keeps its own rows")
        x = self._new_rows(X, ranks, real_type(self._rows))
        with ranks.together():
            if real_type(x) != real_type(self._rows):
                x = on_host(x).astype(real_type(self._rows))
            x = sparse.csr_matrix(on_host(x)) if sparse.issparse(self._rows) and not sparse.issparse(x) else x
            x = x if sparse.issparse(self._rows) else dense(x)
        return self._graph(x, ranks)

    def _options(self) -> dict[str, Any]:
        choice(self.metric, "metric", list(METRICS))
        return {
            "neighbors": whole(self.n_neighbors, "n_neighbors") + choice(self.mode, "mode", MODES),
            "metric": METRICS[self.metric],
            "recall": real(self.recall, "recall", 0, 1, above=True),
            "seed": seed_of(self.random_state, "random_state"),
        }

    def _graph(self, queries: Matrix | None, ranks: Ranks) -> Any:
        options = self._options()
        ranks.agree(options, "the parameters")
        size = options["neighbors"]
        if size > self.n_samples_fit_:
            raise ValueError(f"n_neighbors={self.n_neighbors} needs {size} rows, and n_samples = {self.n_samples_fit_}")
        if queries is None:
            own = ranks.locate(self._rows.shape[0])[0] + np.arange(self._rows.shape[0])[:, None]
            ids, distances = own, np.zeros(own.shape)
            self.recall_: float = 1.0
            if size > 1:
                others, apart, self.recall_ = self._search(self._rows, None, {**options, "neighbors": size - 1}, ranks)
                ids, distances = np.hstack([ids, others]), np.hstack([distances, apart])
        else:
            ids, distances, _ = self._search(self._rows, queries, options, ranks)
        short = np.flatnonzero(ids[:, -1] < 0)
        if any(ranks.gather(len(short))):
            found = self._search_fully(on_host(self._rows if queries is None else queries)[short], options, ranks)
            ids[short], distances[short] = found if queries is not None else led_by(ids[short, :1], *found)
        values = distances.ravel() if self.mode == "distance" else np.ones(ids.size)
        starts = np.arange(len(ids) + 1) * size
        sparse_type = sparse.csr_array if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix
        return sparse_type((values, ids.ravel(), starts), shape=(len(ids), self.n_samples_fit_))

    def _search(
        self, rows: Matrix, queries: Matrix | None, options: dict[str, Any], ranks: Ranks
    ) -> tuple[NDArray[np.int64], NDArray[np.float64], float]:
        asked = None if queries is None else lend(queries)
        ids, scores, recall = call("search", lend(rows), asked, options, ranks=ranks, verbose=self.verbose)
        distances = scores if self.metric == "euclidean" else np.maximum(1 - scores, 0)
        return ids.reshape(-1, options["neighbors"]), distances.reshape(-1, options["neighbors"]), recall

    def _search_fully(self, queries: Matrix, options: dict[str, Any], ranks: Ranks) -> Lists:
        """The library lists no row whose cosine is not positive, and an approximate search may meet too few."""
        exact = {**options, "recall": 1.0}
        if self.metric == "euclidean":
            return self._search(self._rows, queries, exact, ranks)[:2]
        ids, distances, _ = self._search(lifted(on_host(self._rows), 0), lifted(queries, 1), exact, ranks)
        return ids, distances * (1 + LIFT**2)


def led_by(own: NDArray[np.int64], ids: NDArray[np.int64], distances: NDArray[np.float64]) -> Lists:
    """Puts each row first in its own list. If it was not in it, the last makes room."""
    others = np.argsort(ids == own, axis=1, kind="stable")[:, :-1]
    kept_ids, kept_distances = np.take_along_axis(ids, others, 1), np.take_along_axis(distances, others, 1)
    return np.hstack([own, kept_ids]), np.hstack([np.zeros(own.shape), kept_distances])
