"""run.py BUILD_FOLDER [LIBFUZZER_OPTION...]: runs each fuzz target from the inputs of seeds.py.

Without options the run is short and seeded. Inputs that fail are kept in BUILD_FOLDER.
"""
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from seeds import WORDS, make_seeds
from support import ENVIRONMENT

SHORT_RUNS = {"fuzz_dump": 10_000, "fuzz_result": 20_000, "fuzz_overrides": 20_000, "fuzz_tensor": 30_000,
              "fuzz_vis": 10_000, "fuzz_kernels": 3_000, "fuzz_vis_db": 1_000, "fuzz_archive": 2_000,
              "fuzz_folder": 1_000, "fuzz_ranks": 600, "fuzz_words": 2_000, "fuzz_request": 10_000}


def main(build, *options):
    # The targets make and remove files for each input, and would spend most of their time waiting for a disk.
    with tempfile.TemporaryDirectory(prefix="precigraph-fuzz-", dir="/dev/shm") as folder:
        work = Path(folder)
        (work / "words").write_text("".join('"' + "".join(f"\\x{ord(c):02x}" for c in word) + '"\n' for word in WORDS))
        environment = dict(ENVIRONMENT, TMPDIR=folder, PRECIGRAPH_FUZZ_INPUTS=folder)
        for name, seeds in make_seeds(work).items():
            (work / name).mkdir()
            for index, seed in enumerate(seeds):
                (work / name / str(index)).write_bytes(seed)
            done = subprocess.run(
                [f"{build}/tests/{name}", work / name, f"-dict={work}/words", f"-artifact_prefix={build}/{name}-",
                 "-timeout=30", "-max_len=16384", "-verbosity=0", "-print_final_stats=1", "-close_fd_mask=3",
                 *(options or ["-seed=1", f"-runs={SHORT_RUNS[name]}"])],
                env=environment, stderr=subprocess.PIPE, text=True, errors="replace", check=False)
            if done.returncode:
                sys.exit(f"{name} failed:\n{done.stderr[-8000:]}")
            print(name, "passed on", re.search(r"executed_units: (\d+)", done.stderr)[1], "inputs", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
