from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from ._arguments import Matrix, Seed, check_rows, on_host, per_row, real, seed_of, whole
from ._call import call
from ._encodings import normal_name
from ._estimator import Estimator
from ._ranks import Ranks

POLICIES = ("linucb", "linucb-shared", "thompson", "greedy", "uniform", "forest")
DEFAULTS = {"alpha": 1.0, "ridge": 1.0, "intercept": True, "trees": 100, "seed": 0}


class Bandit(Estimator):
    # These are replaced by learning, or by a model from the program.
    _model: dict[str, Any]
    _policy = "linucb"
    _minimize = False

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _play(
        self, x: Matrix, model: dict[str, Any], feedback: tuple[Any, Any], options: dict[str, Any], ranks: Ranks
    ) -> Any:
        """With rewards it gives the model that has learned from them, and without it gives the chosen actions."""
        options = {**DEFAULTS, **options, "policy": POLICIES.index(self._policy), "minimize": self._minimize}
        ranks.agree((options, model["actions"]), "the parameters")
        rows = x.toarray() if sparse.issparse(x) else x
        return call("bandit", rows, model, *feedback, options, ranks=ranks, verbose=self.verbose)

    def _start_over(self, x: Matrix, ranks: Ranks) -> Matrix:
        for name in ("_model", "_policy", "_minimize", "action_names_"):
            self.__dict__.pop(name, None)
        return self._training_rows(x, ranks)


class LinUCB(Bandit):
    """Chooses one of some actions for each row, and learns from the rewards of those that were taken.

    Each action has a ridge regression. The choice is the action with the highest predicted reward plus a bonus for
    how uncertain that is.

    Parameters
    ----------
    n_actions : int
        The actions are numbered from 0.
    alpha : float
        The weight of the bonus; 0 takes the best prediction.
    ridge : float
        The regularisation, which also applies to the intercept.
    intercept : bool
    verbose : bool
        Shows progress.

    Attributes
    ----------
    coef_ : array (n_actions, n_features)
    intercept_ : array (n_actions,)
    """

    def __init__(
        self, n_actions: int, *, alpha: float = 1.0, ridge: float = 1.0, intercept: bool = True, verbose: bool = False
    ) -> None:
        self.n_actions = n_actions
        self.alpha = alpha
        self.ridge = ridge
        self.intercept = intercept
        self.verbose = verbose

    def fit(self, X: Matrix, actions: ArrayLike, rewards: ArrayLike, *, comm: Any = None) -> "LinUCB":
        """Forgets what it has learned, and then is `partial_fit`."""
        ranks = Ranks(comm)
        return self._learn(self._start_over(X, ranks), actions, rewards, ranks)

    def partial_fit(self, X: Matrix, actions: ArrayLike, rewards: ArrayLike, *, comm: Any = None) -> "LinUCB":
        """Learns that each row's action earned its reward. With an mpi4py `comm`, each rank gives some rows."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, actions, rewards, comm=comm)
        ranks = Ranks(comm)
        return self._learn(self._new_rows(X, ranks), actions, rewards, ranks)

    def predict(self, X: Matrix) -> NDArray[np.int32]:
        """The action to take for each row. It may be asked before anything is learned; ties are drawn by position."""
        ranks = Ranks()
        x = self._new_rows(X, ranks) if self.__sklearn_is_fitted__() else check_rows(LinUCB(1), X, ranks, reset=True)
        return np.asarray(self._play(x, self._known(), (None, None), self._options(), ranks))

    def _options(self) -> dict[str, Any]:
        alpha, ridge = real(self.alpha, "alpha", 0), real(self.ridge, "ridge", 0, above=True)
        return {"alpha": alpha, "ridge": ridge, "intercept": bool(self.intercept)}

    def _known(self) -> dict[str, Any]:
        actions = whole(self.n_actions, "n_actions")
        model: dict[str, Any] = getattr(self, "_model", {"actions": actions})
        if model["actions"] != actions:
            raise ValueError(f"n_actions is {actions}, and the model was trained with {model['actions']}; call fit")
        return model

    def _learn(self, x: Matrix, actions: ArrayLike, rewards: ArrayLike, ranks: Ranks) -> "LinUCB":
        with ranks.together():
            model, options = self._known(), self._options()
            taken = per_row(self._encode_actions(actions), "actions", x.shape[0], np.float64)
            wrong = taken[~((taken >= 0) & (taken < model["actions"]) & (taken == np.floor(taken)))]
            if len(wrong):
                raise ValueError(f"actions must be whole numbers from 0 to {model['actions'] - 1}, not {wrong[0]:g}")
            earned = per_row(rewards, "rewards", x.shape[0], np.float64)
        self._adopt(self._play(x, model, (taken.astype(np.int32), earned), options, ranks))
        return self

    def _encode_actions(self, actions: ArrayLike) -> ArrayLike:
        """Replaces the names of a loaded model's actions by their indices in `action_names_`."""
        names = np.asarray(on_host(actions))
        if not hasattr(self, "action_names_") or not all(isinstance(name, str) for name in names.flat):
            return actions
        indices = {normal_name(name): index for index, name in enumerate(self.action_names_)}
        try:
            return np.array([indices[normal_name(name)] for name in names.flat]).reshape(names.shape)
        except KeyError as error:
            raise ValueError(f"actions has the name {error}; expected one of {list(indices)}") from None

    def _adopt(self, model: dict[str, Any]) -> None:
        self._model = model
        weights = model["weights"].reshape(model["actions"], -1)
        self.coef_: NDArray[np.float64] = weights[:, : self.n_features_in_].copy()
        self.intercept_: NDArray[np.float64] = weights[:, self.n_features_in_ :].sum(axis=1)


