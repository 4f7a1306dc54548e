"""Times the element-wise pass against cat on the same files, and prints a Markdown table."""
import json
import os
import random
from pathlib import Path
from typing import NamedTuple

from tensor_files import DESCRIPTIONS, encode, npy_header, pickled, write_pt
from timing import Cost, least, measure, new_parser, scratch_folder

LARGE, MEDIUM, TINY = (8192, 4096), (128, 4096), (16, 64)


class Case(NamedTuple):
    suffix: str
    dtypes: tuple[str, str]
    shape: tuple[int, int]
    files: int
    transposed: tuple[bool, bool] = (False, False)


FP32, BF16 = ("float32", "float32"), ("bfloat16", "bfloat16")
CASES = {
    ".pt fp32, 128 MB files": Case("pt", FP32, LARGE, 6),
    ".npy fp32, 128 MB files": Case("npy", FP32, LARGE, 6),
    ".pt fp32, 2 MB files": Case("pt", FP32, MEDIUM, 384),
    ".pt bf16, 64 MB files": Case("pt", BF16, LARGE, 12),
    ".pt fp16, 64 MB files": Case("pt", ("float16", "float16"), LARGE, 12),
    ".pt bf16 against fp32": Case("pt", ("bfloat16", "float32"), LARGE, 8),
    ".pt fp32, both transposed": Case("pt", FP32, LARGE, 6, (True, True)),
    ".pt fp32, one transposed": Case("pt", FP32, LARGE, 6, (True, False)),
    ".pt bf16, one transposed": Case("pt", BF16, LARGE, 12, (True, False)),
    ".pt fp32, 4 KB files": Case("pt", FP32, TINY, 10000),
    ".npy fp32, 4 KB files": Case("npy", FP32, TINY, 10000),
}


def write_side(folder: Path, case: Case, side: int) -> None:
    (folder / "dump_tensor_data").mkdir(parents=True)
    draw, noise = random.Random(1), random.Random(side)
    (rows, columns), dtype, transposed = case.shape, case.dtypes[side], case.transposed[side]
    row = [draw.gauss(0, 1) * noise.gauss(1, 1e-6) for _ in range(columns)]
    data = b"".join(encode([value], dtype) * rows for value in row) if transposed else encode(row, dtype) * rows
    records = {}
    for index in range(case.files):
        name = f"Torch.mul.{index}.forward"
        path = folder / "dump_tensor_data" / f"{name}.output.0.{case.suffix}"
        if case.suffix == "pt":
            write_pt(path, pickled(dtype, case.shape, (1, rows) if transposed else None), data)
        else:
            path.write_bytes(npy_header(DESCRIPTIONS[dtype], case.shape, transposed) + data)
        records[name] = {"input_args": [], "input_kwargs": {}, "output": [
            {"type": "torch.Tensor", "dtype": f"torch.{dtype}", "shape": case.shape, "Max": 4.0, "Min": -4.0,
             "Mean": 0.0, "Norm": (rows * columns) ** 0.5, "data_name": path.name}]}
    (folder / "dump.json").write_text(json.dumps({"task": "tensor", "level": "L1", "data": records}))
    (folder / "construct.json").write_text(json.dumps(dict.fromkeys(records)))
    (folder / "stack.json").write_text("{}")


def timed(root: Path, command: list[str], cold: bool) -> Cost:
    for path in root.glob("*/*/*") if cold else ():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return measure(command, root, verdicts=[0])


def time_case(case: Case, binary: Path, repeats: int) -> str:
    with scratch_folder() as root:
        for side, name in enumerate("tg"):
            write_side(root / name, case, side)
        os.sync()
        files = sorted(root.glob("*/*/*"))
        commands = [str(binary), "compare", "t", "g"], ["cat", *(str(path.relative_to(root)) for path in files)]
        warm, cold = ([[timed(root, command, is_cold) for command in commands] for _ in range(count)]
                      for is_cold, count in ((False, repeats), (True, 3)))
    (ours, cat), (cold_ours, cold_cat) = (map(least, zip(*runs)) for runs in (warm, cold))
    return (f"{ours.seconds / cat.seconds:.1f} | {cold_ours.seconds / cold_cat.seconds:.1f} | "
            f"{ours.cpu / cat.cpu:.1f} | {ours.peak / 1e6:.0f}")


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the cases whose name contains this")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print("| Files | Time over cat's, warm | Cold | CPU time over cat's | Peak MB |\n|---|--:|--:|--:|--:|")
    for name, case in CASES.items():
        if options.only in name:
            print(f"| {name} | {time_case(case, options.bin, options.repeats)} |", flush=True)


if __name__ == "__main__":
    main()
