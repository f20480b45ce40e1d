import gzip

import h5py
import numpy as np
import pytest

BANNER = "%%MatrixMarket matrix "


def solve(quinkit, stages, ranks=1):
    """Each stage is a matrix, or keys with one; arrays are saved first."""
    configured = {}
    for i, stage in enumerate(stages):
        keys = dict(stage) if isinstance(stage, dict) else {"matrix": stage}
        if isinstance(keys["matrix"], np.ndarray):
            keys["matrix"] = quinkit.save(f"a{i}.npy", keys["matrix"])
        configured[f"s{i}"] = {"task": "determinant", **keys}
    quinkit.configure(configured)
    quinkit.run("--fresh", ranks=ranks)
    return [quinkit.results(name) for name in configured]


def draw(rng, shape, dtype):
    values = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    return (values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)


def positive(a):
    gram = a @ a.conj().swapaxes(-1, -2) / max(a.shape[-1], 1) + np.eye(a.shape[-1], dtype=a.dtype)
    return (gram + gram.conj().swapaxes(-1, -2)) / 2


def check(result, a):
    sign, log = np.linalg.slogdet(a.astype(complex))
    tolerance = 2e-2 if a.real.dtype == np.float32 else 1e-9
    np.testing.assert_allclose(result["logabsdet"], log, atol=tolerance, err_msg=str((a.shape, a.dtype)))
    np.testing.assert_allclose(result["sign"], sign, atol=tolerance, err_msg=str((a.shape, a.dtype)))
    np.testing.assert_allclose(result["det"], sign * np.exp(log), rtol=2 * tolerance)
    assert result["sign"].dtype == (complex if a.dtype.kind == "c" else float)


@pytest.mark.parametrize("grid", [[1, 1], [1, 2], [3, 1], [2, 2]], ids=str)
def test_one_matrix_on_any_grid(quinkit, rng, grid):
    stages = []
    for dtype in ["f8", "f4", "c16", "c8"]:
        for order, block in [(1, 4), (7, 8), (32, 16), (151, 24)]:
            a = draw(rng, (order, order), dtype)
            stages.append({"matrix": np.asfortranarray(a), "block": block, "grid": grid})
            stages.append({"matrix": positive(a), "block": block, "grid": grid, "method": "cholesky"})
    for stage, result in zip(stages, solve(quinkit, stages, grid[0] * grid[1]), strict=True):
        check(result, stage["matrix"])


@pytest.mark.parametrize("grid", [[4, 1], [3, 2], [1, 5]], ids=str)
def test_tournaments_and_trees_of_sends(quinkit, rng, grid):
    a = draw(rng, (90, 90), "f8")
    sparse = np.eye(90)[rng.permutation(90)] * 3 + a * (rng.random(a.shape) < 0.02)  # most ranks' rows are singular
    stages = [{"matrix": matrix, "block": block, "grid": grid} for matrix in (a, sparse) for block in (1, 4)]
    singular, tiny = a.copy(), a.copy()
    singular[:, 9] = 0
    tiny[:, 2] *= 1e-310
    stages += [{"matrix": matrix, "block": 4, "grid": grid} for matrix in (singular, tiny)]
    *results, of_singular, of_tiny = solve(quinkit, stages, grid[0] * grid[1])
    for stage, result in zip(stages, results, strict=False):
        check(result, stage["matrix"])
    assert of_singular["sign"] == 0
    assert of_tiny["logabsdet"] == pytest.approx(np.linalg.slogdet(a)[1] + np.log(1e-310), abs=1e-6)
    quinkit.configure(task="determinant", matrix="a0.npy", block=4, grid=grid)
    quinkit.run("--fresh", "--max-steps", 3, ranks=grid[0] * grid[1], status=75)
    quinkit.run()
    check(quinkit.results(), a)


@pytest.mark.parametrize("method", ["lu", "cholesky"])
def test_tournament_pivoting_inside_a_multithreaded_update(quinkit, rng, method):
    """The look-ahead panel fences, frees views and copies more than 512 KB inside a parallel region."""
    matrix = draw(rng, (1800, 1800), "f8")
    matrix = matrix if method == "lu" else positive(matrix)
    quinkit.configure(task="determinant", matrix=quinkit.save("a.npy", matrix), block=200, grid=[3, 1], method=method)
    quinkit.run(ranks=3, OMP_NUM_THREADS="2", OMP_WAIT_POLICY="passive")
    result = quinkit.results()
    np.testing.assert_allclose([result["sign"], result["logabsdet"]], np.linalg.slogdet(matrix), rtol=1e-9)


