"""Loads the compiled module that suits this processor. Loading one that does not would crash the process."""

import importlib
import importlib.util
from collections.abc import Collection
from typing import Any

# The best first, with the level of x86-64 that each needs.
LEVELS = {"_native": 0, "_avx512": 4, "_avx2": 3}


def choose_module(present: Collection[str], level: int) -> str:
    if not present:
        raise ImportError("quinkit's compiled module is missing; install the package, as with 'pip install .'")
    for name, needed in LEVELS.items():
        if name in present and needed <= level:
            return name
    raise ImportError(
        f"this build of quinkit needs a processor with {'AVX2' if '_avx2' in present else 'AVX-512'}, which this one "
        "lacks; build it from source on this machine, with 'pip install .'"
    )


def load_module() -> Any:
    present = [name for name in LEVELS if importlib.util.find_spec(f"quinkit.{name}")]
    level = importlib.import_module("quinkit._processor").level if present and "_native" not in present else 0
    return importlib.import_module(f"quinkit.{choose_module(present, level)}")


core: Any = load_module()
