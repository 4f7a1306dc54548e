"""Kernel dumps and msprobe's results give through the service what they give on the command line."""
import shutil

from kernels import CONV, MATMUL, MODEL, chain, write_adump, write_profile
from servicing import ServiceCase
from support import run

OUTSIDE = "leads outside"


class KernelLinks(ServiceCase):
    def test_a_rank_that_cannot_be_reached_is_no_pass(self):
        for side, kernels in (("npu", chain(MODEL, wrong=MATMUL)), ("gpu", chain(MODEL))):
            write_adump(self.root / side / "rank_0/20250101120000/step_0", chain(MODEL))
            write_adump(self.folder / "beside" / side / "20250101120000/step_0", kernels)
            (self.root / side / "rank_1").symlink_to(self.folder / "beside" / side)
        run("compare", "npu", "gpu", cwd=self.root, expect=1)
        self.assertIn(OUTSIDE, self.serve().compare(target="npu", golden="gpu")["error"])
        shutil.rmtree(self.folder / "beside")
        self.assertIn("rank_1", run("compare", "npu", "gpu", cwd=self.root, expect=2).stderr)

    def test_the_search_for_a_profile_lists_nothing_outside(self):
        write_adump(self.root / "npu", chain(MODEL))
        write_profile(self.folder / "beside" / "op_summary_private.csv", [(CONV, "AI_CORE", 1)])
        (self.root / "profile").mkdir()
        (self.root / "profile" / "device").symlink_to(self.folder / "beside")
        service, order = self.serve(), {"target": "npu", "options": {"profile": "profile"}}
        self.assertIn("holds no op_summary*.csv", service.compare(order)["error"])
        write_profile(self.root / "profile" / "a" / "b" / "op_summary_1.csv", [(CONV, "AI_CORE", 1)])
        self.assertIn("1 of the 7 kernels", service.compare(order)["summary"]["notices"][0])
