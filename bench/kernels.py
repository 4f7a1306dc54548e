"""Times the comparison of two kernel dumps of a million statistics rows each, and prints a Markdown table."""
import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tensors import STOPWATCH

HEADING = ("Op Type,Op Name,Task ID,Stream ID,Timestamp,IO,Slot,Data Size,Data Type,Shape,Max Value,Min Value,"
           "Avg Value,L2Norm Value\n")
TYPES = "MatMul", "Add", "Mul", "Cast", "Softmax", "Sub"
# How often each kernel runs, and by how much the golden run's op numbers are shifted.
CASES = {"every kernel has its own name": (1, 0), "each kernel runs 100 times": (100, 0), "op numbers differ": (1, 1)}


def name_of(index: int, shift: int = 0) -> str:
    return (f"Default_network-WithLossCell__backbone-Model_{index // 600}-Layer_{index // 20 % 30}-Block_"
            f"{TYPES[index % len(TYPES)]}-op{index + shift}")


def write_dump(folder: Path, kernels: int, runs: int, shift: int, wrong: int) -> None:
    """Each kernel takes the output of the one before and a weight. From `wrong` on, outputs are 5% larger."""
    draw = random.Random(1)

    def figures(scale: float) -> str:
        return ",".join(f"{draw.uniform(1, 2) * size * scale:g}" for size in (3, -3, 0.01, 500))

    folder.mkdir()
    with (folder / "statistic.csv").open("w") as table:
        table.write(HEADING)
        value, time = figures(1), 1733905446000000
        for execution in range(kernels):
            index, result = execution % (kernels // runs), figures(1.05 if execution >= wrong else 1)
            for slot, cells in ("input,0", value), ("input,1", figures(1)), ("output,0", result):
                time += 7
                table.write(f'{TYPES[index % len(TYPES)]},{name_of(index, shift)},0,0,{time},{slot},1048576,float32,'
                            f'"(256,1024)",{cells},\n')
            value = result


def measure(binary: Path, rows: int, runs: int, shift: int, repeats: int) -> str:
    kernels = rows // 3 + 1
    wrong = kernels // runs // 2
    with tempfile.TemporaryDirectory(prefix="precigraph-bench-") as folder:
        write_dump(Path(folder, "t"), kernels, runs, 0, wrong)
        write_dump(Path(folder, "g"), kernels, runs, shift, kernels)
        command = [str(binary), "compare", "t", "g"]
        printed = subprocess.run([*command, "--json"], cwd=folder, capture_output=True, check=False).stdout
        if json.loads(printed)["suspects"][0]["node"] != name_of(wrong):
            sys.exit("the first suspect is not the wrong kernel")
        timings = [subprocess.check_output([sys.executable, "-S", "-c", STOPWATCH, *command], cwd=folder).split()
                   for _ in range(repeats)]
    wall, cpu, peak = (statistics.median(float(timing[column]) for timing in timings) for column in range(3))
    return f"{wall:.2f} | {cpu:.2f} | {peak / 1e6:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path(__file__).resolve().parent.parent / "build" / "precigraph")
    parser.add_argument("--rows", type=int, default=1_000_000, help="on each side")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print("| Dump | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|")
    for name, (runs, shift) in CASES.items():
        print(f"| {name} | {measure(options.bin.resolve(), options.rows, runs, shift, options.repeats)} |", flush=True)


if __name__ == "__main__":
    main()
