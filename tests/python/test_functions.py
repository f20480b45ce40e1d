"""slogdet, minimize and find_duplicates."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import quinkit
from scipy.linalg import LinAlgWarning, hilbert
from scipy.optimize import Bounds, rosen
from similarity import select_keepers
from sklearn.exceptions import ConvergenceWarning


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8", "c8", "c16", "i4"])
@pytest.mark.parametrize("shape", [(1, 1), (90, 90), (7, 4, 4), (2, 3, 5, 5), (0, 0), (0, 3, 3), (2, 0, 0)])
def test_slogdet_is_numpys(rng, dtype, shape):
    a = (20 * rng.normal(size=shape) + (20j * rng.normal(size=shape) if "c" in dtype else 0)).astype(dtype)
    for found, expected in zip(quinkit.slogdet(a.swapaxes(-1, -2)), np.linalg.slogdet(a), strict=True):
        assert type(found) is type(expected) and found.dtype == expected.dtype and found.shape == expected.shape
        np.testing.assert_allclose(found, expected, rtol=2e-3 if dtype in ("f4", "c8") else 1e-10)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_slogdet_of_a_stack_whose_elimination_would_overflow(dtype):
    huge = np.finfo(dtype).max
    a = np.array([[[huge, huge], [-huge, huge]], [[2, 0], [0, 3]]], dtype)
    given = a.copy()
    expected = [np.log(2) + 2 * np.log(float(huge)), np.log(6)]
    np.testing.assert_allclose(quinkit.slogdet(a).logabsdet, expected, rtol=1e-6)
    assert (a == given).all()


def test_slogdet_of_bad_matrices():
    assert quinkit.slogdet([[1, 2], [2, 4]]) == (0, -np.inf)
    with pytest.warns(LinAlgWarning, match="doubtful"):
        quinkit.slogdet(hilbert(14))
    for a in ([1, 2], np.ones((2, 3)), np.ones((4, 2, 3))):
        with pytest.raises(np.linalg.LinAlgError):
            quinkit.slogdet(a)
    with pytest.raises(ValueError, match="row 1, column 0: is NaN"):
        quinkit.slogdet([[1, 2], [np.nan, 1]])


@pytest.mark.parametrize("algorithm", ["auto", "cmaes", "lshade", "de"])
def test_minimize_finds_rosenbrocks_minimum_alike_in_both_forms(algorithm):
    calls = []
    found = quinkit.minimize(lambda x: calls.append(x) or rosen(x), [(-3, 3)] * 3, algorithm=algorithm, seed=2)
    np.testing.assert_allclose(found.x, 1, atol=1e-3)
    assert found.nfev == len(calls) and found.fun == rosen(found.x) == min(map(rosen, calls))
    at_once = quinkit.minimize(rosen, Bounds([-3] * 3, [3] * 3), algorithm=algorithm, seed=2, vectorized=True)
    assert at_once.x.tobytes() == found.x.tobytes() and at_once.nfev == found.nfev


def test_minimize_keeps_its_budget_and_says_when_that_was_too_small():
    with pytest.warns(ConvergenceWarning, match="raise 'evaluations'$"):
        found = quinkit.minimize(rosen, [(-3, 3)] * 20, algorithm="cmaes", evaluations=300)
    assert found.nfev <= 300 and not found.success


def test_what_the_objective_raises_is_passed_on():
    class Failure(BaseException):
        pass

    def fail(x):
        raise Failure

    with pytest.raises(Failure) as caught:
        quinkit.minimize(fail, [(0, 1)])
    assert caught.traceback[-1].name == "fail"
    for fun, keys in ((lambda x: None, {}), (lambda x: x, {}), (lambda x: x.sum(1), {"vectorized": True})):
        with pytest.raises(ValueError, match="fun must return"):
            quinkit.minimize(fun, [(0, 1)] * 2, **keys)
    for bounds in ([(1, 0)], [(0, None)], [(0, np.inf)], [0, 1], []):
        with pytest.raises(ValueError, match="bounds"):
            quinkit.minimize(sum, bounds)


def test_an_objective_may_call_quinkit_on_any_thread():
    def logarithm(x):
        return quinkit.slogdet([[1 + (x[0] - 2) ** 2, 0], [0, 1]]).logabsdet

    with ThreadPoolExecutor(1) as pool:
        for fun in (logarithm, lambda x: pool.submit(logarithm, x).result()):
            assert quinkit.minimize(fun, [(0, 5)], evaluations=300).x == pytest.approx(2, abs=1e-4)


def test_duplicates_are_the_pairs_that_reach_the_threshold(rng):
    originals = rng.integers(1000, size=(30, 40))
    rows = [np.where(rng.random(40) < 0.04, -1, originals[at]) for at in rng.integers(30, size=120)]
    sets = [set(itertools.pairwise(row)) for row in rows]
    scores = {(a, b): len(sets[a] & sets[b]) / len(sets[a] | sets[b]) for a, b in itertools.combinations(range(120), 2)}
    pairs = [pair for pair, score in scores.items() if score >= 0.7]
    groups = list(range(120))
    for a, b in pairs * 10:
        groups[a] = groups[b] = min(groups[a], groups[b])
    texts = pd.Series(" ".join(map(str, row)) for row in rows)
    found = quinkit.find_duplicates(texts, 0.7, shingle=2)
    assert list(map(tuple, found.pairs)) == pairs and found.groups.tolist() == groups
    np.testing.assert_allclose(found.scores, [scores[pair] for pair in pairs])
    is_pair = np.array([[(a, b) in pairs or (b, a) in pairs for b in range(120)] for a in range(120)])
    np.testing.assert_array_equal(found.keeper, select_keepers(is_pair, range(120)))
    transitive = quinkit.find_duplicates(texts, 0.7, shingle=2, linkage="transitive")
    np.testing.assert_array_equal(transitive.keep, np.arange(120) == groups)


def test_odd_texts():
    texts = ["Café No. 12, open!", "cafe no 7 open", "", "", "\ud800 broken"]
    assert quinkit.find_duplicates(texts).keep.all()
    assert quinkit.find_duplicates(texts, normalize=True).keep.all()
    assert quinkit.find_duplicates(texts, normalize=True, normalize_digits=True).pairs.tolist() == [[0, 1]]
    assert quinkit.find_duplicates([]).pairs.shape == (0, 2)
    for wrong in ("one text", pd.DataFrame({"text": texts[:2]}), ["a", None], [b"a"]):
        with pytest.raises(TypeError, match="texts"):
            quinkit.find_duplicates(wrong)
