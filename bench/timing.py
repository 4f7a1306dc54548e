"""What the benchmarks share: the program under test, a folder to work in, and the cost of a command."""
import argparse
import shlex
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple, Optional, Sequence, Union

HERE = Path(__file__).resolve().parent
Command = Sequence[Union[str, Path]]

# A small process starts the command, since a child inherits its parent's peak of memory.
STOPWATCH = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    peak: float  # bytes


def measure(command: Command, folder: Optional[Path] = None, verdicts: Sequence[int] = (0, 1)) -> Cost:
    """Ends the benchmark unless the exit status is one of the verdicts."""
    done = subprocess.run([sys.executable, "-S", "-c", STOPWATCH, *command], cwd=folder, capture_output=True,
                          check=False)
    if done.returncode not in verdicts or not done.stdout:
        sys.exit(f"{shlex.join(map(str, command))[:500]} failed:\n{done.stderr.decode(errors='replace')[-2000:]}")
    return Cost(*map(float, done.stdout.split()))


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*(statistics.median(column) for column in zip(*costs)))


def least(costs: Iterable[Cost]) -> Cost:
    return Cost(*(min(column) for column in zip(*costs)))


def size_of(*folders: Path) -> int:
    return sum(path.stat().st_size for folder in folders for path in folder.rglob("*") if path.is_file())


def new_parser(description: Optional[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--bin", type=lambda path: Path(path).resolve(), default=HERE.parent / "build" / "precigraph")
    return parser


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Lies in TMPDIR."""
    with tempfile.TemporaryDirectory(prefix="precigraph-bench-") as name:
        yield Path(name)
