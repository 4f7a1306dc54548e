#!/usr/bin/env python3
"""Writes a seeded pair of dumps with one known fault: OUT/target, OUT/golden and OUT/truth.json.

The target's statistics carry rounding noise, and from the faulty call on, its error.
"""
import argparse
import json
import math
import os
import random
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Optional, Sequence, TextIO

Shape = tuple[int, ...]
HIDDEN: Shape = (2, 128, 256)
FAULT, INHERITED, NOISE = 0.05, 0.02, 2e-7  # relative errors
FAULTY_OP = "Functional.silu"
FRAMEWORK = "/usr/lib/python3/dist-packages/torch/nn/modules/module.py"


class Tensor(NamedTuple):
    text: str  # as dump.json has it
    shape: Shape
    error: float


def listed(tensors: Sequence[Tensor]) -> str:
    return "[\n" + ",\n".join([tensor.text for tensor in tensors]) + "\n   ]"


class Recorder:
    """Writes one worker's files in msprobe 26's layout. Both sides draw the same numbers from one seed."""

    def __init__(self, dump: TextIO, seed: str, noisy: bool, fault_after: float) -> None:
        self.dump = dump
        self.draw = random.Random(seed).random
        self.draw_noise = random.Random(seed + " noise").random
        self.noise = NOISE if noisy else 0.0
        self.fault_after = fault_after  # a count of nodes
        self.fault: Optional[str] = None
        self.nodes = 0
        self.calls: Counter[str] = Counter()
        self.construct: dict[str, Optional[str]] = {}
        self.stacks: dict[tuple[str, int], list[str]] = {}
        self.open_modules: list[str] = []
        self.weights: dict[str, Tensor] = {}
        self.tape: list[Callable[[Tensor], Tensor]] = []  # the backward pass, in reverse
        self.unique = False  # no two calls share a stack

    def tensor(self, shape: Shape, error: float = 0.0, exact: bool = False) -> Tensor:
        draw, rms = self.draw, 0.5 + self.draw()
        stats = [rms * (3 + draw()), -rms * (3 + draw()), rms * (draw() - 0.5) / 10, rms * math.prod(shape) ** 0.5]
        if self.noise and not exact:
            stats = [stat * (1 + error + self.noise * (self.draw_noise() - 0.5)) for stat in stats]
        sizes = ",\n      ".join(map(str, shape))
        return Tensor(f'    {{\n     "type": "torch.Tensor",\n     "dtype": "torch.float32",\n     "shape": [\n'
                      f'      {sizes}\n     ],\n     "Max": {stats[0]!r},\n     "Min": {stats[1]!r},\n'
                      f'     "Mean": {stats[2]!r},\n     "Norm": {stats[3]!r},\n     "requires_grad": true\n    }}',
                      shape, error)

    def record(self, name: str, members: str) -> None:
        self.dump.write(f'{"," if self.nodes else ""}\n  "{name}": {{\n   {members}\n  }}')
        self.nodes += 1

    def start(self, name: str, line: Optional[int] = None) -> None:
        self.construct[name] = self.open_modules[-1] if self.open_modules else None
        if line is not None:
            code = name.split(".")[1 if name.endswith("forward") else -4]
            self.stacks.setdefault((code, len(self.construct) if self.unique else line), []).append(name)

    def next_call(self, stem: str) -> int:
        self.calls[stem] += 1
        return self.calls[stem] - 1

    def api(self, op: str, *inputs: Tensor, shape: Optional[Shape] = None) -> Tensor:
        stem, error = f"{op}.{self.next_call(op)}", min(max(tensor.error for tensor in inputs), INHERITED)
        if not self.fault and self.nodes >= self.fault_after and op.startswith(FAULTY_OP):
            self.fault, error = f"{stem}.forward", FAULT
        output = self.tensor(shape or inputs[0].shape, error)
        self.start(f"{stem}.forward", 20 + len(op))
        self.record(f"{stem}.forward",
                    f'"input_args": {listed(inputs)},\n   "input_kwargs": {{}},\n   "output": {listed([output])}')

        def backward(arriving: Tensor) -> Tensor:
            produced = [self.tensor(tensor.shape, arriving.error) for tensor in inputs]
            self.start(f"{stem}.backward")
            self.record(f"{stem}.backward", f'"input": {listed([arriving])},\n   "output": {listed(produced)}')
            return produced[0]

        self.tape.append(backward)
        return output

    @contextmanager
    def inside(self, name: str) -> Iterator[None]:
        self.start(name, 100 + len(self.open_modules))
        self.open_modules.append(name)
        yield
        self.open_modules.pop()

    def module(self, path: str, x: Tensor, body: Callable[[Tensor], Tensor]) -> Tensor:
        """`path` ends with the class."""
        stem = f"Module.{path}"
        call, weight = self.next_call(stem), self.weights.get(path)
        arrived: list[Tensor] = []

        def open_backward(arriving: Tensor) -> Tensor:
            self.start(f"{stem}.backward.{call}")
            self.open_modules.append(f"{stem}.backward.{call}")
            arrived.append(arriving)
            return arriving

        def close_backward(produced: Tensor) -> Tensor:
            self.record(self.open_modules.pop(), f'"input": {listed(arrived)},\n   "output": {listed([produced])}')
            if weight:
                gradient = self.tensor(weight.shape, produced.error)
                self.record(f"{stem}.parameters_grad.{call}", f'"weight": {listed([gradient])}')
            return produced

        self.tape.append(close_backward)
        with self.inside(f"{stem}.forward.{call}"):
            output = body(x)
        self.tape.append(open_backward)
        parameters = f',\n   "parameters": {{\n    "weight": {weight.text.lstrip()}\n   }}' if weight else ""
        self.record(f"{stem}.forward.{call}", f'"input_args": {listed([x])},\n   "input_kwargs": {{}},\n'
                                              f'   "output": {listed([output])}{parameters}')
        return output

    def weight(self, path: str, shape: Shape) -> Tensor:
        if path not in self.weights:
            self.weights[path] = self.tensor(shape, exact=True)
        return self.weights[path]

    def backward(self, loss: Tensor) -> None:
        gradient = self.tensor(loss.shape, loss.error)
        while self.tape:
            gradient = self.tape.pop()(gradient)

    def stack_groups(self) -> dict[str, list[list[str]]]:
        outer = [f"File {FRAMEWORK}, line 1784, in _call_impl, \n return forward_call(*args, **kwargs)",
                 "File /workspace/train.py, line 31, in main, \n loss = model(batch)"]
        return {str(index): [names, [f"File /workspace/model.py, line {line}, in forward, \n x = {code}(x)", *outer]]
                for index, ((code, line), names) in enumerate(self.stacks.items())}


