"""A file system without flock, as Lustre is by default."""

import csv
import subprocess
import time

import pytest

NO_FLOCK = "#include <errno.h>\nint flock(int file, int operation) { errno = ENOSYS; return -1; }\n"


@pytest.fixture
def without_locks(quinkit):
    source = quinkit.save("no_flock.c", NO_FLOCK)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "no_flock.so", source], cwd=quinkit.folder, check=True)
    return {"LD_PRELOAD": str(quinkit.folder / "no_flock.so")}


def test_the_jobs_of_one_sweep_run_side_by_side(quinkit, without_locks):
    cases = 24
    quinkit.configure(beside={"sweep": {"seed": list(range(cases))}}, data=quinkit.save("x.csv", "1\n2\n4\n"), k=2)
    jobs = [quinkit.start("run", "run.yaml", "--case", case, "--stride", 8, **without_locks) for case in range(8)]
    for job in jobs:
        message = job.communicate()[1]
        assert job.returncode == 0, message
    with open(quinkit.folder / "run.sweep.csv") as file:
        assert [row["status"] for row in csv.DictReader(file)] == ["finished"] * cases
    assert not list(quinkit.folder.glob("*.partial"))


def test_second_job_is_refused_while_the_lease_is_held(quinkit, without_locks):
    quinkit.configure(data={"generate": "normal", "shape": [30_000, 4]}, k=20, tolerance=0, restarts=10_000)
    lease = quinkit.folder / "run.h5.lock.lease"
    holder = quinkit.start("run", "run.yaml", **without_locks)
    try:
        while not lease.exists() and holder.poll() is None:
            time.sleep(0.05)
        assert "another job" in quinkit.run(status=2, **without_locks).stderr
    finally:
        holder.terminate()
        holder.communicate()
    assert holder.returncode == 75 and not lease.exists()
