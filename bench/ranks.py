#!/usr/bin/env python3
"""Times jobs of many ranks and steps, with their peak memory, and then the same job again into its own result.
Every step and rank is a hard link to one pair of dumps, so only the results take disk space."""
import argparse
import json
import os
import shutil
import sys
from pathlib import Path

from timing import Command, measure, new_parser, scratch_folder, size_of
from whole import compare, dump_files, new_pair

SIDES = ("target", "golden")


def copy_pair(pair: Path, folder: Path) -> Path:
    """A hard link cannot cross file systems."""
    for side in SIDES:
        dumps = list((pair / side).rglob("dump.json"))
        if len(dumps) != 1:
            sys.exit(f"{pair / side} holds {len(dumps)} dumps; name a pair of one step and rank")
        shutil.copytree(dumps[0].parent, folder / side)
    return folder


def link_job(pair: Path, job: Path, ranks: int, steps: int) -> None:
    for path in dump_files(pair):
        for step in range(steps):
            for rank in range(ranks):
                folder = job / path.relative_to(pair).parts[0] / f"step{step}" / f"rank{rank}"
                folder.mkdir(parents=True, exist_ok=True)
                os.link(path, folder / path.name)


def time_job(options: argparse.Namespace, pair: Path, job: Path, ranks: int, steps: int) -> int:
    """Prints a line of the table, and returns the size of the result."""
    link_job(pair, job, ranks, steps)
    output = job / "result"
    command: Command = [*compare(options.bin, job, output), f"--threads={options.threads}"]
    first = measure(command)
    summary = json.loads((output / "summary.json").read_bytes())
    again = measure(command)
    if len(summary["graphs"]) != ranks * steps or summary != json.loads((output / "summary.json").read_bytes()):
        sys.exit(f"{ranks} ranks by {steps} steps: graphs are missing, or the second result differs")
    size = size_of(output)
    print(f"{ranks:6}{steps:6}{ranks * steps * size_of(pair) / 1e9:10.1f}{first.seconds:9.2f}{first.peak / 1e6:9.0f}"
          f"{again.seconds:9.2f}{again.peak / 1e6:9.0f}{size / 1e9:11.2f}", flush=True)
    shutil.rmtree(job)
    return size


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--pair", type=Path, help="a folder with target/ and golden/ (a generated one)")
    parser.add_argument("--nodes", type=int, default=75_000, help="of a generated pair (75000)")
    parser.add_argument("--ranks", type=int, nargs="+", default=[4, 16, 64], help="a job for each (4 16 64)")
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if min(*options.ranks, options.steps, options.threads) < 1:
        parser.error("the least is one rank, step and thread")
    with scratch_folder() as work:
        pair = copy_pair(options.pair or new_pair(work / "generated", "layered", options.nodes), work / "pair")
        print(f"{size_of(pair) / 1e6:.0f} MB for each step and rank, {options.threads} threads, one run of each\n"
              f"{'ranks':>6}{'steps':>6}{'input GB':>10}{'seconds':>9}{'peak MB':>9}{'again s':>9}{'peak MB':>9}"
              f"{'result GB':>11}")
        size_of_one = time_job(options, pair, work / "job", 1, 1)
        for ranks in options.ranks:
            needed, free = size_of_one * ranks * options.steps, shutil.disk_usage(work).free
            if needed > 0.9 * free:
                sys.exit(f"{ranks} ranks need {needed / 1e9:.0f} GB, and {free / 1e9:.0f} are free; set TMPDIR")
            time_job(options, pair, work / "job", ranks, options.steps)


if __name__ == "__main__":
    main()
