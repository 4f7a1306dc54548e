"""Run, step and worker folders, and which of them are compared."""
import json

from support import Case, forward, run, summary, write_dump

OP = "Torch.op.0.forward"


class Folders(Case):
    def run_folder(self, *workers, faulty=(), blank=()):
        folder = self.new_folder()
        for worker in (*workers, *faulty):
            write_dump(folder / worker, {OP: forward([1.0], [9.0 if worker in faulty else 2.0])})
        for worker in blank:
            write_dump(folder / worker, {})
        return folder

    def places(self, *words, expect=0):
        self.result = summary(*words, expect=expect)
        return [(graph["step"], graph["rank"]) for graph in self.result["graphs"]]

    def test_all_steps_and_ranks_go_in_numeric_order_with_a_file_each(self):
        workers = ["step10/rank10", "step10/rank2", "step2/rank10"]
        target, golden = self.run_folder(*workers, faulty=["step2/rank2"]), self.run_folder(*workers, "step2/rank2")
        places = self.places("compare", target, golden, "-o", self.folder / "out", "--format", "vis", expect=1)
        self.assertEqual(places, [(2, 2), (2, 10), (10, 2), (10, 10)])
        self.assertEqual([graph["verdict"] for graph in self.result["graphs"]], ["error", "pass", "pass", "pass"])
        self.assertEqual([(suspect["step"], suspect["rank"]) for suspect in self.result["suspects"]], [(2, 2)])
        self.assertCountEqual([path.name for path in (self.folder / "out").glob("*.vis")],
                              [f"compare_step{step}_rank{rank}.vis" for step, rank in places])

    def test_the_earliest_step_ranks_first_with_any_number_of_threads(self):
        workers = [f"step{step}/rank{rank}" for step in range(4) for rank in range(3)]
        pair = self.run_folder(*workers[:4], faulty=workers[4:]), self.run_folder(*workers)
        alone = summary("compare", *pair, "--threads", 1)
        self.assertEqual((alone["suspects"][0]["step"], alone["suspects"][0]["rank"]), (1, 1))
        self.assertEqual(summary("compare", *pair, "--threads", 7), alone)

    def test_a_path_is_a_run_a_step_a_worker_or_its_dump(self):
        folder = self.run_folder("step3/rank5")
        for path in ("", "/", "/step3", "/step3/", "/step3/rank5", "/step3/rank5/.", "/step3/rank5/dump.json"):
            self.assertEqual(self.places("compare", f"{folder}{path}", f"{folder}{path}"), [(3, 5)])
        for path in (".", "dump.json"):
            graph = json.loads(run("build", path, "--json", cwd=folder / "step3/rank5").stdout)["graphs"][0]
            self.assertEqual((graph["step"], graph["rank"]), (3, 5))

    def test_rank_and_proc_folders_are_rank_0(self):
        for worker in ("rank", "rank0", "proc999"):
            pair = self.run_folder(f"step0/{worker}"), self.run_folder("step0/proc12")
            self.assertEqual(self.places("compare", *pair), [(0, 0)])

    def test_mindspores_pynative_folder_is_looked_into(self):
        self.assertEqual(self.places("build", self.run_folder("pynative/step1/rank0")), [(1, 0)])

    def test_folders_of_one_depth_are_compared_whatever_their_numbers(self):
        target, golden = self.run_folder("step3/rank1"), self.run_folder("step0/rank0", "step1/rank1")
        self.assertEqual(self.places("compare", target / "step3/rank1", golden / "step0/rank0"), [(3, 1)])
        self.assertEqual(self.places("compare", target / "step3", golden / "step1"), [(3, 1)])

    def test_a_deeper_folder_selects_its_step_and_rank_from_the_other_run(self):
        folder = self.run_folder("step0/rank0", "step1/rank0", faulty=["step1/rank1"])
        self.assertEqual(self.places("compare", folder / "step1/rank1", folder), [(1, 1)])
        self.assertEqual(self.places("compare", folder, folder / "step1"), [(1, 0), (1, 1)])
        self.assertIn("same depth on both sides", self.refused("compare", self.dump({OP: forward()}), folder))

    def test_a_step_or_rank_on_one_side_only_is_an_error_and_the_rest_is_compared(self):
        for extra, place in (("step1/rank0", "step 1 rank 0"), ("step0/rank1", "step 0 rank 1")):
            more, fewer = self.run_folder("step0/rank0", extra), self.run_folder("step0/rank0")
            for pair, side in (((more, fewer), "target"), ((fewer, more), "golden")):
                self.assertEqual(self.places("compare", *pair, expect=1), [(0, 0)])
                self.assertIn(f"{place} is only in the {side} run", self.result["problems"][0])

    def test_runs_with_nothing_in_common_do_not_pass(self):
        self.assertEqual(self.places("compare", self.run_folder("step0/rank0"), self.run_folder("step1/rank0"),
                                     "-o", self.folder / "out", expect=1), [])

    def test_an_empty_last_step_on_both_sides_is_named_and_skipped(self):
        blank, bare = self.run_folder("step0/rank0", blank=["step1/rank0"]), self.run_folder("step0/rank0")
        (bare / "step1").mkdir()
        for pair in ((blank, blank), (blank, bare), (bare, bare)):
            self.assertEqual(self.places("compare", *pair), [(0, 0)])
            self.assertIn("step 1 is empty on both sides, and was skipped", self.result["notices"])

    def test_any_other_empty_step_is_an_error(self):
        full = self.run_folder("step0/rank0", "step1/rank0")
        last = self.run_folder("step0/rank0", blank=["step1/rank0"])
        first, only = self.run_folder("step1/rank0", blank=["step0/rank0"]), self.run_folder(blank=["step0/rank0"])
        for pair in ((last, full), (full, last), (first, first), (only, only)):
            self.assertIn("has no records", summary("compare", *pair, expect=1)["problems"][0])

    def test_a_cut_last_step_is_not_taken_for_an_empty_one(self):
        folder = self.run_folder("step0/rank0", blank=["step1/rank0"])
        for text in ("", '{"task": "statistics", "data": {'):
            (folder / "step1/rank0/dump.json").write_text(text)
            self.assertIn("cut short", summary("compare", folder, folder, expect=1)["problems"][0])

    def test_a_last_step_that_cannot_be_reached_is_not_either(self):
        for link in ("step1", "step1/rank0", "step1/rank0/dump.json"):
            folder = self.run_folder("step0/rank0")
            (folder / link).parent.mkdir(parents=True, exist_ok=True)
            (folder / link).symlink_to("/unmounted/disk")
            self.assertIn(f"cannot open {folder / link}", self.refused("compare", folder, folder))

    def test_a_worker_that_wrote_nothing_is_an_error(self):
        folder = self.run_folder("step0/rank0")
        (folder / "step0/rank1").mkdir()
        self.assertIn("rank1/dump.json is missing", summary("compare", folder, folder, expect=1)["problems"][0])

    def test_two_runs_into_one_folder_are_refused_but_a_leftover_is_not(self):
        self.assertIn("are both rank 0", self.refused("build", self.run_folder("step0/proc1", "step0/proc2")))
        folder = self.run_folder("step0/rank0")
        (folder / "step0/proc7").mkdir()
        self.assertEqual(self.places("build", folder), [(0, 0)])

    def test_a_path_without_a_dump_is_refused_with_a_remedy(self):
        folder = self.run_folder("step0/rank0")
        self.assertIn("check the path", self.refused("compare", folder, folder / "typo"))
        self.assertIn("holds no dump; name", self.refused("build", self.new_folder()))
        self.assertIn("is not a dump; name", self.refused("build", folder / "step0/rank0/stack.json"))
