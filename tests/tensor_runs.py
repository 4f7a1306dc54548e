"""Writes tensor dumps, and works out in plain Python what comparing them should give."""
import math
import shutil
import sys
from pathlib import Path

from support import ROOT, Case, summary, write_dump

sys.path.append(str(ROOT / "bench"))
from tensor_files import DESCRIPTIONS, dense_strides, encode, npy_header, pickled, write_pt  # noqa: E402, F401


class Stored:
    """A tensor's file and its entry in dump.json. `content` is the bytes, a file to copy or a function that writes."""

    def __init__(self, content, shape, dtype="float32", values=(1.0, 2.0)):
        numbers = [math.nan] if any(map(math.isnan, values)) else values
        self.content = content
        self.leaf = {"type": "torch.Tensor", "dtype": f"torch.{dtype}", "shape": list(shape), "Max": max(numbers),
                     "Min": min(numbers), "Mean": sum(sorted(numbers)) / len(numbers),
                     "Norm": math.hypot(*sorted(numbers))}

    def write(self, path):
        if isinstance(self.content, bytes):
            path.write_bytes(self.content)
        elif isinstance(self.content, Path):
            shutil.copy(self.content, path)
        else:
            self.content(path)
        return {"data_name": path.name, **self.leaf}


def npy(values, shape=None, dtype="float32"):
    shape = (len(values),) if shape is None else shape
    return Stored(npy_header(DESCRIPTIONS[dtype], shape) + encode(values, dtype), shape, dtype, values)


def pt(storage, shape=None, dtype="float32", **layout):
    shape = (len(storage),) if shape is None else shape
    return Stored(lambda path: write_pt(path, pickled(dtype, shape, **layout), encode(storage, dtype)), shape, dtype,
                  storage)


def write_tensor_dump(folder, calls, task="tensor"):
    """`calls` maps a node's name to its inputs and its outputs."""
    files = folder / "dump_tensor_data"
    files.mkdir(parents=True)

    def leaves(name, tensors):
        return [tensor.write(files / f"{name}.{index}.pt") for index, tensor in enumerate(tensors)]

    return write_dump(folder, {name: {"input_args": leaves(f"{name}.input", inputs), "input_kwargs": {},
                                      "output": leaves(f"{name}.output", outputs)}
                               for name, (inputs, outputs) in calls.items()}, task=task)


def swapped(values, i=1, j=2):
    values = list(values)
    values[i], values[j] = values[j], values[i]
    return values


def reference(target, golden):
    errors = [abs(a - b) for a, b in zip(target, golden)]
    relative = [error / (abs(b) or 2 ** -23) for error, b in zip(errors, golden)]
    norms = math.hypot(*target), math.hypot(*golden)
    return {"Cosine": math.fsum(a * b for a, b in zip(target, golden)) / norms[0] / norms[1],
            "EucDist": math.hypot(*errors), "MaxAbsErr": max(errors), "MaxRelativeErr": max(relative),
            "One Thousandth Err Ratio": sum(r < 0.001 for r in relative) / len(errors),
            "Five Thousandths Err Ratio": sum(r < 0.005 for r in relative) / len(errors),
            "RelativeL2Err": math.hypot(*errors) / norms[1]}


class TensorCase(Case):
    def dumps(self, target, golden, **options):
        return [write_tensor_dump(self.new_folder(), calls, **options) for calls in (target, golden)]

    def outputs(self, *pairs):
        """Two dumps with a call Torch.mul.N.forward for each (target, golden) output."""
        return self.dumps(*({f"Torch.mul.{index}.forward": ([], [pair[side]]) for index, pair in enumerate(pairs)}
                            for side in range(2)))

    def metrics(self, *pairs, words=()):
        nodes = self.vis("compare", *self.outputs(*pairs), *words)["NPU"]["node"]
        return [next(iter(nodes[f"Torch.mul.{index}.forward"]["output_data"].values())) for index in range(len(pairs))]

    def judged(self, target, golden, *words):
        return summary("compare", *self.dumps(target, golden), *words)
