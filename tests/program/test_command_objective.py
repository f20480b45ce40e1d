"""A command objective, when its job is stopped or killed."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest
from driving import ranks_of

# While the file "hang" is there, its sixth evaluation starts a program of its own and says who they both are.
PROGRAM = """
import os, subprocess, sys, time
for count, line in enumerate(sys.stdin):
    if count == 5 and os.path.exists("hang"):
        helper = subprocess.Popen(["sleep", "100"])
        print(os.getpid(), helper.pid, file=open("new", "w"), flush=True)
        os.rename("new", "processes")
        helper.wait()
    time.sleep(float(sys.argv[1]))
    print(line, end="", file=open("asked", "a"))
    print(float(line) ** 2, flush=True)
"""


def configure(quinkit, seconds=0, **keys):
    objective = {"command": [sys.executable, quinkit.save("f.py", PROGRAM), str(seconds)], **keys}
    quinkit.configure(task="evolve", objective=objective, bounds={"x": [-1, 1]}, population=40, generations=3)


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it never happened")


def start_and_hang(quinkit):
    hang, processes = quinkit.folder / quinkit.save("hang", ""), quinkit.folder / "processes"
    job = quinkit.start("run", "run.yaml", "--fresh")
    wait_until(processes.exists)
    hang.unlink()
    return job, [int(word) for word in processes.read_text().split()]


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_it_does_not_outlive_a_killed_rank(quinkit):
    configure(quinkit)
    job, processes = start_and_hang(quinkit)
    assert all(map(is_running, processes))
    os.kill(ranks_of(job)[0], signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, processes)))
    job.communicate()


@pytest.mark.parametrize("on_failure", ["stop", "worst"])
@pytest.mark.parametrize("stop", [signal.SIGUSR1, signal.SIGTERM])
def test_it_is_not_blamed_for_a_stop_signal_that_reached_it_first(quinkit, stop, on_failure):
    configure(quinkit, on_failure=on_failure)
    quinkit.run()
    expected = quinkit.bits()
    job, processes = start_and_hang(quinkit)
    os.killpg(processes[0], stop)
    wait_until(lambda: not is_running(processes[0]))
    job.send_signal(stop)
    assert "objective" not in job.communicate()[1] and job.returncode == 75
    quinkit.run()
    assert quinkit.bits() == expected


def test_a_wall_time_is_used_up_although_no_whole_generation_fits(quinkit):
    configure(quinkit, seconds=0.05)
    quinkit.run("--wall-time", "5s", status=75)
    assert len((quinkit.folder / "asked").read_text().splitlines()) > 40
