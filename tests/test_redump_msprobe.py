"""The whole loop with msprobe itself: statistics, redump, tensors. Needs PyTorch and msprobe in $MSPROBE_PYTHON."""
import json
import os
import subprocess
import unittest

from support import Case, run, summary

PYTHON = os.environ.get("MSPROBE_PYTHON")
# Each dump needs a process of its own, since msprobe's debugger is a singleton.
TRAINING = """
import sys, torch
from msprobe.pytorch import PrecisionDebugger
from torch.utils._python_dispatch import TorchDispatchMode

class WrongSilu(TorchDispatchMode):
    calls = 0
    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        result = op(*args, **(kwargs or {}))
        self.calls += op is torch.ops.aten.silu.default
        wrong = sys.argv[2] == "target" and op is torch.ops.aten.silu.default and self.calls == 5
        return torch.ops.aten.mul.Tensor(result, 1.05) if wrong else result

debugger, device = PrecisionDebugger(config_path=sys.argv[1]), WrongSilu()
torch.manual_seed(0)
model = torch.nn.Sequential(*(layer for _ in range(3) for layer in (torch.nn.Linear(32, 32), torch.nn.SiLU())))
for step in range(2):
    batch = torch.randn(16, 32)
    debugger.start(model=model)
    with device:
        model(batch).sum().backward()
    debugger.stop()
    debugger.step()
"""


@unittest.skipUnless(PYTHON, "set MSPROBE_PYTHON to a Python that has PyTorch and msprobe")
class WithMsprobe(Case):
    def train(self, config, side):
        subprocess.run([PYTHON, "-c", TRAINING, config, side], cwd=self.folder, check=True, capture_output=True)

    def test_the_written_configuration_gives_the_same_culprit_from_tensors(self):
        for side in "target", "golden":
            (self.folder / "first.json").write_text(json.dumps({
                "task": "statistics", "dump_path": side, "rank": [], "step": [], "level": "mix", "risk_level": "ALL",
                "statistics": {"scope": [], "list": [], "data_mode": ["all"], "summary_mode": "statistics"}}))
            self.train("first.json", side)
        first = summary("compare", self.folder / "target", self.folder / "golden", "-o", self.folder / "result")
        culprit = first["suspects"][0]
        self.assertEqual((culprit["node"], culprit["step"]), ("Functional.silu.1.forward", 1))
        for name, options in ("list", []), ("range", ["--range"]):
            run("redump", self.folder / "result", "-o", self.folder / "next", "--dump-path", name, *options, expect=0)
            self.train("next/config.json", "target")
            self.train("next/golden/config.json", "golden")
            second = summary("compare", self.folder / name / "target", self.folder / name / "golden")
            self.assertEqual([(graph["step"], graph["basis"]) for graph in second["graphs"]], [(1, "tensor")])
            self.assertEqual((second["suspects"][0]["node"], second["problems"]), (culprit["node"], []))
