#!/usr/bin/env python3
"""Times every match mode, export and import on inputs of awkward shapes, each at two sizes, a factor of ten apart.

A cell is the CPU milliseconds for each MB of dumps at the larger size, then how many times the smaller's time that is.
"""
import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from generate import SHAPES, write_worker

# The target's shape and seed, and the golden run's.
INPUTS = {**{shape: (shape, "1", shape, "1") for shape in SHAPES},
          "all differ": ("layered", "1", "layered", "2"), "flat differ": ("flat", "1", "flat", "2"),
          "none match": ("unique", "1", "deep", "2"), "flat none": ("flat", "1", "unique", "2")}
PATHS = {"auto": "compare target golden -o result",
         "exact": "compare target golden --match exact",
         "fuzzy": "compare target golden --match fuzzy",
         "build": "build target",
         **{name: f"export result --format {name} -o {name}" for name in ("vis", "vis.db", "html", "csv", "junit")},
         "from vis": "export vis/*.vis --format markdown -o imported",
         "from db": "export vis.db/*.vis.db --format markdown -o imported"}


def cpu_seconds(binary: Path, words: str, folder: Path) -> float:
    command = [str(next(folder.glob(word.replace("/", "/**/")))) if "*" in word else word for word in words.split()]
    with subprocess.Popen([binary, *command], cwd=folder, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"precigraph {words} failed")
    return float(usage.ru_utime + usage.ru_stime)


def time_paths(binary: Path, folder: Path, name: str, nodes: int) -> tuple[float, dict[str, float]]:
    """Returns the dumps' MB, and each path's seconds."""
    target_shape, target_seed, golden_shape, golden_seed = INPUTS[name]
    write_worker(folder / "target", target_shape, nodes, target_seed, noisy=True, faulty=True)
    write_worker(folder / "golden", golden_shape, nodes, golden_seed, noisy=False, faulty=True)
    size = sum(path.stat().st_size for path in folder.rglob("*.json")) / 1e6
    seconds = {path: cpu_seconds(binary, words, folder) for path, words in PATHS.items()}
    shutil.rmtree(folder)
    return size, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent.parent / "build" / "precigraph")
    parser.add_argument("--nodes", type=int, default=200_000, help="at the larger size (200000)")
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=INPUTS)
    options = parser.parse_args()
    print(f"{'':12}{'MB':>5}", *(f"{path:>9}" for path in PATHS))
    with tempfile.TemporaryDirectory(prefix="precigraph-bench-") as work:
        for name in options.inputs:
            (_, small), (size, large) = (time_paths(options.bin.resolve(), Path(work) / "pair", name, nodes)
                                         for nodes in (options.nodes // 10, options.nodes))
            cells = (f"{large[path] * 1000 / size:5.1f} x{large[path] / small[path]:<2.0f}" for path in PATHS)
            print(f"{name:12}{size:5.0f}", *cells, flush=True)


if __name__ == "__main__":
    main()
