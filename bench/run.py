#!/usr/bin/env python3
"""Times whole comparisons, with their peak memory, beside Python's json.load of the same files and, if it is
installed, msprobe. Then checks that ten times the input costs at most twelve times the time."""
import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Iterable, NamedTuple, Union

HERE = Path(__file__).resolve().parent
SHAPES = ("layered", "flat", "deep", "unique")
YARDSTICK = "import json, sys\nfor path in sys.argv[1:]: json.load(open(path))"
MOST_FOR_TENFOLD = 12
Command = list[Union[str, Path]]


class Cost(NamedTuple):
    seconds: float
    peak: float  # bytes; never less than this script's own, which a child inherits


def time_command(command: Command, output: Path) -> Cost:
    """Status 1 is a verdict, not a failure."""
    start = time.perf_counter()
    log = output.with_suffix(".log")
    with log.open("wb") as errors, subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors) as child:
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    wrote = output.exists() and any(output.iterdir())
    if os.waitstatus_to_exitcode(status) not in (0, 1) or (output in command and not wrote):
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{log.read_text(errors='replace')[-2000:]}")
    return Cost(seconds, usage.ru_maxrss * 1024)


def measure(command: Command, output: Path) -> Cost:
    """Removes `output` afterwards."""
    cost = time_command(command, output)
    shutil.rmtree(output, ignore_errors=True)
    return cost


def typical(costs: Iterable[Cost]) -> Cost:
    seconds, peaks = zip(*costs)
    return Cost(statistics.median(seconds), max(peaks))


def measure_in_turns(commands: dict[str, Command], output: Path, turns: int) -> dict[str, Cost]:
    """Taking turns spreads any other load evenly. A first turn warms the page cache, and does not count."""
    rounds = [{name: measure(command, output) for name, command in commands.items()} for _ in range(turns + 1)]
    return {name: typical(costs[name] for costs in rounds[1:]) for name in commands}


def generate(folder: Path, shape: str, nodes: int) -> Path:
    subprocess.run([sys.executable, HERE / "generate.py", folder, f"--shape={shape}", f"--nodes={nodes}"],
                   check=True, stdout=subprocess.DEVNULL)
    os.sync()  # or the writing would go on beside the timing
    return folder


def dump_files(pair: Path) -> list[Path]:
    return sorted(path for side in ("target", "golden") for path in (pair / side).rglob("*.json"))


def size_of(pair: Path) -> int:
    return sum(path.stat().st_size for path in dump_files(pair))


def compare(binary: Path, pair: Path, output: Path) -> Command:
    return [binary, "compare", pair / "target", pair / "golden", "-o", output]


def time_one_pair(options: argparse.Namespace, work: Path) -> None:
    pair, output = options.pair or generate(work / "pair", "layered", options.nodes), work / "result"
    costs = measure_in_turns({"json.load": [sys.executable, "-c", YARDSTICK, *dump_files(pair)],
                              "compare": compare(options.bin, pair, output),
                              "compare --format vis": [*compare(options.bin, pair, output), "--format", "vis"]},
                             output, options.turns)
    if options.msprobe:
        costs["msprobe"] = measure([*shlex.split(options.msprobe), "graph_visualize", "-tp", pair / "target",
                                    "-gp", pair / "golden", "-o", output], output)
    print(f"{size_of(pair) / 1e6:.0f} MB of dumps, {len(os.sched_getaffinity(0))} cores, median of {options.turns}")
    print(f"{'':22}{'seconds':>9}{'peak MB':>9}{'of input':>10}{'x json.load':>13}{'x msprobe':>11}")
    for name, cost in costs.items():
        against = f"{costs['msprobe'].seconds / cost.seconds:11.0f}" if options.msprobe else f"{'-':>11}"
        print(f"{name:22}{cost.seconds:9.3f}{cost.peak / 1e6:9.0f}{cost.peak / size_of(pair):10.2f}"
              f"{costs['json.load'].seconds / cost.seconds:13.2f}{against}", flush=True)


def scales(options: argparse.Namespace, work: Path, shape: str) -> bool:
    pairs = {name: generate(work / name, shape, options.nodes * factor) for name, factor in (("1x", 1), ("10x", 10))}
    output = work / "result"
    small, large = measure_in_turns({name: compare(options.bin, pair, output) for name, pair in pairs.items()},
                                    output, options.turns).values()
    growth = large.seconds / small.seconds
    print(f"{shape:10}{size_of(pairs['1x']) / 1e6:7.0f}{small.seconds:9.3f}{size_of(pairs['10x']) / 1e6:8.0f}"
          f"{large.seconds:9.3f}{large.peak / 1e6:9.0f}{growth:8.1f}",
          "" if growth <= MOST_FOR_TENFOLD else "too slow", flush=True)
    for pair in pairs.values():
        shutil.rmtree(pair)
    return growth <= MOST_FOR_TENFOLD


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=HERE.parent / "build" / "precigraph")
    parser.add_argument("--pair", type=Path, help="a folder with target/ and golden/ (a generated one)")
    parser.add_argument("--nodes", type=int, default=75_000, help="of a generated pair; scaling needs 30 kB of "
                        "temporary files for each (75000)")
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=SHAPES, help="to check the scaling of (all)")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--msprobe", default=shutil.which("msprobe"), metavar="COMMAND",
                        help="how to start msprobe 26, which is timed once; '' for not at all")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="precigraph-bench-") as work:
        time_one_pair(options, Path(work))
        if options.shapes:
            print(f"\n{'shape':10}{'1x MB':>7}{'seconds':>9}{'10x MB':>8}{'seconds':>9}{'peak MB':>9}{'growth':>8}")
        results = [scales(options, Path(work), shape) for shape in options.shapes]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
