#!/usr/bin/env python3
"""Times the viewer with browser.mjs, on one ordinary pair and on a stored result of each awkward shape."""
import subprocess
from pathlib import Path

from generate import AWKWARD_PAIRS, write_awkward_pair
from timing import HERE, measure, new_parser, scratch_folder
from whole import compare, new_pair


def time_viewer(binary: Path, title: str, *paths: Path) -> None:
    print(f"\n{title}", flush=True)
    subprocess.run(["env", f"PRECIGRAPH_BIN={binary}", "node", HERE / "browser.mjs", *paths], check=True)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--pair", type=Path, help="a folder with target/ and golden/ (a generated one)")
    parser.add_argument("--nodes", type=int, default=200_000, help="of the awkward shapes (200000)")
    parser.add_argument("--inputs", nargs="*", choices=AWKWARD_PAIRS, default=AWKWARD_PAIRS)
    options = parser.parse_args()
    with scratch_folder() as folder:
        pair = options.pair or new_pair(folder, "layered", 75_000)
        time_viewer(options.bin, "from the dumps", pair / "target", pair / "golden")
    for name in options.inputs:
        with scratch_folder() as folder:
            write_awkward_pair(folder, name, options.nodes)
            measure(compare(options.bin, folder, folder / "result"))
            time_viewer(options.bin, name, folder / "result")


if __name__ == "__main__":
    main()
