"""Reads the program's result files, whose layout docs/running.md describes."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from sklearn.base import BaseEstimator

from ._extension import core
from ._models import estimator_of

FORMAT_VERSION = 3


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        # Through a stream HDF5 takes no locks, which a cluster's file system may not have.
        with path.open("rb") as stream, h5py.File(stream, "r") as file:
            yield file
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except (OSError, KeyError, RuntimeError) as error:
        raise ValueError(f"{path}: is damaged, or was not written by Quinkit ({error})") from None


def text_of(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def texts_in(item: Any, name: str) -> list[str]:
    return [text_of(text) for text in np.atleast_1d(item.attrs.get(name, []))]


def checksum_of(values: Any) -> int:
    if values.dtype == object:
        return int(core.checksum_of_texts(values.ravel().tolist()))
    rows = len(values) if values.ndim else 1
    return int(core.checksum_of_rows(values.reshape(-1).view(np.uint8).reshape(rows, values.nbytes // max(rows, 1))))


class Stage(Mapping[str, Any]):
    """One stage's results by their names, such as "labels" or "history/inertia".

    Each is read when it is asked for, and checked against its checksum. It is a NumPy array or scalar, of str if it is
    text.

    Attributes
    ----------
    name, task, summary : str
    """

    def __init__(self, path: Path, name: str, group: Any) -> None:
        self.name = name
        self.summary = text_of(group.attrs["summary"])
        self._path = path
        self._settings = dict(line.split("=", 1) for line in texts_in(group, "settings"))
        self.task = self._settings["task"]
        self._checksums: dict[str, int] = {}

        def note(result: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset) and "state" not in result.split("/"):
                self._checksums[result] = int(item.attrs["checksum"]) % 2**64

        group.visititems(note)

    def __repr__(self) -> str:
        return f"<{self.name} ({self.task}): {self.summary}>"

    def __iter__(self) -> Iterator[str]:
        return iter(self._checksums)

    def __len__(self) -> int:
        return len(self._checksums)

    def __contains__(self, result: object) -> bool:
        return result in self._checksums

    def __getitem__(self, result: str) -> Any:
        with self._dataset(result) as dataset:
            values = dataset[...]
        if checksum_of(values) != self._checksums[result]:
            raise ValueError(f"{self._path}: {self.name}/{result} is damaged, or has been replaced since it was loaded")
        if values.dtype.kind in "OS":
            values = np.array([text_of(text) for text in values.flat], object).reshape(values.shape)
        return values[()]

    def columns(self, result: str) -> list[str]:
        """The names of a result's columns; empty if they have none."""
        return self._texts(result, "column_names")

    def estimator(self) -> BaseEstimator:
        """The stage's model, as a fitted KMeans, LinUCB, ForestSelector or KNeighborsTransformer.

        It takes rows as the stage's source had them: it picks a DataFrame's columns by name, and encodes, fills and
        scales them as in training. A model of documents takes a list of str.
        """
        return estimator_of(self)

    @contextmanager
    def _dataset(self, result: str) -> Iterator[Any]:
        if result not in self:
            raise KeyError(f"the stage {self.name!r} has no result {result!r}; it has {', '.join(self)}")
        with opened(self._path) as file:
            yield file[self.name][result]

    def _texts(self, result: str, attribute: str) -> list[str]:
        with self._dataset(result) as dataset:
            return texts_in(dataset, attribute)


def stages_in(path: Path) -> Iterator[Stage]:
    with opened(path) as file:
        if (version := int(file.attrs["format_version"])) > FORMAT_VERSION:
            raise ValueError(f"{path}: has format version {version}, and this quinkit reads up to {FORMAT_VERSION}")
        for name in texts_in(file, "stages"):
            if part := text_of(file[name].attrs.get("part", "")):
                with opened(path.parent / part) as other:
                    yield Stage(path.parent / part, name, other[name])
            elif file[name].attrs["finished"]:
                yield Stage(path, name, file[name])


def load(path: str | os.PathLike[str]) -> dict[str, Stage]:
    """The stages of a result file of the program, in order; or those of a checkpoint that are finished.

    >>> stage = quinkit.load("result.h5")["clusters"]
    >>> stage["labels"]
    >>> stage.estimator().predict(new_rows)
    """
    file = Path(path).absolute()
    if not file.exists() and Path(f"{file}.checkpoint").exists():
        raise FileNotFoundError(f"{path}: its run is not finished; run the config again, or load {path}.checkpoint")
    return {stage.name: stage for stage in stages_in(file)}
