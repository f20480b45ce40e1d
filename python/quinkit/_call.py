"""Calls the compiled module, and puts its progress, warnings and errors into Python's terms."""

import re
import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning

from ._extension import core
from ._ranks import Ranks

# The library's advice names the program's keys.
TERMS = {
    r"^k: ": "",
    r"\bk\b(?= is| times|,|$)": "n_clusters",
    r"\bis -?nan\b": "is NaN",
    r"weights are 0": "weights are zero",
    r"set 'scale'": "scale the values",
    r"(set |use )?'?precision: (float\d\d)'?": r"use \2",
    r"use more (node|GPU)s, or ": "",
    r"'evaluations' or 'generations' to carry on": "'evaluations'",
    r", or lower 'population'": "",
    r"\(max_pairs: (\d+)\)": r"(over \1)",
    r"\. Raise 'max_pairs'.*": "",
    r"; if the recall is too low, raise.*": "",
    r"pivot_ratio": "ratio of the smallest pivot to the largest",
}
CATEGORIES: dict[str, type[Warning]] = {
    "ended empty": ConvergenceWarning,
    "still improving": ConvergenceWarning,
    "pivot_ratio": LinAlgWarning,
}


def reworded(message: str) -> str:
    for pattern, words in TERMS.items():
        message = re.sub(pattern, words, message)
    return message


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """At the nearest line that is the user's."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in ("quinkit", "sklearn"):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def progress_bar(name: str, closer: ExitStack) -> Callable[[int, int, str], None]:
    """Without a time left, since a solver may converge long before its limit."""
    from tqdm.auto import tqdm

    layout = "{desc}: step {n:,} of at most {total:,}, {elapsed}{postfix}"
    bar = closer.enter_context(tqdm(desc=name, total=1, bar_format=layout))

    def show(done: int, total: int, detail: str) -> None:
        bar.n, bar.total = done, max(total, done)
        bar.set_postfix_str(detail)

    return show


def call(function: str, *arguments: object, ranks: Ranks, verbose: bool = False) -> Any:
    with ExitStack() as closer:
        state = core.Call(ranks.handle, progress_bar(function, closer) if verbose and ranks.is_first else None)
        try:
            result = getattr(core, function)(state, *arguments)
        except core.InputError as error:
            is_memory = re.search("out of memory|of memory on one", str(error))
            raise (MemoryError if is_memory else ValueError)(reworded(str(error))) from None
    for message in state.warnings:
        warn(reworded(message), next((kind for text, kind in CATEGORIES.items() if text in message), UserWarning))
    return result