def linear(r: Recorder, path: str, x: Tensor, width: int = HIDDEN[-1]) -> Tensor:
    weight = r.weight(f"{path}.Linear", (width, x.shape[-1]))
    return r.module(f"{path}.Linear", x, lambda x: r.api("Functional.linear", x, weight, shape=(*x.shape[:-1], width)))


def norm(r: Recorder, path: str, x: Tensor) -> Tensor:
    weight = r.weight(f"{path}.RMSNorm", x.shape[-1:])
    return r.module(f"{path}.RMSNorm", x, lambda x: r.api(
        "Tensor.__mul__", r.api("Tensor.__mul__", x, r.api("Torch.rsqrt", r.api("Tensor.pow", x))), weight))


def block(r: Recorder, path: str, x: Tensor) -> Tensor:
    def attention(x: Tensor) -> Tensor:
        q, k, v = (linear(r, f"{path}.attn.{name}_proj", x) for name in "qkv")
        scores = r.api("Functional.softmax", r.api("Torch.matmul", q, k))
        return linear(r, f"{path}.attn.o_proj", r.api("Torch.matmul", scores, v))

    def mlp(x: Tensor) -> Tensor:
        gate = r.api(FAULTY_OP, linear(r, f"{path}.mlp.gate_proj", x, 1024))
        return linear(r, f"{path}.mlp.down_proj",
                      r.api("Tensor.__mul__", gate, linear(r, f"{path}.mlp.up_proj", x, 1024)))

    def body(x: Tensor) -> Tensor:
        x = r.api("Tensor.__add__", x, r.module(f"{path}.attn.Attention", norm(r, f"{path}.norm1", x), attention))
        return r.api("Tensor.__add__", x, r.module(f"{path}.mlp.MLP", norm(r, f"{path}.norm2", x), mlp))

    return r.module(f"{path}.Block", x, body)


