"""The package as a guest in Python's process: threads, signals, forks, memory and other packages."""

import importlib.util
import os
import pickle
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import joblib
import pytest
import quinkit
from driving import has_gpu
from quinkit import _extension

wheel_only = pytest.mark.skipif(
    not (Path(quinkit.__file__).parents[1] / "quinkit.libs").exists(), reason="it is not the wheel"
)
LONG_CALLS = {
    "kmeans": "quinkit.KMeans(4000, n_init=1000).fit(x)",
    "graph": "quinkit.KNeighborsTransformer(recall=1).fit_transform(rng.random((2_000_000, 32), 'f4'))",
    "forest": "quinkit.ForestSelector(10_000).fit(x, x[:, :9])",
    "minimize": "quinkit.minimize(lambda x: time.sleep(1000), [(0, 1)])",
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_ends_a_call_that_would_take_hours(script, name):
    """The thread that sends the signal runs only if the call has released the GIL."""
    printed = script(f"""
        import os, signal, threading, time
        import numpy as np, quinkit
        signal.signal(signal.SIGINT, signal.default_int_handler)
        rng = np.random.default_rng(0)
        x = rng.random((100_000, 32), "f4")
        threading.Timer(1.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {LONG_CALLS[name]}
        except KeyboardInterrupt:
            print(quinkit.KMeans(1).fit([[1], [3]]).inertia_)
    """)
    assert printed == "2.0\n"


def test_threadpoolctl_limits_the_threads_and_the_bits_stay(script):
    if len(os.sched_getaffinity(0)) < 2 or has_gpu():
        pytest.skip("it needs two cores, and kernels that run on them")
    script("""
        import numpy as np, quinkit, threadpoolctl
        from pathlib import Path

        def ticks():
            stats = {task.name: (task / "stat").read_text().split() for task in Path("/proc/self/task").iterdir()}
            return {name: int(fields[13]) for name, fields in stats.items()}

        def fit():
            before = ticks()
            inertia = quinkit.KMeans(500, max_iter=20).fit(x).inertia_
            spent = [now - before.get(name, 0) for name, now in ticks().items()]
            return inertia, sum(each > max(spent) / 4 for each in spent)

        x = np.random.default_rng(0).random((60_000, 32), "f4")
        pools = threadpoolctl.threadpool_info()
        inertia, busy = fit()
        assert busy > 1
        with threadpoolctl.threadpool_limits(1):
            assert fit() == (inertia, 1)
        assert fit()[1] > 1 and threadpoolctl.threadpool_info() == pools
    """)


@pytest.mark.skipif(has_gpu(), reason="CUDA does not survive a fork")
def test_forked_child_obeys_thread_limit_while_parent_computes(script):
    """A child starts with one thread, so any loop that ignores the limit adds one."""
    script(
        """
        import os, signal, threading
        import numpy as np, quinkit, threadpoolctl

        def run_solvers():
            quinkit.KMeans(20, max_iter=3).fit(x)
            quinkit.KNeighborsTransformer(5).fit_transform(x[:2000])

        def compute_until_stopped():
            while not stopped.is_set():
                run_solvers()

        x = np.random.default_rng(0).random((20_000, 16), "f4")
        run_solvers()
        stopped = threading.Event()
        worker = threading.Thread(target=compute_until_stopped)
        with threadpoolctl.threadpool_limits(1):
            worker.start()
            statuses = []
            for _ in range(10):
                if (child := os.fork()) == 0:
                    signal.alarm(15)
                    run_solvers()
                    os._exit(len(os.listdir("/proc/self/task")))
                statuses.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        stopped.set()
        worker.join()
        assert statuses == [1] * 10, statuses
    """,
        OMP_NUM_THREADS="2",
        OPENBLAS_NUM_THREADS="1",
    )


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_joblib(rng, backend):
    if backend == "multiprocessing" and has_gpu():
        pytest.skip("CUDA does not survive a fork")
    x = rng.normal(size=(20_000, 8))
    models = [quinkit.KMeans(k, max_iter=5) for k in range(2, 10)]
    expected = [pickle.loads(pickle.dumps(model)).fit(x).inertia_ for model in models]
    fitted = joblib.Parallel(3, backend=backend, timeout=100)(joblib.delayed(model.fit)(x) for model in models)
    assert [model.inertia_ for model in fitted] == expected


@pytest.mark.parametrize("other", ["pyarrow.parquet", "sklearn.cluster", "torch"])
def test_either_order_of_import(script, other):
    if not importlib.util.find_spec(other.split(".")[0]):
        pytest.skip(f"{other} is not installed")
    work = {
        "pyarrow.parquet": "pyarrow.parquet.write_table(pyarrow.table({'a': x[0]}), 'a.parquet')",
        "sklearn.cluster": "sklearn.cluster.KMeans(3).fit(x)",
        "torch": "torch.linalg.slogdet(torch.tensor(x) @ torch.tensor(x))",
    }[other]
    for names in (f"quinkit, {other}", f"{other}, quinkit"):
        printed = script(f"""
            import {names}, numpy as np
            x = np.random.default_rng(0).normal(size=(600, 600))
            for _ in range(2):
                assert np.allclose(quinkit.slogdet(x), np.linalg.slogdet(x))
                assert quinkit.KMeans(3).fit(x).n_iter_ > 1
                {work}
        """)
        assert printed == ""


def test_arrays_are_not_copied(rng):
    x = rng.random((20_000, 100))
    quinkit.KMeans(2).fit(x[:9])
    tracemalloc.start()
    quinkit.KMeans(2, max_iter=2).fit(x).predict(x)
    quinkit.LinUCB(2).predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 20


def test_no_kernel_reads_beyond_an_array_or_writes_to_it(script):
    """The array ends at a page that may not be read, as a memory-mapped file may."""
    script("""
        import ctypes, mmap, warnings
        import numpy as np, quinkit
        from scipy import sparse
        warnings.simplefilter("ignore")
        protect = ctypes.CDLL(None).mprotect

        def fenced(values):
            size = -(-values.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
            memory = mmap.mmap(-1, size + mmap.PAGESIZE)
            array = np.frombuffer(memory, values.dtype, values.size, size - values.nbytes).reshape(values.shape)
            array[...] = values
            end = array.ctypes.data + values.nbytes
            assert protect(ctypes.c_void_p(end), mmap.PAGESIZE, 0) == 0
            assert protect(ctypes.c_void_p(end - size), size, mmap.PROT_READ) == 0
            return array

        rng = np.random.default_rng(0)
        for dtype in "f4", "f8":
            for columns in 1, 3, 7, 9, 17, 37:
                x = fenced(rng.normal(size=(1001, columns)).astype(dtype))
                rows = sparse.csr_matrix(x)
                rows.data, rows.indices = fenced(rows.data), fenced(rows.indices)
                for data in x, rows:
                    for metric in "euclidean", "cosine":
                        for k in 3, 70:
                            quinkit.KMeans(k, metric=metric).fit(data, sample_weight=fenced(abs(x[:, 0]))).predict(data)
                        quinkit.KNeighborsTransformer(metric=metric).fit(data).transform(data)
                rewards = fenced(rng.random((1001, 3)))
                quinkit.LinUCB(3).fit(x, np.arange(1001) % 3, fenced(rewards[:, 0])).predict(x)
                quinkit.ForestSelector(3).fit(x, rewards).predict(x)
                quinkit.slogdet(x[-columns:])
                quinkit.slogdet(fenced(x[: columns * 3].reshape(3, columns, -1) / 9 * np.finfo(dtype).max))
                quinkit.slogdet(x[-columns * 19 :].reshape(19, columns, columns))
        for dtype in "f4", "f8", "c8", "c16":
            for order in 2, 5, 199:
                quinkit.slogdet(fenced(rng.normal(size=(3, order, order)).astype(dtype)))
    """)


def test_progress_is_shown_only_on_request(rng, capfd):
    x = rng.normal(size=(500, 3))
    quinkit.KMeans(5).fit(x)
    assert tuple(capfd.readouterr()) == ("", "")
    model = quinkit.KMeans(5, verbose=True).fit(x)
    assert f"kmeans: step {model.n_iter_} of at most" in capfd.readouterr().err


def test_the_module_is_chosen_by_the_processor():
    both, choose = ["_avx2", "_avx512"], _extension.choose_module
    assert [choose(both, 4), choose(both, 3), choose(["_native"], 0)] == ["_avx512", "_avx2", "_native"]
    with pytest.raises(ImportError, match="needs a processor with AVX-512"):
        choose(["_avx512"], 3)


@wheel_only
@pytest.mark.skipif(not shutil.which("qemu-x86_64"), reason="qemu-user is not installed")
@pytest.mark.parametrize(
    ("processor", "printed"), [("IvyBridge", "needs a processor with AVX2"), ("Haswell", "quinkit._avx2")]
)
def test_the_wheel_on_an_older_processor(processor, printed):
    code = "import quinkit; print(quinkit._core.__name__)"
    command = ["qemu-x86_64", "-cpu", processor, sys.executable, "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert printed in done.stdout + done.stderr


@wheel_only
def test_the_wheel_takes_only_the_c_and_cpp_runtimes_from_the_system(script):
    printed = script("""
        import pathlib, sklearn.cluster, h5py, scipy.optimize
        loaded = lambda: {word for word in pathlib.Path("/proc/self/maps").read_text().split() if ".so" in word}
        before = loaded()
        import quinkit
        quinkit.slogdet([[1]])
        print(*loaded() - before)
    """)
    foreign = [path for path in printed.split() if not path.startswith((sys.prefix, sys.base_prefix + "/lib/python"))]
    assert {Path(path).name.split(".")[0] for path in foreign} <= {"libmvec", "libstdc++", "libgcc_s"}
    assert "libopenblas" in printed and "libmpi" not in printed
