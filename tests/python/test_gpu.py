"""A build against CUDA, with PyTorch's and CuPy's arrays."""

import numpy as np
import pytest
import quinkit
from driving import has_gpu

pytestmark = pytest.mark.skipif(not has_gpu(), reason="it needs a GPU")
same = np.testing.assert_array_equal


@pytest.fixture(params=["torch", "cupy"])
def upload(request):
    library = pytest.importorskip(request.param)
    return lambda values: library.asarray(values, **({"device": "cuda"} if request.param == "torch" else {}))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_arrays_on_the_gpu_give_the_bits_of_those_on_the_host(upload, rng, dtype):
    x, rewards = rng.normal(size=(3000, 36)).astype(dtype), rng.random((3000, 3))
    there = upload(x)
    for metric in ("euclidean", "cosine"):
        expected = quinkit.KMeans(20, metric=metric).fit(x, sample_weight=abs(x[:, 0]))
        model = quinkit.KMeans(20, metric=metric).fit(there, sample_weight=abs(there[:, 0]))
        same(model.cluster_centers_, expected.cluster_centers_)
        same(model.predict(there[1:]), expected.labels_[1:])
        same(model.transform(there[:9]), expected.transform(x[:9]))
        for rows, size in ((3000, 5), (20, 18)):
            graph = quinkit.KNeighborsTransformer(size, metric=metric)
            same(graph.fit_transform(x[:rows]).toarray(), graph.fit_transform(there[:rows]).toarray())
    same(quinkit.KMeans(5).fit(there[:, ::2]).labels_, quinkit.KMeans(5).fit(x[:, ::2]).labels_)
    forest = quinkit.ForestSelector(9).fit(there, upload(rewards))
    same(forest.predict(there), quinkit.ForestSelector(9).fit(x, rewards).predict(x))
    linear = quinkit.LinUCB(3).fit(there, upload(np.arange(3000) % 3), upload(rewards[:, 0]))
    same(linear.predict(there), quinkit.LinUCB(3).fit(x, np.arange(3000) % 3, rewards[:, 0]).predict(x))
    same(quinkit.slogdet(there.reshape(-1, 6, 6)), quinkit.slogdet(x.reshape(-1, 6, 6)))
    np.testing.assert_allclose(quinkit.slogdet(there[:36]), np.linalg.slogdet(x[:36]), rtol=1e-4)
    assert bool((there == upload(x)).all())
    with pytest.raises(TypeError, match="float32 or float64"):
        quinkit.KMeans(2).fit(upload(x.astype("f2")))


def test_rows_that_fill_most_of_the_card_are_clustered_in_place():
    """A copy would not fit. The last kernel that writes them is still running, on another stream."""
    torch = pytest.importorskip("torch")
    rows = int(0.55 * torch.cuda.mem_get_info()[0]) // 4096
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros((rows, 512), dtype=torch.float64, device="cuda")
        x[rows // 2 :] += 1
        model = quinkit.KMeans(2, init=[[0.1] * 512, [0.9] * 512]).fit(x.requires_grad_())
    del x
    torch.cuda.empty_cache()
    assert model.inertia_ == 0 and model.labels_.sum() == rows - rows // 2


def test_call_restores_the_current_cuda_context(script):
    """The current context determines the current device, so one GPU with two contexts suffices."""
    script("""
        import ctypes
        import quinkit

        def get_context():
            context = ctypes.c_void_p()
            assert driver.cuCtxGetCurrent(ctypes.byref(context)) == 0
            return context.value

        def compute_objective(x):
            assert get_context() == own_context.value
            return x[0] ** 2

        driver = ctypes.CDLL("libcuda.so.1")
        assert driver.cuInit(0) == 0
        assert quinkit.KMeans(1).fit([[1], [3]]).inertia_ == 2
        assert get_context() is None
        own_context = ctypes.c_void_p()
        assert driver.cuCtxCreate_v2(ctypes.byref(own_context), 0, 0) == 0
        assert quinkit.KMeans(1).fit([[1], [3]]).inertia_ == 2
        assert quinkit.minimize(compute_objective, [(-1, 1)]).fun < 1e-6
        assert get_context() == own_context.value
    """)


@pytest.mark.parametrize("shared_kilobytes", [99, 163])
def test_kernels_for_less_shared_memory_give_identical_results(rng, monkeypatch, shared_kilobytes):
    """These are the limits of compute capabilities 8.6 and 8.0."""
    x = rng.normal(size=(30_000, 100)).astype("f4")

    def compute_results():
        graphs = [quinkit.KNeighborsTransformer(10, recall=recall).fit_transform(x) for recall in (0.5, 1)]
        return [quinkit.KMeans(300, max_iter=3).fit(x).labels_, *(graph.indices for graph in graphs)]

    expected = compute_results()
    monkeypatch.setenv("QUINKIT_GPU_SHARED_BYTES", str(shared_kilobytes * 1024))
    for actual, reference in zip(compute_results(), expected, strict=True):
        same(actual, reference)
