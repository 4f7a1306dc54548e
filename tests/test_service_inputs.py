"""Kernel dumps and msprobe's results give through the service what they give on the command line."""
import contextlib
import json
import shutil
import sqlite3

from kernels import CONV, MATMUL, MODEL, chain, write_adump, write_profile
from servicing import PAIR, TOKEN, ServiceCase, tar
from support import EXAMPLE_FAULT, fixture, run, summary
from tensor_runs import npy, write_tensor_dump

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


def outcome(found):
    return (found["verdict"], len(found["problems"]), [(graph["step"], graph["rank"]) for graph in found["graphs"]],
            [suspect["node"] for suspect in found["suspects"]])


class Sent(ServiceCase):
    LAYOUTS = ("rank_{rank}/20250101120000/step_{step}", "rank_{rank}/net/0/{step}",
               "step{step}/20250101120000/{rank}", "20250101120000/{rank}/model/1/{step}",
               "{step}/20250101120000/{rank}/model/1/{step}")

    def setUp(self):
        super().setUp()
        self.service = self.serve()

    def submit(self, *words, expect=(0, 1)):
        return run("submit", self.service.url, *words, "--wait", "--json", env={"PRECIGRAPH_TOKEN": TOKEN},
                   cwd=self.root, expect=expect)

    def submitted(self, *words):
        return outcome(json.loads(self.submit(*words).stdout))

    def kernel_runs(self):
        """A sound target of one step and rank, its data folder, and a golden run of several."""
        for index, layout in enumerate(self.LAYOUTS):
            target, golden = self.root / f"npu{index}", self.root / f"gpu{index}"
            for step, rank in ((4, 2), (5, 2), (5, 3)):
                write_adump(golden / layout.format(step=step, rank=rank), chain(MODEL, wrong=0 if rank == 2 else None))
            yield target, write_adump(target / layout.format(step=5, rank=3), chain(MODEL)), golden

    def test_any_part_of_a_kernel_dump_keeps_its_step_and_rank(self):
        for _, data, golden in self.kernel_runs():
            for part in (data, data / "statistic.csv"):
                self.assertEqual(self.submitted(part, golden), ("pass", 0, [(5, 3)], []), part)
            self.assertEqual(self.submitted(data.parent, "--alone"), outcome(summary("build", data.parent)))

    def test_an_archive_of_one_step_and_rank_lacks_the_others(self):
        for target, _, golden in self.kernel_runs():
            for name in (".", "work/dump"):
                done = self.service.compare(target=self.service.upload(tar((name, target))), golden=golden.name)
                self.assertEqual(outcome(done["summary"]), ("error", 2, [(5, 3)], []), target)

    def test_a_numbered_folder_around_a_dump_is_only_wrapping(self):
        done = self.service.compare(target=self.service.upload(tar(("1234", self.root / "target"))))
        self.assertEqual(done["first_suspect"], EXAMPLE_FAULT)
        for build in ("7", "8"):
            self.submit(shutil.copytree(self.root / "golden", self.root / build / "dump"), "--alone")
        self.assertEqual(len(self.stored("uploads")), 2)

    def test_a_link_may_name_the_step(self):
        (self.root / "step5").symlink_to("golden/step0")
        self.assertEqual(self.submitted("step5", "--alone")[2], [(5, 0)])

    def test_saved_matches_go_with_a_vis_or_vis_db(self):
        run("compare", "target", "golden", "-o", "made", "--format", "vis,vis.db", cwd=self.root, expect=1)
        made = self.root / "made"
        (made / "compare_other.vis.config").write_text("not for sending")
        for name, config in (("compare_step0_rank0.vis", "compare_step0_rank0"), ("compare.vis.db", "compare_0_0")):
            saved = made / f"{config}.vis.config"
            saved.write_text(json.dumps({EXAMPLE_FAULT: None}))
            upload = self.service.upload(tar((name, made / name), (saved.name, saved)))
            for found in (json.loads(self.submit(made / name).stdout),
                          self.service.compare({"result": upload})["summary"]):
                self.assertIn("1 of its 1 entries", found["notices"][0])
            saved.unlink()
        with contextlib.closing(sqlite3.connect(made / name, isolation_level=None)) as plugin:
            plugin.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0")
            plugin.execute("UPDATE tb_nodes SET modified = 1, matched_node_link = '[]' WHERE node_name = ?",
                           (EXAMPLE_FAULT,))
            self.assertNotIn(EXAMPLE_FAULT, self.submitted(made / name)[3])
        self.assertEqual(list(self.data.rglob("compare_other*")), [])

    def test_a_run_that_overwrote_its_baseline_is_no_pass(self):
        self.submit("golden", "--remote", "--alone", "--promote", "main", expect=0)
        self.submit("target", "--remote", "--baseline", "main", expect=1)
        (self.root / "latest").symlink_to("golden")
        for target in ("golden", "./golden/", "latest"):
            self.assertIn("own folder", self.submit(target, "--remote", "--baseline", "main", expect=2).stderr)

    def test_only_filters_take_lists(self):
        for value in ([], ["error", "never"]):
            self.assertIn("not a list",
                          self.service.refusal(400, "POST", "comparisons", {**PAIR, "options": {"fail-on": value}}))


class Described(ServiceCase):
    """Service.get holds each reply against the OpenAPI document."""

    def test_pictures_and_trends(self):
        for name, values in (("a", [1, 2, 3]), ("b", [1, 2, 5])):
            write_tensor_dump(self.root / name, {"Torch.mul.0.forward": ([], [npy(values)])})
        service = self.serve()
        graph = f"comparisons/{service.compare(target='a', golden='b')['id']}/graphs/0/0"
        query = "node=Torch.mul.0.forward&slot=output.0"
        self.assertEqual(service.get(f"{graph}/pictures?{query}")["worst"][0]["index"], [2])
        self.assertEqual(service.get(f"{graph}/trend?{query}&along=steps")["items"][0]["golden"]["Max"], 5)

    def test_peers_and_merges(self):
        for name in ("tp2-sp-scale", "tp2-sp"):
            shutil.copytree(fixture(f"parallel/{name}"), self.root / name)
        service = self.serve()
        layouts = {"target-layout": "tp=2", "golden-layout": "tp=2"}
        for options, text, field in (({}, "Distributed", "peers"), (layouts, "Linear", "merge")):
            id = service.compare(target="tp2-sp-scale", golden="tp2-sp", options=options)["id"]
            graph = f"comparisons/{id}/graphs/0/0"
            hits = service.get(f"{graph}/search?q={text}&side=target")["items"]
            self.assertTrue(service.get(f"{graph}/node?node={hits[-1]['row']['target']['name']}")["target"][field])
