"""The peers' algorithms that are written with arrays. `library` is NumPy, PyTorch or JAX's NumPy."""

import math
from typing import Any

BOUND, F, CR = 5.12, 0.8, 0.9


def pytorch_lloyd(rows: Any, k: int, iterations: int, precision: str) -> tuple[Any, Any]:
    """A matrix product and an argmin in blocks of rows, and index_add_ for the sums."""
    import torch

    low, centroids = rows.to(getattr(torch, precision)), rows[:k]

    def label() -> Any:
        half_norms, transposed = (centroids.square().sum(1) / 2).to(low.dtype), centroids.to(low.dtype).T
        blocks = low.split(2**28 // k)
        return torch.cat([torch.addmm(half_norms, block, transposed, alpha=-1).argmin(1) for block in blocks])

    for _ in range(iterations):
        labels = label()
        sizes = torch.bincount(labels, minlength=k)[:, None]
        centroids = torch.where(sizes > 0, torch.zeros_like(centroids).index_add_(0, labels, rows) / sizes, centroids)
    return centroids, label()


def pytorch_log_likelihood(x: Any, y: Any) -> float:
    """Of a Gaussian process with an RBF kernel and a noise of 0.1."""
    import torch

    squares = x.square().sum(1) / 2
    k = torch.addmm(-squares, x, x.T).sub_(squares[:, None]).exp_()
    k.diagonal().add_(0.1)
    lower = torch.linalg.cholesky(k.T)  # by columns, which spares a copy
    form = torch.linalg.solve_triangular(lower, y[:, None], upper=False).square().sum()
    return float(-form / 2 - lower.diagonal().log().sum()) - len(x) / 2 * math.log(2 * math.pi)


def linucb_scores(library: Any, rows: Any, weights: Any, inverses: Any) -> Any:
    """All quadratic forms are one matrix product with the rows' outer products."""
    outer = (rows[:, :, None] * rows[:, None, :]).reshape(len(rows), -1)
    scores = library.sqrt(outer @ inverses.reshape(len(inverses), -1).T)
    scores += rows @ weights.T
    return scores


def numpy_best_scores(x: Any, weights: Any, inverses: Any) -> Any:
    import numpy as np

    blocks = (linucb_scores(np, x[first : first + 4096], weights, inverses) for first in range(0, len(x), 4096))
    return np.concatenate([np.take_along_axis(scores, scores.argmax(1)[:, None], 1) for scores in blocks])


def pytorch_best_scores(x: Any, weights: Any, inverses: Any, is_compiled: bool = False) -> Any:
    import torch

    def choose(rows: Any, weights: Any, inverses: Any) -> Any:
        return linucb_scores(torch, rows, weights, inverses).max(1)

    run = torch.compile(choose, dynamic=False) if is_compiled else choose
    block = 2**28 // x.shape[1] ** 2 if x.is_cuda else max(2**20 // x.shape[1] ** 2, 1024)
    return torch.cat([run(rows, weights, inverses)[0] for rows in x.split(block)])


def rastrigin(library: Any, x: Any) -> Any:
    return (x * x + 10 - 10 * library.cos(2 * library.pi * x)).sum(1)


def generation(library: Any, x: Any, values: Any, parents: Any, crosses: Any) -> tuple[Any, Any]:
    """Of rand/1/bin. The parents need not differ, which is less work."""
    mutants = library.clip(x[parents[0]] + F * (x[parents[1]] - x[parents[2]]), -BOUND, BOUND)
    trials = library.where(crosses, mutants, x)
    tried = rastrigin(library, trials)
    return library.where((tried <= values)[:, None], trials, x), library.minimum(tried, values)


def jax_evolution(shape: tuple[int, int]) -> tuple[Any, Any]:
    """The compiled step, and the first state: the members, their values and a random key."""
    import jax

    jax.config.update("jax_enable_x64", True)

    def step(state: Any) -> Any:
        keys = jax.random.split(state[2], 4)
        forced = jax.numpy.arange(shape[1]) == jax.random.randint(keys[0], (shape[0], 1), 0, shape[1], "int32")
        crosses = (jax.random.uniform(keys[1], shape, "float32") < CR) | forced
        parents = jax.random.randint(keys[2], (3, shape[0]), 0, shape[0], "int32")
        return (*generation(jax.numpy, state[0], state[1], parents, crosses), keys[3])

    x = jax.random.uniform(jax.random.key(0), shape, "float64", -BOUND, BOUND)
    return jax.jit(step), (x, rastrigin(jax.numpy, x), jax.random.key(1))


def pygmo_evolution(shape: tuple[int, int], generations: int) -> tuple[Any, Any]:
    """The algorithm and the first population."""
    import pygmo

    algorithm = pygmo.algorithm(pygmo.de(generations, F, CR, variant=7, ftol=0, xtol=0, seed=0))
    return algorithm, pygmo.population(pygmo.rastrigin(shape[1]), shape[0], seed=0)


def sparse_on_gpu(x: Any) -> Any:
    import torch

    return torch.sparse_csr_tensor(*(torch.from_numpy(part).cuda() for part in (x.indptr, x.indices, x.data)), x.shape)


def pytorch_sparse_lloyd(rows: Any, start: Any, iterations: int) -> tuple[Any, Any, float]:
    """A sparse product and an argmin, and index_add_ for the sums. Gives the centroids, the labels and the inertia."""
    import torch

    features, values, sizes = rows.col_indices(), rows.values(), rows.crow_indices().diff()
    centroids = start.T.contiguous()
    for iteration in range(iterations + 1):
        scores, labels = torch.addmm(centroids.square().sum(0), rows, centroids, alpha=-2).min(1)
        if iteration < iterations:
            places = features * len(start) + labels.repeat_interleave(sizes, output_size=len(values))
            sums = torch.zeros_like(centroids).view(-1).index_add_(0, places, values).view_as(centroids)
            members = torch.bincount(labels, minlength=len(start))
            centroids = torch.where(members > 0, sums / members, centroids)
    return centroids.T, labels, float(scores.sum(dtype=torch.float64) + values.square().sum(dtype=torch.float64))
