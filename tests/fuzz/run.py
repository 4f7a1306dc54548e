"""run.py BUILD_FOLDER [LIBFUZZER_OPTION...]: runs each fuzz target from seeds made here.

Without options the run is short and seeded. Inputs that fail are kept in BUILD_FOLDER.
"""
import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import kernels  # noqa: E402
from support import ENVIRONMENT, backward, fixture, forward, frame, run, scalar, tensor, write_dump  # noqa: E402

SHORT_RUNS = {"fuzz_dump": 10_000, "fuzz_result": 20_000, "fuzz_overrides": 20_000, "fuzz_tensor": 30_000,
              "fuzz_vis": 10_000, "fuzz_kernels": 3_000}
WORDS = ["NaN", "-Infinity", "null", "1e308", "0", "[]", "{}", "forward", "backward", "parameters_grad", "optimizer",
         "DefaultModel", "Apis_Between_Modules.0", "Module.", "Cell.", "Torch.", "Tensor.", "Distributed.", "empty",
         "topk", "add", "recv", "dropout", "npu_rms_norm", "mindspore", "structure", "tensor", "bfloat16", "int64",
         '"is_recompute":true,', '"is_nan":1,', '"md5":"1",', '"data_name":"a.pt",', '"class_type":"P",', "\\ud83d",
         '"megatron_micro_step_number":1,', "[null,1]", "&a ", "*a", "<<: ", "---\n", "ignore: true", "TopLayer: "]
OVERRIDES = ["TopLayer: {a: b}\nNet: &net\n  fc: proj\nOther: {<<: *net}\n",
             "tolerance: 1%\nrules:\n  - match: 'fc\\.'\n    tolerance: 1e-2\n  - {match: silu, ignore: true}\n",
             '{"Module.a.Net.forward.0": "Module.b.Net.forward.0", "Functional.silu.0.forward": null}']


def sample(name, error, **fields):
    net, fc, linear = f"Module.{name}.Net", f"Module.{name}.fc.Linear", "Functional.linear.0"
    data = {f"{linear}.forward": forward([tensor(1.0, **fields), None], [2.0], {"k": scalar(1)}),
            f"{fc}.forward.0": forward([1.0], [2.0], parameters={"weight": tensor(3.0)}),
            "Functional.silu.0.forward": forward([2.0], [error]),
            f"{linear}.backward": backward([error], [[tensor(math.nan)]]),
            f"{fc}.parameters_grad.0": {"weight": [tensor(error)]}}
    construct = {f"{net}.forward.0": None, f"{fc}.forward.0": f"{net}.forward.0",
                 f"{linear}.forward": f"{fc}.forward.0", "Functional.silu.0.forward": None,
                 "Torch.abs.0.forward": None, f"{net}.backward.0": None, f"{fc}.forward.1": None,
                 f"{fc}.backward.0": None, f"{linear}.backward": None}
    stack = {"0": [[f"{linear}.forward"], [frame(code="fc(x)")]],
             f"{fc}.forward.1": [frame("torch/utils/checkpoint.py", function="recompute_fn")]}
    return data, construct, stack


def joined(mode, *folders):
    files = [json.dumps(json.loads((folder / f"{name}.json").read_text()), separators=(",", ":"))
             for folder in folders for name in ("construct", "dump", "stack")]
    return bytes([mode]) + "\x1e".join(files).encode()


def vis_seeds(work):
    seeds = [path.read_bytes() for path in sorted(work.glob("result-*/*.vis"))]
    with_tensors = seeds[-1].replace(b'"summary"', b'"all"').replace(b"Max diff", b"MaxAbsErr")
    return [*seeds, with_tensors, with_tensors.replace(b"Min diff", b"EucDist").replace(b"same-name", b"manual")]


def kernel_seeds(work):
    """The files of fuzz_kernels.c, in its order."""
    target, _, _, ge_graph, _, profile = kernels.write_story(work / "story")
    (table,), (record,) = target.rglob("statistic.csv"), target.rglob("*.json")
    small = kernels.Kernel("Add", "raw", [kernels.noise(1, (2, 2))], [kernels.noise(2, (2, 2))])
    (own,) = kernels.write_acl(work / "acl", [small]).iterdir()
    golden = kernels.write_mindspore(work / "golden", kernels.chain(kernels.MODEL)) / "statistic.csv"
    files = [table.read_bytes(), golden.read_bytes(), kernels.raw(small), kernels.raw(small), own.read_bytes(),
             record.read_bytes(), kernels.npy(small.inputs[0]), b"123456789.npy,T.k.1.2.3.output.0.ND.FLOAT.npy\n",
             ge_graph.read_bytes(), profile.read_bytes()]
    files = [content.replace(b"\x1e", b"\x1f") for content in files]
    return [b"\x1e".join(parts) for parts in (files, files[:8], [*files, b"name-regex(.*Mul.*),raw"],
                                              [b"", b"", *files[2:4]], [files[0].replace(b",", b";")])]


def make_seeds(work):
    samples = sample("a", 9.0), sample("a", 5.0), sample("b", 5.0), sample("a", 9.0, md5="1"), sample("a", 5.0, md5="2")
    a, b, renamed, *checksums = (write_dump(work / f"dump{i}", *parts) for i, parts in enumerate(samples))
    run("compare", a, b, "-o", work / "result-compare", "--format", "vis")
    run("compare", *kernels.write_story(work / "kernels"), "-o", work / "result-kernels")
    run("build", a, "-o", work / "result-build", "--format", "vis")
    return {"fuzz_dump": [joined(0, a, renamed), joined(0, a), joined(0, *checksums),
                          *(joined(mode, a, b) for mode in range(3))],
            "fuzz_result": [path.read_bytes() for path in sorted(work.glob("result-*/*.graph"))],
            "fuzz_tensor": [path.read_bytes() for path in sorted(fixture("tensors/torch").iterdir())],
            "fuzz_vis": vis_seeds(work),
            "fuzz_kernels": kernel_seeds(work),
            "fuzz_overrides": [text.encode() for text in OVERRIDES]}


def main(build, *options):
    with tempfile.TemporaryDirectory(prefix="precigraph-fuzz-") as folder:
        work = Path(folder)
        (work / "words").write_text("".join('"' + "".join(f"\\x{ord(c):02x}" for c in word) + '"\n' for word in WORDS))
        environment = dict(ENVIRONMENT, TMPDIR=folder, PRECIGRAPH_FUZZ_PAIR=str(work / "fuzz_dump" / "0"))
        for name, seeds in make_seeds(work).items():
            (work / name).mkdir()
            for index, seed in enumerate(seeds):
                (work / name / str(index)).write_bytes(seed)
            done = subprocess.run(
                [f"{build}/tests/{name}", work / name, f"-dict={work}/words", f"-artifact_prefix={build}/{name}-",
                 "-timeout=30", "-max_len=16384", "-verbosity=0", "-print_final_stats=1",
                 *(options or ["-seed=1", f"-runs={SHORT_RUNS[name]}"])],
                env=environment, stderr=subprocess.PIPE, text=True, errors="replace", check=False)
            if done.returncode:
                sys.exit(f"{name} failed:\n{done.stderr[-8000:]}")
            print(name, "passed on", re.search(r"executed_units: (\d+)", done.stderr)[1], "inputs", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
