"""Writes dumps the way a model makes them: calls inside modules, with counters and parents filled in."""
import collections
import contextlib

from support import Case, frame, scalar, summary, tensor, write_dump


def leaf(value):
    """A float is a tensor of that norm; (x,) is the scalar x; a dict or None stays as it is."""
    if isinstance(value, tuple):
        return scalar(value[0])
    return tensor(value) if isinstance(value, float) else value


def half(norm, shape=(64, 64)):
    return tensor(norm, shape, "torch.bfloat16", Max=norm / 16, Min=-norm / 20, Mean=0.0)


def indices(count, most=7):
    return tensor(1.0, (count,), "torch.int64", Max=most, Min=0, Mean=None, Norm=None)


class Run:
    def __init__(self, **header):
        self.data, self.construct, self.stack, self.header = {}, {}, {}, header
        self.calls, self.open = collections.Counter(), [None]

    def _count(self, stem):
        self.calls[stem] += 1
        return self.calls[stem] - 1

    def api(self, stem, inputs, outputs, line=None, **kwargs):
        name = f"{stem}.{self._count(stem)}.forward"
        self.construct[name] = self.open[-1]
        self.data[name] = {"input_args": [leaf(v) for v in inputs], "output": [leaf(v) for v in outputs],
                           "input_kwargs": {key: leaf(v) for key, v in kwargs.items()}}
        if line:
            self.stack[name] = [frame(line=line, code=f"line_{line}()")]
        return name

    @contextlib.contextmanager
    def module(self, stem, inputs, outputs, prefix="Module", **parameters):
        name = f"{prefix}.{stem}.forward.{self._count(stem)}"
        self.construct[name] = self.open[-1]
        self.open.append(name)
        yield name
        self.open.pop()
        self.data[name] = {"input_args": [leaf(v) for v in inputs], "input_kwargs": {},
                           "output": [leaf(v) for v in outputs],
                           "parameters": {key: leaf(v) for key, v in parameters.items()}}

    def linear(self, path, x, weight, y):
        with self.module(f"{path}.Linear", [x], [y], weight=weight):
            return self.api("Functional.linear", [x, weight], [y])

    def backward(self, forward_name, inputs, outputs):
        name = forward_name.replace(".forward", ".backward")
        self.construct[name] = None
        self.data[name] = {"input": [leaf(v) for v in inputs], "output": [leaf(v) for v in outputs]}
        return name

    def write(self, folder):
        return write_dump(folder, self.data, self.construct, self.stack, **self.header)


def chain(*steps, **header):
    """A run of top-level calls, each (stem, inputs, outputs) or with a dict of keywords as well."""
    run = Run(**header)
    for stem, inputs, outputs, *kwargs in steps:
        run.api(stem, inputs, outputs, **(kwargs[0] if kwargs else {}))
    return run


class RunCase(Case):
    def written(self, *runs):
        return [run.write(self.new_folder()) for run in runs]

    def compare(self, target, golden, *words):
        return summary("compare", *self.written(target, golden), *words)

    def nodes(self, target, golden, *words):
        return self.vis("compare", *self.written(target, golden), *words)["NPU"]["node"]

    def partners(self, target, golden, *words):
        return {name: (node["matched_node_link"] or [None])[-1]
                for name, node in self.nodes(target, golden, *words).items() if "." in name and "Apis_" not in name}

    def file(self, name, text):
        path = self.new_folder() / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def assert_suspects(self, result, *expected):
        """Each is (node, verdict, finding)."""
        self.assertEqual([(s["node"], s["verdict"], s["finding"]) for s in result["suspects"]], list(expected))
