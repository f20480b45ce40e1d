from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arguments import Seed, check_texts, choice, real, seed_of, whole
from ._call import call
from ._ranks import Ranks


@dataclass(frozen=True, eq=False)
class Duplicates:
    """What `find_duplicates` gives. Texts are known by their positions.

    Attributes
    ----------
    pairs : array (n_pairs, 2)
        Those that reach the threshold, sorted; None, with a warning, if there are over 5,000,000.
    scores : array (n_pairs,)
        Their exact Jaccard similarities; None likewise.
    groups : array (n_texts,)
        For each text, the first of the texts that a chain of pairs connects it to.
    keep : array of bool (n_texts,)
        True for the texts that `linkage` keeps.
    keeper : array (n_texts,)
        For each text, the kept text that stands for it.
    """

    pairs: NDArray[np.int64] | None
    scores: NDArray[np.float64] | None
    groups: NDArray[np.int64]
    keep: NDArray[np.bool_]
    keeper: NDArray[np.int64]


def find_duplicates(
    texts: Iterable[str],
    threshold: float = 0.8,
    *,
    shingle: int = 3,
    normalize: bool = False,
    normalize_digits: bool = False,
    linkage: str = "direct",
    seed: Seed = None,
    verbose: bool = False,
    comm: Any = None,
) -> Duplicates:
    """Finds the texts that are near-copies of each other.

    Parameters
    ----------
    texts : iterable of str
    threshold : float
        The least Jaccard similarity of a pair: the shingles that they share, over all that they have. A pair right at
        the threshold is found with a chance of 0.99.
    shingle : int
        A shingle is a run of this many words.
    normalize : bool
        Ignores letter case, accents and punctuation.
    normalize_digits : bool
        With `normalize`, treats all numbers as equal.
    linkage : "direct" or "transitive"
        "direct" drops a text only if its similarity to an earlier kept text reaches `threshold`. "transitive" keeps
        only the first text of each group.
    seed : int or None
        None is 0.
    verbose : bool
        Shows progress.
    comm : mpi4py communicator
        Each rank gives some texts, and gets their `groups` and `keep`, and a part of the pairs.
    """
    ranks = Ranks(comm)
    with ranks.together():
        options = {
            "threshold": real(threshold, "threshold", 0, 1, above=True),
            "shingle": whole(shingle, "shingle", 1, 1000),
            "normalize": bool(normalize),
            "normalize_digits": bool(normalize_digits),
            "linkage": choice(linkage, "linkage", ["direct", "transitive"]),
            "seed": seed_of(seed, "seed"),
        }
        documents = check_texts(texts, "texts")
    ranks.agree(options, "the arguments")
    if not any(ranks.gather(len(documents))):
        no_rows = np.empty(0, np.int64)
        return Duplicates(np.empty((0, 2), np.int64), np.empty(0), no_rows, np.empty(0, bool), no_rows)
    found = call("find_duplicates", documents, options, ranks=ranks, verbose=verbose)
    pairs = None if found["pairs"] is None else found["pairs"].reshape(-1, 2)
    return Duplicates(pairs, found["scores"], found["groups"], found["keep"].view(bool), found["keeper"])
