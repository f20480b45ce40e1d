"""What a user of a peer runs: each function reads files in a folder, saves a result there and returns its sum.

python -m benchmarks.user_scripts FOLDER FUNCTION [INTEGER...]
"""

import os
import sys
from typing import Any

import numpy as np

from . import formulas


def on_gpu(name: str) -> Any:
    import torch

    return torch.from_numpy(np.load(name)).cuda()


def saved(result: Any) -> float:
    np.save("result.npy", result)
    return float(np.sum(result, dtype=float))


def kmeans_scikit_learn(k: int, iterations: int) -> float:
    from sklearn.cluster import KMeans

    x = np.load("x.npy")
    model = KMeans(k, init=x[:k], n_init=1, max_iter=iterations, tol=0).fit(x)
    np.savez("result.npz", centroids=model.cluster_centers_, labels=model.labels_)
    return float(model.inertia_)


def kmeans_pytorch(k: int, iterations: int) -> float:
    x = on_gpu("x.npy")
    centroids, labels = formulas.pytorch_lloyd(x, k, iterations, "float32")
    np.savez("result.npz", centroids=centroids.cpu(), labels=labels.cpu())
    return float((x - centroids[labels]).square().sum())


def sparse_kmeans_pytorch(iterations: int) -> float:
    from scipy.sparse import load_npz

    rows = formulas.sparse_on_gpu(load_npz("tfidf.npz"))
    centroids, labels, inertia = formulas.pytorch_sparse_lloyd(rows, on_gpu("start.npy"), iterations)
    np.savez("result.npz", centroids=centroids.cpu(), labels=labels.cpu())
    return inertia


def determinant_numpy() -> float:
    return saved(np.linalg.slogdet(np.load("a.npy")).logabsdet)


def determinant_pytorch() -> float:
    return saved(on_gpu("a.npy").slogdet().logabsdet.cpu().numpy())


def determinant_scipy() -> float:
    """With the ordering and the pivoting that suit a symmetric matrix."""
    from scipy.sparse import linalg, load_npz

    factors = linalg.splu(load_npz("a.npz").T, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    return saved(np.log(abs(factors.U.diagonal())).sum())


def process_scikit_learn() -> float:
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    model = GaussianProcessRegressor(kernels.RBF(), alpha=0.1, optimizer=None).fit(np.load("x.npy"), np.load("y.npy"))
    mean, std = model.predict(np.load("q.npy"), return_std=True)
    np.save("mean.npy", mean)
    return saved(std)


def process_pytorch() -> float:
    return saved(formulas.pytorch_log_likelihood(on_gpu("x.npy"), on_gpu("y.npy")))


def bandit_numpy() -> float:
    return saved(formulas.numpy_best_scores(np.load("x.npy"), np.load("weights.npy"), np.load("inverses.npy")))


def bandit_pytorch() -> float:
    best = formulas.pytorch_best_scores(on_gpu("x.npy"), on_gpu("weights.npy"), on_gpu("inverses.npy"))
    return saved(best.cpu().numpy())


def evolve_pygmo(members: int, genes: int, generations: int) -> float:
    algorithm, population = formulas.pygmo_evolution((members, genes), generations)
    return saved(algorithm.evolve(population).champion_f)


def evolve_jax(members: int, genes: int, generations: int) -> float:
    step, state = formulas.jax_evolution((members, genes))
    for _ in range(generations):
        state = step(state)
    return saved(np.asarray(state[1].min()))


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    print(globals()[sys.argv[2]](*map(int, sys.argv[3:])))
