"""Determinants of sparse matrices, against NumPy's of the same matrices made dense."""

import os
import signal
import time

import h5py
import numpy as np
import pytest
import scipy.io
from driving import build_info, ranks_of
from scipy import sparse

pytestmark = pytest.mark.skipif("MUMPS           none" in build_info(), reason="this build has no MUMPS")


def save(quinkit, name, matrix):
    (scipy.io.mmwrite if name.endswith(".mtx") else sparse.save_npz)(str(quinkit.folder / name), matrix)
    return name


def solve(quinkit, matrices, ranks=1, **keys):
    names = [save(quinkit, f"a{i}.npz", sparse.csr_matrix(matrix)) for i, matrix in enumerate(matrices)]
    quinkit.configure({f"s{i}": {"task": "determinant", "matrix": name, **keys} for i, name in enumerate(names)})
    quinkit.run("--fresh", ranks=ranks)
    return [quinkit.results(f"s{i}") for i in range(len(names))]


def check(result, matrix):
    sign, log = np.linalg.slogdet(sparse.csr_matrix(matrix).toarray())
    assert (result["sign"], result["logabsdet"]) == (pytest.approx(sign, abs=1e-7), pytest.approx(log, abs=1e-7))


def grid(side, axes):
    line = matrix = sparse.diags([-1.0, 2, -1], [-1, 0, 1], (side, side))
    for _ in range(axes - 1):
        matrix = sparse.kronsum(matrix, line)
    return matrix.tocsr()


def scattered(rng, order, dtype, share=0.01):
    values = rng.normal(size=(order, order)) + 1j * rng.normal(size=(order, order))
    return (values if dtype is complex else values.real) * (rng.random((order, order)) < share)


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_every_kind_of_matrix(quinkit, rng, ranks):
    matrices = []
    for dtype in (float, complex):
        general = scattered(rng, 300, dtype) + np.diag(rng.normal(size=300))
        constraints = general[:100] + np.eye(300)[:100]
        saddle = np.block([[general + general.T, constraints.T], [constraints, np.zeros((100, 100))]])
        full = scattered(rng, 900, dtype, 0.03)  # its last front is large enough to be shared
        full += full.T + 1e-3 * np.eye(900)
        matrices += [general, general[rng.permutation(300)], general + general.T, general + general.conj().T]
        matrices += [saddle, full, full + np.triu(full), general[:1, :1]]
    arrow = np.diag(rng.normal(size=500))
    arrow[0] = arrow[:, 0] = 1
    matrices.append(arrow)
    for matrix, result in zip(matrices, solve(quinkit, matrices, ranks), strict=True):
        check(result, matrix)
        assert "pivots" not in result


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_scales_of_rows_and_columns_do_not_matter(quinkit, rng, ranks):
    a = scattered(rng, 300, float) + np.diag(rng.normal(size=300))
    wild, same = 2.0 ** rng.integers(-300, 300, 300), np.ones(300)
    cases = [(a, wild, same), (a, same, wild), (a, wild, wild[::-1]), (a + a.T, wild, wild)]
    cases += [(a, same * 2.0**1010, same), (a, same * 2.0**-1000, same)]
    results = solve(quinkit, [rows[:, None] * matrix * columns for matrix, rows, columns in cases], ranks)
    for (matrix, rows, columns), result in zip(cases, results, strict=True):
        check({**result, "logabsdet": result["logabsdet"] - np.log(rows).sum() - np.log(columns).sum()}, matrix)


@pytest.mark.parametrize("ranks", [1, 3])
def test_cholesky_takes_only_positive_definite_matrices(quinkit, rng, ranks):
    factors = [scattered(rng, 200, dtype) for dtype in (float, complex)]
    matrices = [a @ a.conj().T + 0.37 * np.eye(200) for a in factors]
    for matrix, result in zip(matrices, solve(quinkit, matrices, ranks, method="cholesky"), strict=True):
        check(result, matrix)
        assert result["det"] == pytest.approx(np.linalg.det(matrix))
    for matrix, phrase in [(each - np.eye(200), "positive definite") for each in matrices] + [
        (matrices[0] + np.eye(200, k=3), "(3, 0)"),
        (np.diag([1.0, 0, 2]), "positive definite"),
    ]:
        name = save(quinkit, "a.npz", sparse.csr_matrix(matrix))
        quinkit.refuses("a.npz", phrase, ranks=ranks, task="determinant", matrix=name, method="cholesky")