class ForestSelector(Bandit):
    """Chooses the action, such as an algorithm, that a forest expects to earn the most on a row.

    It learns from a table of what every action earned on each training row. NaN in X is a missing value.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    random_state : int or None
        None is 0.
    verbose : bool
        Shows progress.

    Attributes
    ----------
    feature_importances_ : array (n_features,)
        Each feature's share of what the trees explain.
    action_names_ : array (n_actions,)
        Only if the rewards were a DataFrame, whose columns these are.
    """

    _policy = "forest"

    def __init__(self, n_estimators: int = 100, *, random_state: Seed = None, verbose: bool = False) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Matrix, rewards: ArrayLike, *, comm: Any = None) -> "ForestSelector":
        """`rewards` is (n_samples, n_actions), and higher is better: negate costs such as running times."""
        ranks = Ranks(comm)
        x = self._start_over(X, ranks)
        with ranks.together():
            table = table_for(rewards, x.shape[0])
            trees, seed = (
                whole(self.n_estimators, "n_estimators", 1, 10_000),
                seed_of(self.random_state, "random_state"),
            )
        self._model = self._play(x, {"actions": table.shape[1]}, (None, table), {"trees": trees, "seed": seed}, ranks)
        self.feature_importances_: NDArray[np.float64] = self._model.pop("importances")
        if hasattr(rewards, "columns"):
            self.action_names_: NDArray[Any] = np.asarray(rewards.columns, object)
        return self

    def predict(self, X: Matrix) -> NDArray[np.int32]:
        """The number of the best action for each row."""
        check_is_fitted(self)
        ranks = Ranks()
        options = {"ridge": self._model["ridge"] or 1.0, "alpha": self._model.get("alpha", 1.0), "intercept": False}
        return np.asarray(self._play(self._new_rows(X, ranks), self._model, (None, None), options, ranks))

    def score(self, X: Matrix, rewards: ArrayLike) -> float:
        """The mean reward of its choices."""
        chosen = self.predict(X)
        table = table_for(rewards, len(chosen))
        names = list(getattr(self, "action_names_", []))
        if names and hasattr(rewards, "columns") and list(rewards.columns) != names:
            raise ValueError(f"rewards must have the columns {names}, in that order")
        if table.shape[1] != self._model["actions"]:
            raise ValueError(f"rewards has {table.shape[1]} columns, and the model {self._model['actions']} actions")
        return float(table[np.arange(len(chosen)), chosen].mean())


def table_for(rewards: ArrayLike, rows: int) -> NDArray[np.float64]:
    table = check_array(on_host(rewards), dtype=np.float64, order="C", ensure_min_samples=0, input_name="rewards")
    if len(table) != rows:
        raise ValueError(f"rewards has {len(table)} rows, and X has {rows}")
    aligned: NDArray[np.float64] = np.require(table, requirements="A")
    return aligned
