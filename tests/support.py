"""Helpers for black-box tests of the real binary: $PRECIGRAPH_BIN, or build/precigraph.

Run one file with `python3 -m unittest discover -s tests -p test_tree.py`.
"""
import atexit
import functools
import json
import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("PRECIGRAPH_BIN", ROOT / "build" / "precigraph")).resolve()
FIXTURES = ROOT / "tests" / "fixtures"
EXAMPLE_TARGET, EXAMPLE_GOLDEN = ROOT / "examples" / "target", ROOT / "examples" / "golden"
EXAMPLE_FAULT = "Functional.silu.1.forward"

# A run in the background or under nohup ignores these, and the programs that tests interrupt would inherit that.
for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)

# A sanitizer exits with 1 by default, which is also the verdict "error".
SANITIZER_EXIT = 99
ENVIRONMENT = dict(os.environ, **{
    name: f"{os.environ.get(name, '')}:exitcode={SANITIZER_EXIT}"
    for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS", "TSAN_OPTIONS")})


def run(*words, expect=(0, 1, 2), env=None, **options):
    """Runs the binary; fails unless its exit status is `expect`, or among it."""
    done = subprocess.run([str(word) for word in (BINARY, *words)], capture_output=True, encoding="utf-8",
                          timeout=300, env={**ENVIRONMENT, **(env or {})}, check=False, **options)
    if done.returncode not in (expect if isinstance(expect, tuple) else (expect,)):
        raise AssertionError(f"{words} exited with {done.returncode}, not {expect}:\n{done.stderr}{done.stdout}")
    return done


def summary(*words, expect=(0, 1)):
    """What `precigraph WORDS --json` prints."""
    return json.loads(run(*words, "--json", expect=expect).stdout)


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def read_vis(folder):
    """The only .vis file in a folder."""
    (path,) = Path(folder).glob("*.vis")
    return read_json(path)


@functools.lru_cache(maxsize=None)
def _unpacked(archive):
    folder = tempfile.mkdtemp(prefix="precigraph-fixture-")
    atexit.register(shutil.rmtree, folder)
    subprocess.run(["tar", "-xf", FIXTURES / f"{archive}.tar.xz", "-C", folder], check=True)
    return Path(folder)


def fixture(name):
    """Unpacks once and gives the path of, say, "formats/v26-nan/target". Copy it before changing it."""
    archive, _, rest = name.partition("/")
    return _unpacked(archive) / rest


def tensor(norm=4.0, shape=(4, 4), dtype="torch.float32", **fields):
    """A tensor whose statistics follow from `norm`, so equal norms mean the same tensor."""
    return {"type": "torch.Tensor", "dtype": dtype, "shape": list(shape), "Max": norm / 2, "Min": -norm / 4,
            "Mean": norm / 16, "Norm": norm, "requires_grad": False, **fields}


def scalar(value):
    return {"type": type(value).__name__, "value": value}


def _leaves(values):
    return [tensor(value) if isinstance(value, float) else value for value in values]


def forward(inputs=(1.0,), outputs=(2.0,), kwargs=None, **members):
    """A forward record. A float among the inputs or outputs stands for tensor(float)."""
    return {"input_args": _leaves(inputs), "input_kwargs": kwargs or {}, "output": _leaves(outputs), **members}


def backward(inputs=(1.0,), outputs=(2.0,), **members):
    return {"input": _leaves(inputs), "output": _leaves(outputs), **members}


def frame(path="/work/model.py", line=1, function="forward", code="y = f(x)"):
    return f"File {path}, line {line}, in {function}, \n {code}"


def write_dump(folder, data, construct=None, stack=None, **header):
    """Writes a worker folder and returns it. Without `construct`, every record is at the top level."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    dump = {"task": "statistics", "level": "mix", "framework": "pytorch", "dump_data_dir": None, **header,
            "data": data}
    if construct is None:
        construct = {name: None for name in data if ".parameters_grad" not in name}
    for name, content in (("dump", dump), ("construct", construct), ("stack", stack or {})):
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1), encoding="utf-8")
    return folder


class Case(unittest.TestCase):
    """A test with a folder of its own, `self.folder`."""
    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="precigraph-test-"))
        self.addCleanup(shutil.rmtree, self.folder)

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def dump(self, data, construct=None, stack=None, **header):
        """write_dump() in a new folder."""
        return write_dump(self.new_folder(), data, construct, stack, **header)

    def vis(self, *words):
        """The graph JSON of a `build` or `compare` of one worker."""
        output = self.new_folder()
        run(*words, "-o", output, "--format", "vis", expect=(0, 1))
        return read_vis(output)

    def refused(self, *words):
        """The message of a job that must exit with 2."""
        return run(*words, expect=2).stderr