def test_batches_of_any_size_give_the_same_bits_on_any_ranks(quinkit, rng):
    stages = []
    for dtype in ["f8", "f4", "c16", "c8"]:
        for order in [1, 3, 8, 11, 16, 21, 32, 33, 60, 80, 170]:
            a = draw(rng, (3 if order > 80 else 19, order, order), dtype)
            stages += [{"matrix": a, "block": 7}, {"matrix": positive(a), "method": "cholesky"}]
    results = solve(quinkit, stages)
    for stage, result in zip(stages, results, strict=True):
        check(result, stage["matrix"])
    expected = [quinkit.bits(f"s{i}") for i in range(len(stages))]
    quinkit.run("--fresh", "--max-steps", 2, ranks=2, status=75)
    quinkit.run(ranks=3)
    assert [quinkit.bits(f"s{i}") for i in range(len(stages))] == expected


@pytest.mark.parametrize("batch", [False, True])
def test_extreme_values(quinkit, batch):
    cases = [
        (np.zeros((0, 0)), 1, 0, 1),
        (np.diag([1e-11, 1e11]), 1, 0, 1e-22),
        (np.diag([1e300, -1e300, 1e300]), -1, 900 * np.log(10), 1),
        (np.array([[1e308, 1e308], [-1e308, 1e308]]), 1, np.log(2) + 616 * np.log(10), 0.5),
        (np.array([[1e-310, 1], [1e-310, 2]]), 1, np.log(1e-310), 1e-310),
        (np.diag([1e300, 1e300, 3e-320]), 1, 600 * np.log(10) + np.log(3e-320), 0),
        (np.eye(3)[[1, 2, 0]] * 2, 1, np.log(8), 1),
        (np.array([[49.0, 1], [49, 1]]) * 2**-1060, 0, -np.inf, 0),
        (np.array([[0.0, 1, 2], [0, 3, 4], [0, 5, 7]]), 0, -np.inf, 0),
    ]
    results = solve(quinkit, [a[None] if batch else a for a, *_ in cases], ranks=2)
    for (_, *expected), result in zip(cases, results, strict=True):
        found = [result[name].item() for name in ("sign", "logabsdet", "pivot_ratio")]
        assert found == [
            expected[0],
            pytest.approx(expected[1], abs=1e-12, rel=1e-14),
            pytest.approx(expected[2], rel=1e-9, abs=0),
        ]
    assert results[2]["det"] == -np.inf


@pytest.mark.parametrize("method", ["lu", "cholesky"])
def test_resumes_on_other_grids_from_a_shrinking_checkpoint(quinkit, rng, method):
    a = draw(rng, (203, 203), "c16")
    a = a if method == "lu" else positive(a)
    quinkit.configure(task="determinant", matrix=quinkit.save("a.npy", a), block=16, method=method)
    sizes = []
    for grid in [[2, 2], [3, 1], [1, 1]]:
        quinkit.run("--max-steps", 3, "--set", f"stages.s.grid={grid}", ranks=grid[0] * grid[1], status=75)
        sizes.append(quinkit.checkpoint.stat().st_size)
    quinkit.run(ranks=2)
    check(quinkit.results(), a)
    assert sizes[0] > sizes[1] > sizes[2]


@pytest.mark.parametrize("kernel, count", [("rbf", 96), ("matern32", 101)])
def test_gaussian_process_likelihood(quinkit, rng, kernel, count):
    x, y = rng.normal(size=(count, 2)), rng.normal(size=count)
    r = np.linalg.norm((x[:, None] - x) / [0.5, 2], axis=2)
    k = 3 * (np.exp(-r * r / 2) if kernel == "rbf" else (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r)) + 0.1 * np.eye(count)
    matrix = {"kernel": kernel, "data": quinkit.save("x.npy", x), "length_scale": [0.5, 2], "variance": 3, "noise": 0.1}
    quinkit.configure(task="determinant", matrix=matrix, targets=quinkit.save("y.npy", y), block=16)
    quinkit.run("--max-steps", 2, ranks=3, status=75)
    quinkit.run(ranks=4)
    result, form = quinkit.results(), y @ np.linalg.solve(k, y)
    check(result, k)
    assert result["quadratic_form"] == pytest.approx(form, rel=1e-10)
    assert result["log_likelihood"] == pytest.approx(-(form + np.linalg.slogdet(2 * np.pi * k)[1]) / 2, rel=1e-10)


