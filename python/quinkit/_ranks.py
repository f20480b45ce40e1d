"""The ranks of an mpi4py communicator, or this process alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ._extension import core

T = TypeVar("T")


class Ranks:
    """All methods are collective."""

    def __init__(self, comm: Any = None) -> None:
        self.comm = comm
        self.handle: int | None = None
        if comm is None:
            return
        if core.mpi_library() is None:
            raise ValueError("comm needs a quinkit built against MPI: pip install . -C cmake.define.QUINKIT_MPI=ON")
        from mpi4py import MPI

        if not isinstance(comm, MPI.Intracomm):
            raise TypeError(f"comm must be an mpi4py intracommunicator, and is a {type(comm).__name__}")
        if not comm or MPI.Is_finalized():
            raise ValueError("comm is null or freed, or MPI has ended")
        ours, theirs = (name.strip("\0").splitlines()[0] for name in (core.mpi_library(), MPI.Get_library_version()))
        if ours != theirs:
            raise RuntimeError(f"quinkit was built against {ours}, and mpi4py uses {theirs}; build both against one")
        self.handle = comm.py2f()

    @property
    def is_first(self) -> bool:
        return self.comm is None or self.comm.rank == 0

    def gather(self, value: T) -> list[T]:
        return [value] if self.comm is None else list(self.comm.allgather(value))

    def locate(self, rows: int) -> tuple[int, int]:
        """How many rows come before this rank's, and how many there are in all."""
        counts = self.gather(rows)
        return sum(counts[: 0 if self.comm is None else self.comm.rank]), sum(counts)

    def agree(self, value: object, what: str) -> None:
        values = self.gather(value)
        for rank, other in enumerate(values[1:], 1):
            if other != values[0]:
                raise ValueError(
                    f"{what} must be the same on all ranks; rank 0 has {values[0]}, and rank {rank} {other}"
                )

    @contextmanager
    def together(self) -> Iterator[None]:
        """If the block raises on one rank it does so on all, so that none waits for ever."""
        try:
            yield
        except Exception as error:
            self.gather(error)
            raise
        failures: list[Exception | None] = self.gather(None)
        for rank, theirs in enumerate(failures):
            if theirs is not None:
                raise theirs from RuntimeError(f"it was raised on rank {rank}")
