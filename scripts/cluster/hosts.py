"""Each task over TCP between two hosts, which are network namespaces joined by a cable. It needs root and iproute2."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from .model import MODELS
from .running import Runner
from .sizes import logs

# What mpirun calls in place of ssh. A host has its own name and its own shared memory.
AGENT = """#!/bin/sh
host=$1
shift
exec ip netns exec "$host" unshare --uts --ipc sh -c "hostname $host; $*"
"""


def ip(*arguments: str) -> None:
    subprocess.run(["ip", *arguments], check=True)


def connect(hosts: list[str], stack: ExitStack) -> None:
    for host in hosts:
        ip("netns", "add", host)
        stack.callback(ip, "netns", "delete", host)
    ip("-n", hosts[0], "link", "add", "cable", "type", "veth", "peer", "name", "cable", "netns", hosts[1])
    for number, host in enumerate(hosts, 1):
        ip("-n", host, "address", "add", f"10.9.0.{number}/24", "dev", "cable")
        for link in "lo", "cable":
            ip("-n", host, "link", "set", link, "up")


def bytes_on_cable(host: str) -> int:
    return int(
        subprocess.check_output(["ip", "netns", "exec", host, "cat", "/sys/class/net/cable/statistics/rx_bytes"])
    )


def over_tcp(runner: Runner) -> Iterator[str]:
    hosts = [f"quinkit{os.getpid()}{letter}" for letter in "ab"]
    agent: Path = runner.folder / "agent"
    agent.write_text(AGENT)
    agent.chmod(0o755)
    settings = {
        "plm_rsh_agent": str(agent),
        "pml": "ob1",
        "btl": "self,tcp",
        "btl_tcp_if_include": "cable",
        "oob_tcp_if_include": "cable",
        "if_base_do_not_resolve": "1",
    }
    options = [word for name, value in settings.items() for word in ("--mca", name, value)] + [
        "--host",
        ",".join(hosts),
    ]
    stages = {name: model.stage(model.checked) for name, model in MODELS.items()} | {"event logs": logs(runner, 4)}

    yield (
        "| 2 ranks | one host, s | two hosts, s | of that in MPI | MB counted | MB on the cable |\n" + "|---" * 6 + "|"
    )
    with ExitStack() as stack:
        connect(hosts, stack)
        for name, stage in stages.items():
            if runner.only not in name:
                continue
            near, before = runner.run(stage, 2, threads=1), bytes_on_cable(hosts[1])
            far = runner.run(stage, 2, [*options, "-x", "OMP_NUM_THREADS=1"], prefix=[str(agent), hosts[0]])
            if far.checksums != near.checksums:
                raise RuntimeError(f"{name}: the results differ between one host and two")
            times = f"{near.seconds_compute:.2f} | {far.seconds_compute:.2f} | {far.seconds_mpi:.2f}"
            yield f"| {name} | {times} | {far.mpi_bytes / 1e6:.2f} | {(bytes_on_cable(hosts[1]) - before) / 1e6:.2f} |"
