"""The source's includes follow the layers of docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = ["quinkit", "core", "solvers", "config", "io", "tasks", "run", "cli"]
LIBRARY = LAYERS[:3]
FILES = {
    path.relative_to(top).as_posix(): path.read_text()
    for top in (ROOT / "src", ROOT / "include")
    for path in top.rglob("*.[ch]pp")
}
INCLUDES = {name: re.findall(r'^#include ["<](.+)[">]', text, re.MULTILINE) for name, text in FILES.items()}
EDGES = [(name, included) for name in FILES for included in INCLUDES[name] if included in FILES]


def layer(name):
    return name.split("/")[0]


def subject(name):
    """The solver or task that a file belongs to."""
    parts = name.split("/")
    return parts[1].replace("lsh", "neighbors") if parts[0] in ("solvers", "tasks") and len(parts) > 2 else None


def reached_from(name):
    found, waiting = set(), list(INCLUDES[name])
    while waiting:
        included = waiting.pop()
        if included not in found:
            found.add(included)
            waiting += INCLUDES.get(included, [])
    return found


def matching(pattern):
    return {name for name, text in FILES.items() if re.search(pattern, text)}


def test_includes_point_downwards():
    assert {layer(name) for name in FILES} == set(LAYERS)
    assert [edge for edge in EDGES if LAYERS.index(layer(edge[0])) < LAYERS.index(layer(edge[1]))] == []
    assert [edge for edge in EDGES if layer(edge[0]) in ("config", "io") and layer(edge[1]) == "solvers"] == []


def test_only_the_table_of_tasks_reaches_into_another_task_or_solver():
    outsiders = {name for name, included in EDGES if subject(included) not in (None, subject(name))}
    assert outsiders == {"tasks/tasks.cpp"}


def test_no_header_includes_itself_through_others():
    assert [name for name in FILES if name in reached_from(name)] == []


def test_each_large_library_stays_in_its_layers():
    libraries = {
        "Kokkos": {"core", "solvers"},
        "yaml-cpp": {"config"},
        "hdf5": {"io"},
        "arrow/": {"io"},
        "CLI/": {"cli"},
    }
    for library, allowed in libraries.items():
        assert {layer(name) for name in FILES if any(other.startswith(library) for other in INCLUDES[name])} == allowed


def test_tasks_and_cuda_kernels_do_without_kokkos():
    names = [name for name in FILES if layer(name) not in LIBRARY or "/cuda/" in name]
    assert [name for name in names if "core/kokkos.hpp" in reached_from(name)] == []


def test_headers_define_no_device_lambdas():
    """nvcc copies such a lambda through function pointers that are local to a translation unit. If two units define the
    same lambda, the linker can combine their code so that a null pointer is called."""
    assert {name for name in matching(r"KOKKOS_(CLASS_)?LAMBDA") if name.endswith(".hpp")} == set()


def test_one_file_of_the_library_calls_mpi():
    assert {name for name in matching(r"\bMPI_[A-Z][a-z_]+\(") if layer(name) != "cli"} == {"core/mpi.cpp"}
    assert matching(r"MPI_COMM_WORLD|MPI_Init(_thread)?\(|MPI_Finalize\(") == {"cli/main.cpp"}


def test_only_the_command_line_owns_the_process():
    assert {layer(name) for name in matching(r"fmt::print\((std|\")|printf\(|std::c(out|err)")} == {"cli"}
    assert matching(r"std::clog <<") == {"core/context.cpp"}
    assert not {layer(name) for name in matching(r"sigaction|std::signal|mallopt|setenv|\bexit\(")} & set(LIBRARY)
