"""What the estimators share."""

from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator

from ._arguments import Matrix, check_rows
from ._ranks import Ranks


class Estimator(BaseEstimator):
    # For a model from the program, treats new rows as its stage's source treated the training rows.
    _encoding: Callable[[Any], Matrix] | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _training_rows(self, x: Matrix, ranks: Ranks) -> Matrix:
        self._encoding = None
        return check_rows(self, x, ranks, reset=True)

    def _new_rows(self, x: Matrix, ranks: Ranks, dtype: Any = None) -> Matrix:
        if self._encoding is not None:
            with ranks.together():
                x = self._encoding(x)
        return check_rows(self, x, ranks, reset=False, dtype=dtype)
