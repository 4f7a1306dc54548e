#!/usr/bin/env python3
"""Times every match mode, merging, export and import on inputs of awkward shapes: tiny, large, and ten times that.

A cell is the CPU milliseconds for each MB at the largest size, then how many times the large one's time that is. The MB
are those of the dumps, and of the export that a path writes or reads; (L) marks a figure from the large size.
Only the tiny size runs more than once.
"""
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from generate import AWKWARD_PAIRS, write_awkward_pair
from timing import Cost, least, measure, new_parser, scratch_folder, size_of

TINY = 100  # nodes
# In this order: an export reads `result`, and an import the export before it. `ranks` is the target twice.
PATHS = {"auto": "compare target golden -o result",
         "exact": "compare target golden --match exact",
         "fuzzy": "compare target golden --match fuzzy",
         "with noise": "compare target golden --noise again",
         "with filter": "compare target golden --op-type silu,tanh",
         "build": "build target",
         "merge tp": "compare ranks golden --target-layout tp=2",
         "merge pp": "compare ranks golden --target-layout pp=2",
         "vis": "export result --format vis -o export",
         "from vis": "export export/*.vis --format markdown -o import",
         "vis.db": "export result --format vis.db -o export",
         "from vis.db": "export export/*.vis.db --format markdown -o import",
         **{name: f"export result --format {name} -o export" for name in ("csv", "dump", "html", "pairs")},
         "gate": "export result --format junit --format markdown -o export",
         "redump": "redump result -o export"}
PAIR = "target", "golden"
# msprobe's formats repeat each node's name and path, so for these inputs they take over 10 GB at a million nodes.
BULKY, MOST_BULKY_NODES = ("deep", "long"), 200_000


class Timing(NamedTuple):
    cost: Cost
    size: int


def time_path(binary: Path, folder: Path, line: str, repeats: int) -> Timing:
    words = [str(next(folder.glob(word))) if "*" in word else word for word in line.split()]
    costs, may_refuse = [], words[0] == "redump"  # where nothing matches, there is no suspect
    for _ in range(repeats):
        if "-o" in words:
            shutil.rmtree(folder / words[-1], ignore_errors=True)
        costs.append(measure([binary, *words], folder, (0, 2) if may_refuse else (0, 1)))
    dumps = [word for word in words if word in (*PAIR, "again", "ranks")] or PAIR
    exports = ["export"] if words[0] == "export" else []
    return Timing(least(costs), size_of(*(folder / name for name in (*dumps, *exports))))


def time_input(binary: Path, name: str, nodes: int, repeats: int) -> dict[str, Timing]:
    with scratch_folder() as folder:
        write_awkward_pair(folder, name, nodes)
        for side, copy in (("target", "ranks/rank0"), ("target", "ranks/rank1"), ("golden", "again")):
            shutil.copytree(folder / side, folder / copy, copy_function=os.link)
        return {path: time_path(binary, folder, line, repeats) for path, line in PATHS.items()
                if not ("vis" in path and name in BULKY and nodes > MOST_BULKY_NODES)}


def cell(path: str, large: dict[str, Timing], largest: dict[str, Timing]) -> str:
    if path not in largest:
        return f"{large[path].cost.cpu * 1e9 / large[path].size:7.1f} (L)"
    cost, size = largest[path]
    return f"{cost.cpu * 1e9 / size:7.1f} x{cost.cpu / large[path].cost.cpu:<2.0f}"


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--nodes", type=int, default=200_000, help="at the largest size (200000)")
    parser.add_argument("--inputs", nargs="+", choices=AWKWARD_PAIRS, default=AWKWARD_PAIRS)
    options = parser.parse_args()
    sizes = (TINY, 3), (options.nodes // 10, 1), (options.nodes, 1)
    columns = [[time_input(options.bin, name, *size) for size in sizes] for name in options.inputs]
    print(f"{'':12}", *(f"{name:>11}" for name in options.inputs), " tiny, ms")
    print(f"{'MB of dumps':12}", *(f"{largest['auto'].size / 1e6:11.0f}" for *_, largest in columns))
    for path in PATHS:
        print(f"{path:12}", *(cell(path, large, largest) for _, large, largest in columns),
              f"{max(tiny[path].cost.seconds for tiny, *_ in columns) * 1000:9.0f}")


if __name__ == "__main__":
    main()
