from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.metrics import pairwise_distances
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted

from ._arguments import Matrix, Seed, choice, lend, on_host, per_row, real, real_type, seed_of, whole
from ._call import call
from ._estimator import Estimator
from ._ranks import Ranks

METRICS = ("euclidean", "cosine")
INITS = ("auto", "k-means++", "k-means||", "random")


def lend_centers(centers: NDArray[Any], x: Matrix) -> tuple[NDArray[Any], NDArray[np.uint64]]:
    """For sparse rows, only the columns that are in use, and which those are."""
    if not sparse.issparse(x):
        return np.ascontiguousarray(centers, real_type(x)), np.empty(0, np.uint64)
    is_used = np.asarray(centers.any(axis=0))
    is_used[0] |= not is_used.any()
    return np.ascontiguousarray(centers[:, is_used], x.dtype), np.flatnonzero(is_used).astype(np.uint64)


def weights_for(x: Matrix, sample_weight: ArrayLike | None) -> NDArray[Any] | None:
    if sample_weight is None:
        return None
    weights = np.full(x.shape[0], sample_weight) if np.isscalar(sample_weight) else sample_weight
    return per_row(weights, "sample_weight", x.shape[0], real_type(x))


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """Exact k-means of dense or sparse rows, with the same bits on any number of threads and ranks.

    Parameters
    ----------
    n_clusters : int
    init : "auto", "k-means++", "k-means||", "random", or an array (n_clusters, n_features)
        "auto" is k-means++ for small problems, and else k-means||, which takes fewer passes.
    n_init : int or "auto"
        The number of starts, of which the one with the lowest inertia is kept. "auto" is 1.
    max_iter : int
    tol : float
        It stops once the centres' squared moves are below this times the columns' mean variance.
    metric : "euclidean" or "cosine"
        "cosine" gives rows and centres the length 1, and measures 1 - cosine.
    random_state : int or None
        None is 0, so a fit repeats unless this changes.
    verbose : bool
        Shows progress.

    Attributes
    ----------
    cluster_centers_ : array (n_clusters, n_features)
    labels_ : array (n_samples,)
    inertia_ : float
        The weighted sum of the squared distances to the centres, or of 1 - cosine.
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | ArrayLike = "auto",
        n_init: int | str = 1,
        max_iter: int = 300,
        tol: float = 1e-4,
        metric: str = "euclidean",
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.metric = metric
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def fit(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None, *, comm: Any = None) -> "KMeans":
        """Clusters the rows of X. With an mpi4py `comm`, each rank gives some rows and gets their `labels_`."""
        ranks = Ranks(comm)
        x = self._training_rows(X, ranks)
        with ranks.together():
            options = self._options()
            initial = None if isinstance(self.init, str) else lend_centers(self._initial(x.shape[1]), x)
            weights = weights_for(x, sample_weight)
        ranks.agree((options, weights is None, initial is None), "the parameters")
        found = call("kmeans", lend(x), weights, initial, options, ranks=ranks, verbose=self.verbose)
        centers = found["centroids"].reshape(options["k"], -1)
        if sparse.issparse(x):
            used, centers = centers, np.zeros((len(centers), x.shape[1]), centers.dtype)
            centers[:, found["features"]] = used[:, : len(found["features"])]
        self.cluster_centers_: NDArray[Any] = centers
        self.labels_: NDArray[np.int32] = found["labels"]
        self.inertia_: float = found["inertia"]
        self.n_iter_: int = found["iterations"]
        return self

    def predict(self, X: Matrix) -> NDArray[np.int32]:
        """The nearest centre of each row."""
        labels: NDArray[np.int32] = self._label(X, None)["labels"]
        return labels

    def score(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of these rows."""
        return -float(self._label(X, sample_weight)["inertia"])

    def transform(self, X: Matrix) -> NDArray[Any]:
        """Each row's distance to every centre. Its last bits may differ from those of `fit`."""
        check_is_fitted(self)
        x = self._new_rows(on_host(X), Ranks(), self.cluster_centers_.dtype)
        if self.metric == "euclidean" and not sparse.issparse(x):
            assert_all_finite(x, input_name="X")
            # scikit-learn expands the squares, which cancel for rows far from the origin.
            return np.asarray(cdist(x, self.cluster_centers_), self.cluster_centers_.dtype)
        return np.asarray(pairwise_distances(x, self.cluster_centers_, metric=self.metric))

    def _options(self) -> dict[str, Any]:
        options = {
            "k": whole(self.n_clusters, "n_clusters"),
            "metric": choice(self.metric, "metric", METRICS),
            "init": choice(self.init, "init", INITS) if isinstance(self.init, str) else 0,
            "restarts": 1 if self.n_init == "auto" else whole(self.n_init, "n_init", 1, 10**6),
            "max_iterations": whole(self.max_iter, "max_iter"),
            "tolerance": real(self.tol, "tol", 0),
            "seed": seed_of(self.random_state, "random_state"),
        }
        # Further starts from the same centres would end alike.
        return options if isinstance(self.init, str) else {**options, "restarts": 1}

    def _initial(self, columns: int) -> NDArray[Any]:
        init: Matrix = self.init
        centers = np.asarray(init.toarray() if sparse.issparse(init) else on_host(init))
        if centers.shape != (self.n_clusters, columns):
            raise ValueError(f"init must have the shape {(self.n_clusters, columns)}, and has {centers.shape}")
        return centers

    def _label(self, rows: Matrix, sample_weight: ArrayLike | None) -> Any:
        check_is_fitted(self)
        ranks, centers = Ranks(), self.cluster_centers_
        x = self._new_rows(rows, ranks, centers.dtype)
        options = {"k": len(centers), "metric": choice(self.metric, "metric", METRICS)}
        return call("kmeans", lend(x), weights_for(x, sample_weight), lend_centers(centers, x), options, ranks=ranks)
