"""A build against MPI, under mpirun with mpi4py."""

import pytest
import quinkit
from quinkit._extension import core

with_mpi = pytest.mark.skipif(core.mpi_library() is None, reason="it is built without MPI")


@with_mpi
@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_ranks_with_uneven_shares_give_the_bits_of_one_process(script, ranks):
    script(
        """
        import numpy as np, quinkit
        from mpi4py import MPI
        from scipy import optimize, sparse
        comm = MPI.COMM_WORLD.Split(MPI.COMM_WORLD.rank // 3)

        def mine(rows):
            "The second rank has none."
            count = rows.shape[0]
            cuts = [[0, count], [0, count, count], [0, count // 5, count // 5, count]][comm.size - 1]
            return rows[cuts[comm.rank] : cuts[comm.rank + 1]]

        same = np.testing.assert_array_equal
        rng = np.random.default_rng(0)
        x, rewards, actions = rng.normal(size=(800, 4)), rng.random((800, 3)), rng.integers(3, size=800)
        for rows in x, sparse.csr_matrix(x):
            for init in "auto", x[:5]:
                alone = quinkit.KMeans(5, init=init).fit(rows)
                shared = quinkit.KMeans(5, init=init).fit(mine(rows), comm=comm)
                same(shared.cluster_centers_, alone.cluster_centers_)
                same(shared.labels_, mine(alone.labels_))
            for metric in "euclidean", "cosine":
                alone, shared = (quinkit.KNeighborsTransformer(30, metric=metric) for _ in range(2))
                graph = alone.fit_transform(rows[:60]).toarray()
                same(shared.fit_transform(mine(rows[:60]), comm=comm).toarray(), mine(graph))
                same(shared.transform(mine(rows), comm=comm).toarray(), mine(alone.transform(rows).toarray()))
        shared = quinkit.LinUCB(3).partial_fit(mine(x), mine(actions), mine(rewards[:, 0]), comm=comm)
        same(shared.coef_, quinkit.LinUCB(3).fit(x, actions, rewards[:, 0]).coef_)
        shared = quinkit.ForestSelector(9).fit(mine(x), mine(rewards), comm=comm)
        same(shared.predict(x), quinkit.ForestSelector(9).fit(x, rewards).predict(x))
        stack, matrix = x.reshape(-1, 4, 4), rng.normal(size=(200, 200))
        same(quinkit.slogdet(mine(stack), comm=comm).logabsdet, mine(quinkit.slogdet(stack).logabsdet))
        np.testing.assert_allclose(quinkit.slogdet(mine(matrix), comm=comm), np.linalg.slogdet(matrix))
        texts = np.array([f"the text with the number {row % 70}" for row in range(200)])
        same(quinkit.find_duplicates(mine(texts), comm=comm).groups, mine(np.arange(200) % 70))
        for vectorized in False, True:
            problem = dict(fun=optimize.rosen, bounds=[(-2, 2)] * 2, evaluations=600, vectorized=vectorized)
            same(quinkit.minimize(**problem, comm=comm).x, quinkit.minimize(**problem).x)
        """,
        ranks,
    )


@with_mpi
def test_a_fault_on_one_rank_raises_on_all(script):
    script(
        """
        import numpy as np, pytest, quinkit
        from mpi4py import MPI
        comm, x = MPI.COMM_WORLD, np.arange(40.0).reshape(20, 2)
        for wrong in x[:, :1], x.astype("f4"), x[0], x * np.nan, [["a", "b"]]:
            with pytest.raises(ValueError):
                quinkit.KMeans(2).fit(wrong if comm.rank else x, comm=comm)
        with pytest.raises(ValueError, match="the same on all ranks"):
            quinkit.KMeans(2, random_state=comm.rank).fit(x, comm=comm)
        with pytest.raises(ValueError, match="the comm that fit was given"):
            quinkit.KNeighborsTransformer().fit(x, comm=comm).transform(x)
        with pytest.raises(RuntimeError if comm.rank else ZeroDivisionError, match="by zero"):
            quinkit.minimize(lambda x: 1 / comm.rank, [(0, 1)], comm=comm)
        assert quinkit.KMeans(1).fit(x, comm=comm).cluster_centers_.tolist() == [[19, 20]]
        """,
        2,
    )


@pytest.mark.skipif(core.mpi_library() is not None, reason="it is built with MPI")
def test_a_build_without_mpi_says_how_to_get_one():
    with pytest.raises(ValueError, match="QUINKIT_MPI=ON"):
        quinkit.slogdet([[1]], comm=object())