def test_every_source_of_a_matrix(quinkit, rng):
    a, z = rng.normal(size=(260, 260)), draw(rng, (5, 5), "c8")
    with h5py.File(quinkit.folder / "z.h5", "w") as file:
        file["z"] = z
    listed = "".join(f"{value!r}\n" for value in a.T.ravel().tolist())  # several pieces long
    texts = {
        "array real general\n260 260\n" + listed: a,
        "Coordinate REAL General\r\n% note\r\n\r\n2 2 3\r\n1 1 .5\r\n1 1 1\r\n2 2 +1.0D+03": np.diag([1.5, 1000]),
        "coordinate pattern symmetric\n2 2 2\n1 1\n2 1\n": np.array([[1.0, 1], [1, 0]]),
        "array integer skew-symmetric\n2 2\n3\n": np.array([[0.0, -3], [3, 0]]),
        "array complex hermitian\n2 2\n2 0\n1 1\n3 0\n": np.array([[2, 1 - 1j], [1 + 1j, 3]]),
        "coordinate complex symmetric\n2 2 1\n2 1 1 2\n": np.array([[0, 1 + 2j], [1 + 2j, 0]]),
    }
    sources = [quinkit.save(f"{i}.mtx.gz", gzip.compress((BANNER + text).encode())) for i, text in enumerate(texts)]
    sources += ["z.h5", quinkit.save("a.csv", "a;b\n1,5;2\n3;5\n")]
    expected = [*texts.values(), z, np.array([[1.5, 2], [3, 5]])]
    for ranks in (1, 3):
        for result, matrix in zip(solve(quinkit, sources, ranks), expected, strict=True):
            check(result, matrix)
    quinkit.call("export", "run.h5", "s5/det", "det.csv")
    assert complex((quinkit.folder / "det.csv").read_text()) == pytest.approx(3 - 4j)


def test_a_doubtful_value_is_warned_of(quinkit):
    hilbert = 1 / (np.arange(14)[:, None] + np.arange(14) + 1)
    quinkit.configure(task="determinant", matrix=quinkit.save("a.npy", hilbert))
    assert "doubtful" in quinkit.run().stderr


def test_bad_matrices_are_refused_with_their_size_or_place(quinkit):
    def refuses(name, content, *phrases, **keys):
        quinkit.refuses(name, *phrases, task="determinant", matrix=quinkit.save(name, content), **keys)

    def changed(row, column, value):
        a = np.eye(40)
        a[row, column] = value
        return a

    cholesky = {"method": "cholesky", "block": 8}
    refuses("a.npy", np.ones((3, 4)), "[3, 4]")
    refuses("a.csv", "1,2\n3,4\n5,6\n", "[3, 2]")
    refuses("a.npy", changed(37, 12, np.nan).astype(complex), "row 37, column 12", ranks=2)
    refuses("a.npy", changed(3, 29, 1), "(29, 3)", "symmetric", ranks=4, **cholesky)
    refuses("a.npy", changed(29, 29, -1), "pivot 29", ranks=4, **cholesky)
    refuses("a.npy", np.stack([np.eye(40), changed(29, 29, 0)]), "matrix 1", "pivot 29", ranks=2, **cholesky)
    refuses("a.npy", np.stack([np.eye(40), changed(3, 29, 1)]), "matrix 1", "(29, 3)", **cholesky)
    general = BANNER + "coordinate real general\n"
    refuses("a.mtx", general + "2 2 2\n1 1 1\n", "cut off")
    refuses("a.mtx", general + "2 2 1\n1 1 1\n2 2 1\n", "line 4", "past")
    refuses("a.mtx", (general + "2 2 2\n1 1 1\n2 2 x\n").replace("\n", "\r"), "line 4")
    refuses("a.mtx", general + "2 2 1\n0 1 1\n", "line 3", "from 1 to 2")
    refuses("a.mtx", general + "2 2 1\n1 1 nan\n", "line 3", "'nan'")
    refuses("a.mtx", general + "9000000 9000000 0\n", "9000000 x 9000000", "memory", ranks=2)


def test_a_checkpoint_that_lists_no_pivots_resumes(quinkit, rng):
    a = draw(rng, (20, 20), "f8")
    quinkit.configure(task="determinant", matrix=quinkit.save("a.npy", a), block=4)
    quinkit.run("--max-steps", 2, status=75)
    with h5py.File(quinkit.checkpoint, "r+") as file:
        del file["s/state/pivots"]  # as the first release wrote it
    quinkit.run(ranks=2)
    check(quinkit.results(), a)
    assert list(np.isnan(quinkit.results()["pivots"])) == [True] * 8 + [False] * 12


@pytest.mark.parametrize("copies", [(), (4,)])
def test_a_matrix_of_the_widest_range_carries_on_after_stops(quinkit, copies):
    diagonal = np.array([1e300, 1e300, 3e-320, 2])
    matrix = quinkit.save("a.npy", np.broadcast_to(np.diag(diagonal), (*copies, 4, 4)))
    quinkit.cluster(task="determinant", matrix=matrix, block=1)
    quinkit.finish_by_stops()
    np.testing.assert_allclose(quinkit.results()["logabsdet"], np.log(diagonal).sum(), rtol=1e-14)
