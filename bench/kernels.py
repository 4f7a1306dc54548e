"""Times the comparison of two kernel dumps, of a million statistics rows each and of a tenth of that."""
import json
import random
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from timing import Cost, measure, median, new_parser, scratch_folder, size_of

HEADING = ("Op Type,Op Name,Task ID,Stream ID,Timestamp,IO,Slot,Data Size,Data Type,Shape,Max Value,Min Value,"
           "Avg Value,L2Norm Value\n")
TYPES = "MatMul", "Add", "Mul", "Cast", "Softmax", "Sub"


class Dump(NamedTuple):
    scope: str = "network-WithLossCell__backbone-Model_{layer}-Layer_{block}-Block_"
    runs: int = 1  # of each kernel
    shift: int = 0  # of the op numbers
    seed: int = 1
    types: tuple[str, ...] = TYPES

    def type_of(self, index: int) -> str:
        return self.types[index % len(self.types)]

    def name_of(self, index: int) -> str:
        scope = self.scope.format(layer=index // 600, block=index // 20 % 30)
        return f"Default_{scope}{self.type_of(index)}-op{index + self.shift}"


FLAT, DEEP = Dump(scope=""), Dump(scope="network-Model_{layer}-Layer_" + "inner-Nest_" * 40)
CASES = {"every kernel has its own name": (Dump(), Dump()),
         "each kernel runs 100 times": (Dump(runs=100), Dump(runs=100)),
         "op numbers differ": (Dump(), Dump(shift=1)),
         "one scope": (FLAT, FLAT),
         "one scope, op numbers differ": (FLAT, FLAT._replace(shift=1)),
         "40 scopes deep, long names": (DEEP, DEEP),
         "everything differs": (Dump(), Dump(seed=2)),
         "nothing matches": (Dump(), FLAT._replace(types=("Conv2D", "ReLU")))}


def write_dump(folder: Path, dump: Dump, kernels: int, wrong: int) -> None:
    """Each kernel takes the output of the one before and a weight. From `wrong` on, outputs are 5% larger."""
    draw = random.Random(dump.seed)

    def figures(scale: float) -> str:
        return ",".join(f"{draw.uniform(1, 2) * size * scale:g}" for size in (3, -3, 0.01, 500))

    folder.mkdir()
    with (folder / "statistic.csv").open("w") as table:
        table.write(HEADING)
        value, time = figures(1), 1733905446000000
        for execution in range(kernels):
            index, result = execution % (kernels // dump.runs), figures(1.05 if execution >= wrong else 1)
            kernel = f"{dump.type_of(index)},{dump.name_of(index)}"
            for slot, cells in ("input,0", value), ("input,1", figures(1)), ("output,0", result):
                time += 7
                table.write(f'{kernel},0,0,{time},{slot},1048576,float32,"(256,1024)",{cells},\n')
            value = result


def time_case(binary: Path, target: Dump, golden: Dump, rows: int, repeats: int) -> tuple[Cost, int]:
    """Also returns the size of the dumps."""
    kernels = rows // 3 + 1
    wrong = kernels // target.runs // 2
    with scratch_folder() as folder:
        write_dump(folder / "t", target, kernels, wrong)
        write_dump(folder / "g", golden, kernels, kernels)
        command = [str(binary), "compare", "t", "g"]
        printed = subprocess.run([*command, "--json"], cwd=folder, capture_output=True, check=False).stdout
        if target == golden._replace(shift=0) and json.loads(printed)["suspects"][0]["node"] != target.name_of(wrong):
            sys.exit("the first suspect is not the wrong kernel")
        return median(measure(command, folder) for _ in range(repeats)), size_of(folder)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="on each side")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Dump | MB | Seconds | CPU ms a MB | Growth | Peak MB |\n|---|--:|--:|--:|--:|--:|")
    for name, dumps in CASES.items():
        (small, _), (cost, size) = (time_case(options.bin, *dumps, rows, options.repeats)
                                    for rows in (options.rows // 10, options.rows))
        print(f"| {name} | {size / 1e6:.0f} | {cost.seconds:.1f} | {cost.cpu * 1e9 / size:.1f} | "
              f"{cost.seconds / small.seconds:.0f} | {cost.peak / 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    main()