@pytest.mark.parametrize("ranks", [1, 4])
def test_singular_matrices_give_zero_and_nearly_singular_ones_do_not(quinkit, rng, ranks):
    laplacian = grid(30, 2) - sparse.diags(np.ravel(grid(30, 2).sum(1)))
    repeated = scattered(rng, 100, float, 0.1) + np.eye(100)
    repeated[7] = repeated[50]
    crowded = np.eye(5)
    crowded[:3] = [1, 1, 0, 0, 0]
    crowded[3] = 1
    singular = [
        laplacian,
        repeated,
        repeated[::-1],
        crowded,
        np.diag([1.0, 0, 2]),
        [[49.0, 1], [49, 1]],
        np.zeros((4, 4)),
    ]
    for result in solve(quinkit, singular, ranks):
        assert (result["sign"], result["logabsdet"], result["det"]) == (0, -np.inf, 0)
    regular = [np.array([[1, 1], [1, 1 + 2**-20]]), np.array([[1, 1, 0], [0, 1e-30, 1], [0, 0, 1]]), np.zeros((0, 0))]
    for matrix, result in zip(regular, solve(quinkit, regular, ranks), strict=True):
        check(result, matrix)


@pytest.mark.parametrize("storage", ["sparse", "dense"])
def test_every_file_of_a_matrix(quinkit, rng, storage):
    for dtype in (float, complex):
        a = scattered(rng, 60, dtype, 0.1) + np.eye(60)
        rows, columns = np.nonzero(a)
        halves = sparse.coo_matrix((np.tile(a[rows, columns] / 2, 2), (np.tile(rows, 2), np.tile(columns, 2))))
        files = {"coo.npz": halves, "csc.npz": sparse.csc_matrix(a), "a.mtx": halves, "array.mtx": a}
        names = [save(quinkit, name, matrix) for name, matrix in files.items()] + [quinkit.save("a.npy", a)]
        stages = {f"s{i}": {"task": "determinant", "matrix": name, "storage": storage} for i, name in enumerate(names)}
        quinkit.configure(stages)
        quinkit.run("--fresh", ranks=3)
        for stage in stages:
            check(quinkit.results(stage), a)
            assert ("pivots" in quinkit.results(stage)) == (storage == "dense")


def test_auto_is_sparse_for_a_large_matrix_with_few_entries(quinkit):
    for order in 500, 2000, 700_000:
        result = quinkit.cluster(task="determinant", matrix=save(quinkit, "a.mtx", sparse.identity(order) * 2))
        assert result["logabsdet"] == pytest.approx(order * np.log(2))
        assert ("pivots" in result) == (order == 500)
    huge = quinkit.save("a.mtx", "%%MatrixMarket matrix coordinate real general\n900000000 900000000 1\n1 1 1\n")
    quinkit.cap_memory(500)
    quinkit.refuses("memory", "900000000 x 900000000", task="determinant", matrix=huge)
    assert quinkit.cluster(task="determinant", matrix=huge, storage="sparse")["sign"] == 0


def test_a_mesh_against_its_eigenvalues(quinkit):
    line = 2 - 2 * np.cos(np.arange(1, 41) * np.pi / 41)
    (result,) = solve(quinkit, [grid(40, 3)], ranks=2)
    assert result["logabsdet"] == pytest.approx(np.log(line[:, None, None] + line[:, None] + line).sum(), rel=1e-11)


def test_bad_input_is_refused(quinkit):
    def refuses(*phrases, **keys):
        quinkit.refuses(*phrases, ranks=2, task="determinant", **keys)

    refuses("row 2, column 2", matrix=save(quinkit, "a.npz", sparse.diags([1, 2, np.nan]).tocsr()))
    refuses("[2, 3]", matrix=save(quinkit, "a.npz", sparse.csr_matrix(np.ones((2, 3)))))
    refuses("batch", matrix=quinkit.save("a.npy", np.ones((2, 3, 3))), storage="sparse")
    refuses("needs about", "1 MB", matrix=save(quinkit, "a.npz", grid(20, 3)), beside={"memory": "1MB"})


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_stop_does_not_wait_for_the_factorisation(quinkit, ranks):
    stages = {"small": save(quinkit, "a.npz", grid(5, 2)), "large": save(quinkit, "b.npz", grid(45, 3))}
    quinkit.configure({name: {"task": "determinant", "matrix": matrix} for name, matrix in stages.items()})
    job = quinkit.start("run", "run.yaml", ranks=ranks)

    def has_begun():
        if not quinkit.checkpoint.exists():
            return False
        with h5py.File(quinkit.checkpoint, locking=False) as file:
            return "large" in file

    while job.poll() is None and not has_begun():
        time.sleep(0.02)
    for rank in ranks_of(job):
        os.kill(rank, signal.SIGUSR1)
    errors = job.communicate(timeout=120)[1]
    assert job.returncode == 75 and "the next run repeats it" in errors and "Stopped by SIGUSR1" in errors
    if ranks == 1:
        assert "small: is finished" in quinkit.run().stderr
        assert quinkit.results("large")["sign"] == 1
