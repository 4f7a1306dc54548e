#!/usr/bin/env python3
"""Times whole comparisons, with their peak memory, beside Python's json.load of the same files and, if it is
installed, msprobe. Then checks that ten times the input costs at most twelve times the time."""
import argparse
import os
import shlex
import shutil
import sys
from pathlib import Path

from generate import generate
from timing import Command, Cost, measure, median, new_parser, scratch_folder

SHAPES = ("layered", "flat", "deep", "unique")
YARDSTICK = "import json, sys\nfor path in sys.argv[1:]: json.load(open(path))"
MOST_FOR_TENFOLD = 12


def measure_and_clear(command: Command, output: Path) -> Cost:
    cost = measure(command)
    if output in command and not any(output.glob("*")):
        sys.exit(f"{command[0]} wrote nothing")
    shutil.rmtree(output, ignore_errors=True)
    return cost


def measure_in_turns(commands: dict[str, Command], output: Path, turns: int) -> dict[str, Cost]:
    """Taking turns spreads any other load evenly. A first turn warms the page cache, and does not count."""
    rounds = [{name: measure_and_clear(command, output) for name, command in commands.items()}
              for _ in range(turns + 1)]
    return {name: median(costs[name] for costs in rounds[1:]) for name in commands}


def new_pair(folder: Path, shape: str, nodes: int) -> Path:
    generate(folder, nodes, shape)
    os.sync()  # or the writing would go on beside the timing
    return folder


def dump_files(pair: Path) -> list[Path]:
    return sorted(path for side in ("target", "golden") for path in (pair / side).rglob("*.json"))


def dump_size(pair: Path) -> int:
    return sum(path.stat().st_size for path in dump_files(pair))


def compare(binary: Path, pair: Path, output: Path) -> Command:
    return [binary, "compare", pair / "target", pair / "golden", "-o", output]


def time_one_pair(options: argparse.Namespace, work: Path) -> None:
    pair, output = options.pair or new_pair(work / "pair", "layered", options.nodes), work / "result"
    costs = measure_in_turns({"json.load": [sys.executable, "-c", YARDSTICK, *dump_files(pair)],
                              "compare": compare(options.bin, pair, output),
                              **{f"with {name}": [*compare(options.bin, pair, output), "--format", name]
                                 for name in ("vis", "vis.db")}}, output, options.turns)
    if options.msprobe:
        costs["msprobe"] = measure_and_clear([*shlex.split(options.msprobe), "graph_visualize", "-tp", pair / "target",
                                              "-gp", pair / "golden", "-o", output], output)
    print(f"{dump_size(pair) / 1e6:.0f} MB of dumps, {len(os.sched_getaffinity(0))} cores, median of {options.turns}")
    print(f"{'':22}{'seconds':>9}{'peak MB':>9}{'of input':>10}{'x json.load':>13}{'x msprobe':>11}")
    for name, cost in costs.items():
        against = f"{costs['msprobe'].seconds / cost.seconds:11.0f}" if options.msprobe else f"{'-':>11}"
        print(f"{name:22}{cost.seconds:9.3f}{cost.peak / 1e6:9.0f}{cost.peak / dump_size(pair):10.2f}"
              f"{costs['json.load'].seconds / cost.seconds:13.2f}{against}", flush=True)


def scales(options: argparse.Namespace, work: Path, shape: str) -> bool:
    pairs = {name: new_pair(work / name, shape, options.nodes * factor) for name, factor in (("1x", 1), ("10x", 10))}
    output = work / "result"
    small, large = measure_in_turns({name: compare(options.bin, pair, output) for name, pair in pairs.items()},
                                    output, options.turns).values()
    growth = large.seconds / small.seconds
    print(f"{shape:10}{dump_size(pairs['1x']) / 1e6:7.0f}{small.seconds:9.3f}{dump_size(pairs['10x']) / 1e6:8.0f}"
          f"{large.seconds:9.3f}{large.peak / 1e6:9.0f}{growth:8.1f}",
          "" if growth <= MOST_FOR_TENFOLD else "too slow", flush=True)
    for pair in pairs.values():
        shutil.rmtree(pair)
    return growth <= MOST_FOR_TENFOLD


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--pair", type=Path, help="a folder with target/ and golden/ (a generated one)")
    parser.add_argument("--nodes", type=int, default=75_000, help="of a generated pair; scaling needs 30 kB of "
                        "temporary files for each (75000)")
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=SHAPES, help="to check the scaling of (all)")
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--msprobe", default=shutil.which("msprobe"), metavar="COMMAND",
                        help="how to start msprobe 26, which is timed once; '' for not at all")
    options = parser.parse_args()
    with scratch_folder() as work:
        time_one_pair(options, work)
        if options.shapes:
            print(f"\n{'shape':10}{'1x MB':>7}{'seconds':>9}{'10x MB':>8}{'seconds':>9}{'peak MB':>9}{'growth':>8}")
        results = [scales(options, work, shape) for shape in options.shapes]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
