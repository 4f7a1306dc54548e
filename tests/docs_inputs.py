"""The dumps and files that the manual's commands take for granted, by the names that it uses."""
import re
import shutil

import kernels
from support import EXAMPLE_GOLDEN, EXAMPLE_TARGET, ROOT, fixture, forward, run, write_dump


def copy_of(source):
    return lambda path: shutil.copytree(source, path)


def write_job(path):
    """Enough steps and ranks for every list and layout in the manual."""
    for step in 0, 10, 11, 12:
        for rank in range(8):
            write_dump(path / f"step{step}" / f"rank{rank}", {"Torch.add.0.forward": forward()})


def write_tensors(path):
    for side, name in ("target", "block"), ("golden", "golden"):
        shutil.copytree(fixture(f"tensors/bfloat16/{name}"), path / side)


def write_kernels(path):
    """With golden_kernels, model.json and PROF_000001 beside it."""
    folder = path.parent
    target, golden, _, graph, _, profile = kernels.write_story(folder / "story")
    target.rename(path)
    golden.rename(folder / "golden_kernels")
    graph.rename(folder / "model.json")
    (folder / "PROF_000001").mkdir()
    profile.rename(folder / "PROF_000001" / "op_summary_1.csv")


def msprobe_result(form):
    def write(path):
        output = path.parent / f"exported-{form}"
        run("compare", EXAMPLE_TARGET, EXAMPLE_GOLDEN, "-o", output, "--format", form, expect=1)
        next(output.glob(f"*.{form}")).rename(path)

    return write


INPUTS = {
    "examples": copy_of(ROOT / "examples"),
    "npu_dump": copy_of(EXAMPLE_TARGET),
    "gpu_dump": copy_of(EXAMPLE_GOLDEN),
    "fixed_dump": copy_of(EXAMPLE_GOLDEN),
    "dump": copy_of(EXAMPLE_TARGET),
    "srv/dumps": copy_of(ROOT / "examples"),
    "var/lib/precigraph": lambda path: path.mkdir(parents=True),
    "target": write_job,
    "golden": write_job,
    "golden-again": write_job,
    "redump/target": lambda path: write_tensors(path.parent),
    "npu_kernels": write_kernels,
    "compare_20250102030405.vis": msprobe_result("vis"),
    "compare_20250102030405.vis.db": msprobe_result("vis.db"),
}


def provide(folder, command):
    """Makes those that the command names and the folder lacks."""
    for name, write in INPUTS.items():
        if re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w.-])", command) and not (folder / name).exists():
            write(folder / name)