def layered(r: Recorder, nodes: int) -> None:
    """A transformer of up to 32 layers, forward and backward, over as many micro steps as it takes."""
    blocks = max(1, round(nodes / 79))
    micro_steps = math.ceil(blocks / 32)
    r.fault_after *= (micro_steps // 2 + 0.2) / micro_steps * 2 if blocks > 2 else 0  # within a forward pass
    for _ in range(micro_steps):
        x = r.tensor(HIDDEN, exact=True)
        for layer in range(round(blocks / micro_steps)):
            x = block(r, f"layers.{layer}", x)
        r.backward(x)


def flat(r: Recorder, nodes: int) -> None:
    """One long run of sibling APIs, as in a dump of level L1."""
    x = r.tensor(HIDDEN, exact=True)
    while r.nodes < nodes:
        x = r.api(FAULTY_OP, r.api("Tensor.__mul__", x, r.api("Torch.tanh", x)))
        r.tape.clear()


def deep(r: Recorder, nodes: int) -> None:
    """Towers of modules, each 200 deep."""
    def tower(depth: int, x: Tensor) -> Tensor:
        x = r.api(FAULTY_OP, x)
        return r.module(f"level{depth}.Nest", x, lambda x: tower(depth - 1, x)) if depth else x

    while r.nodes < nodes:
        tower(min(200, nodes // 4), r.tensor(HIDDEN, exact=True))
        r.tape.clear()


def unique(r: Recorder, nodes: int) -> None:
    """No name, shape or stack repeats, and no tensor but from one call to the next: caches cannot help."""
    r.unique = True
    x = r.tensor(HIDDEN, exact=True)
    while r.nodes < nodes:
        n = r.nodes
        x = r.module(f"part{n}.Class{n}", x, lambda x: r.api(f"{FAULTY_OP}{n}", x, shape=(n + 2, 64)))
        r.tape.clear()


def long(r: Recorder, nodes: int) -> None:
    """Names of 500 characters that differ only at their ends."""
    prefix = "wrapped_module." * 33
    x = r.tensor(HIDDEN, exact=True)
    while r.nodes < nodes:
        x = r.module(f"{prefix}layer{r.nodes % 1000}.MLP", x, lambda x: r.api(FAULTY_OP, x))
        r.tape.clear()


SHAPES = {shape.__name__: shape for shape in (layered, flat, deep, unique, long)}
# The target's shape and seed, and the golden run's.
AWKWARD_PAIRS = {**{shape: ((shape, "1"), (shape, "1")) for shape in SHAPES},
                 "all differ": (("layered", "1"), ("layered", "2")), "flat differ": (("flat", "1"), ("flat", "2")),
                 "none match": (("unique", "1"), ("deep", "2")), "flat none": (("flat", "1"), ("unique", "2"))}


def write_worker(folder: Path, shape: str, nodes: int, seed: str, noisy: bool,
                 faulty: bool) -> tuple[int, Optional[str]]:
    """Returns the count of records, and the faulty one."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "dump.json", "w", encoding="utf-8", buffering=1 << 20) as dump:
        dump.write('{\n "task": "statistics",\n "level": "mix",\n "framework": "pytorch",\n'
                   ' "dump_data_dir": null,\n "data": {')
        recorder = Recorder(dump, seed, noisy, nodes / 2 if faulty else math.nan)
        SHAPES[shape](recorder, nodes)
        dump.write("\n }\n}")
    (folder / "construct.json").write_text(json.dumps(recorder.construct, indent=1), encoding="utf-8")
    (folder / "stack.json").write_text(json.dumps(recorder.stack_groups(), indent=1), encoding="utf-8")
    return recorder.nodes, recorder.fault


def write_awkward_pair(out: Path, name: str, nodes: int) -> None:
    with ProcessPoolExecutor() as pool:
        for job in [pool.submit(write_worker, out / side, shape, nodes, seed, side == "target", True)
                    for side, (shape, seed) in zip(("target", "golden"), AWKWARD_PAIRS[name])]:
            job.result()
    os.sync()  # or the writing would go on beside the timing


def generate(out: Path, nodes: int, shape: str = "layered", seed: int = 1, steps: int = 1,
             ranks: int = 1) -> dict[str, object]:
    """The fault is in the last step and rank. Returns what truth.json holds."""
    last = steps - 1, ranks - 1
    with ProcessPoolExecutor() as pool:
        jobs = {(side, step, rank): pool.submit(write_worker, out / side / f"step{step}" / f"rank{rank}", shape, nodes,
                                                f"{seed} {step} {rank}", side == "target", (step, rank) == last)
                for step in range(steps) for rank in range(ranks) for side in ("target", "golden")}
    records, fault = {place: job.result() for place, job in jobs.items()}["target", last[0], last[1]]
    truth: dict[str, object] = {"node": fault, "step": last[0], "rank": last[1], "records": records}
    (out / "truth.json").write_text(json.dumps(truth) + "\n", encoding="utf-8")
    return truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--nodes", type=int, default=75_000, help="roughly, for each side, step and rank (75000)")
    parser.add_argument("--shape", choices=SHAPES, default="layered")
    for name in ("seed", "steps", "ranks"):
        parser.add_argument(f"--{name}", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.nodes < 10 or min(arguments.steps, arguments.ranks) < 1:
        parser.error("the least is 10 nodes, one step and one rank")
    print(json.dumps(generate(**vars(arguments))))


if __name__ == "__main__":
    main()
