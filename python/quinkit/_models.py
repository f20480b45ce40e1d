"""Turns the arrays that the program's tasks store into fitted estimators."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from ._bandit import Bandit, ForestSelector, LinUCB
from ._encodings import FeatureEncoding, TableEncoding
from ._estimator import Estimator
from ._kmeans import KMeans
from ._neighbors import KNeighborsTransformer

if TYPE_CHECKING:
    from ._results import Stage

NONE = np.empty(0)


class Stored:
    """A stage's model, which for a stage that tunes another lies under a prefix."""

    def __init__(self, stage: "Stage") -> None:
        self.stage = stage
        self.prefix = "tuned/" if stage.task == "evolve" else ""

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.stage

    def __getitem__(self, name: str) -> Any:
        return self.stage[self.prefix + name]

    def get(self, name: str, fallback: Any = NONE) -> Any:
        return self.stage.get(self.prefix + name, fallback)

    def texts(self, name: str, attribute: str = "column_names") -> list[str]:
        return self.stage._texts(self.prefix + name, attribute)

    def setting(self, key: str, fallback: str) -> str:
        return fallback if self.prefix else self.stage._settings.get(key, fallback)

    def table_encoding(self, names: list[str], dtype: Any) -> TableEncoding:
        joined = iter(self.get("encoding/categories"))
        categories = [list(islice(joined, count)) for count in self.get("encoding/category_counts")]
        names = list(self.get("encoding/columns")) if categories else names
        numbers = [self.get(f"encoding/{name}") for name in ("fill", "mean", "deviation")]
        return TableEncoding(names, categories, numbers[0], numbers[1], numbers[2], "encoding/unit_rows" in self, dtype)


def kmeans_in(stored: Stored) -> KMeans:
    centers = stored["centroids"]
    metric = next(iter(stored.texts("centroids", "metric")), stored.setting("metric", "euclidean"))
    model = KMeans(len(centers), metric=metric)
    if "features" in stored:
        facts = dict(line.split("=", 1) for line in stored.texts("centroids", "reading"))
        if facts["features"] == "items":
            raise ValueError("a model of sets of items has no estimator; label new rows with the program's key 'model'")
        if "encoding/idf" in stored or facts.get("width") != str(centers.shape[1]):
            model._encoding = FeatureEncoding(stored["features"].view(np.uint64), stored.get("encoding/idf"), facts)
            centers = np.pad(centers, [(0, 0), (0, 1)])
    else:
        model._encoding = stored.table_encoding(stored.texts("centroids"), centers.dtype)
    model.cluster_centers_, model.n_features_in_ = centers, centers.shape[1]
    model.labels_, model.inertia_, model.n_iter_ = stored["labels"], float(stored["inertia"]), int(stored["iterations"])
    return model


def linear_in(stored: Stored, common: dict[str, Any]) -> LinUCB:
    weights, intercept = stored["weights"], bool(stored["model/intercept"])
    actions, size = weights.shape
    model = LinUCB(actions, alpha=float(stored["model/alpha"]), ridge=float(stored["model/ridge"]), intercept=intercept)
    model.n_features_in_ = size - intercept
    model._encoding = stored.table_encoding(stored.texts("weights")[: size - intercept], None)
    grams = np.ascontiguousarray(stored["model/a"][(slice(None), *np.tril_indices(size))])
    arrays = {"grams": grams, "moments": stored["model/b"], "weights": weights}
    model._adopt({**common, **arrays, "features": size, "ridge": float(stored["model/least_pivot"])})
    return model


def forest_in(stored: Stored, common: dict[str, Any]) -> ForestSelector:
    arrays = {name: stored[f"model/{name}"] for name in ("firsts", "gains", "leaves", "edges")}
    model = ForestSelector(len(arrays["firsts"]) - 1)
    model.n_features_in_, model.feature_importances_ = len(arrays["edges"]), stored["importances"]
    model._encoding = stored.table_encoding(list(stored.get("model/features")), None)
    model._model = {
        **common,
        **arrays,
        "features": model.n_features_in_,
        "ridge": 0.0,
        "alpha": float(stored["model/alpha"]),
        "nodes": stored["model/nodes"].view(np.int64),
        "offset": float(stored["model/offset"]),
        "explores": bool(stored["model/explores"]),
    }
    return model


def bandit_in(stored: Stored) -> Bandit:
    names = stored["action_names"]
    common = {"actions": len(names), "rows_seen": int(stored["model/rows"])}
    model = forest_in(stored, common) if "model/nodes" in stored else linear_in(stored, common)
    model._policy, model._minimize = stored["model/policy"][0], bool(stored["model/minimize"])
    model.action_names_ = names
    return model


def index_in(stored: Stored) -> KNeighborsTransformer:
    rows = stored["index/values"]
    metric = "euclidean" if stored.texts("index/values", "metric") == ["euclidean"] else "cosine"
    model = KNeighborsTransformer(int(stored.setting("neighbors", "10")), metric=metric).fit(rows)
    model._encoding = stored.table_encoding(stored.texts("index/columns"), rows.dtype)
    return model


def estimator_of(stage: "Stage") -> Estimator:
    stored = Stored(stage)
    if "centroids" in stored:
        return kmeans_in(stored)
    if "model/policy" in stored:
        return bandit_in(stored)
    if "index/values" in stored and "index/sizes" not in stored:
        return index_in(stored)
    raise ValueError(
        f"the stage {stage.name!r} ({stage.task}) has no estimator; those of kmeans and bandit have one, and those of "
        "lsh that saved an index of dense rows"
    )
