#!/usr/bin/env python3
"""Scores the suspects on recorded cases: score.py FOLDER... [--bin build/precigraph] [-v]

Each folder has a truth.json: {"CASE": {"golden": "PATH", "accept": ["NODE", ...]}}, with paths relative to the
folder. CASE is the target's dump; an empty "accept" marks a clean run.
"""
import argparse
import collections
import json
import subprocess
from pathlib import Path


def score(binary: str, folder: Path, verbose: bool) -> collections.Counter[str]:
    counts: collections.Counter[str] = collections.Counter()
    for case, truth in json.loads((folder / "truth.json").read_text()).items():
        done = subprocess.run([binary, "compare", folder / case, folder / truth["golden"], "--json"],
                              capture_output=True, check=False)
        summary = json.loads(done.stdout)
        first = summary["suspects"][0]["node"] if summary["suspects"] else None
        failed = summary["verdict"] == "error"
        if truth["accept"]:
            right = first in truth["accept"]
            counts.update(faulty=1, named=right, stopped=failed)
        else:
            right = not failed
            counts.update(clean=1, passed=right, quiet=summary["verdict"] == "pass")
        if verbose and not right:
            print(f"  {case}: expected {truth['accept'] or 'a pass'}, got {first} ({summary['verdict']})")
    return counts


def report(label: str, counts: collections.Counter[str]) -> None:
    print(f"{label}: of {counts['faulty']} faults, {counts['named']} named first and {counts['stopped']} fail the "
          f"gate; of {counts['clean']} clean runs, {counts['passed']} pass it, {counts['quiet']} without a warning")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--bin", default="build/precigraph")
    parser.add_argument("-v", "--verbose", action="store_true", help="list the misses")
    options = parser.parse_args()
    total: collections.Counter[str] = collections.Counter()
    for folder in options.folders:
        counts = score(options.bin, folder, options.verbose)
        report(folder.name, counts)
        total += counts
    report("in all", total)


if __name__ == "__main__":
    main()
