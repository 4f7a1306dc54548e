#!/usr/bin/env python3
"""Runs every benchmark, one after the other, and exits with 1 if any misses its target or cannot run.

It needs about 12 GB in TMPDIR. Each part is also a script here, with options of its own.
"""
import shutil
import subprocess
import sys
from pathlib import Path

from timing import HERE, new_parser

PARTS = ("whole", "paths", "routes", "pages", "ranks", "tensors", "kernels", "service")


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--pair", type=Path, help="real dumps in target/ and golden/, for the parts that take any")
    parser.add_argument("--msprobe", default=shutil.which("msprobe") or "", metavar="COMMAND",
                        help="how to start msprobe 26, if it is not on PATH")
    options = parser.parse_args()
    failed = []
    for part in options.only:
        words = [f"--bin={options.bin}"]
        words += [f"--pair={options.pair}"] if options.pair and part in ("whole", "pages", "ranks", "service") else []
        words += [f"--msprobe={options.msprobe}"] if part == "whole" else []
        print(f"\n== bench/{part}.py", flush=True)
        if subprocess.run([sys.executable, HERE / f"{part}.py", *words], check=False).returncode:
            failed.append(part)
    sys.exit(f"\nMissed a target, or could not run: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
