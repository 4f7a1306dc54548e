"""The result folder: what it holds, what survives in it, and exports from it."""
import os
import resource
import shutil
import signal

from support import EXAMPLE_GOLDEN, EXAMPLE_TARGET, Case, forward, read_json, run, summary, write_dump

OP = "Torch.op.0.forward"


def contents(folder, pattern="*"):
    return {path.name: path.read_bytes() for path in folder.glob(pattern)}


class Results(Case):
    def setUp(self):
        super().setUp()
        self.output = self.folder / "new" / "result"
        self.run_folder = self.folder / "run"
        for step in (0, 1):
            write_dump(self.run_folder / f"step{step}/rank0", {OP: forward()})

    def compare(self, *options, expect=0, **settings):
        return run("compare", self.run_folder, self.run_folder, "-o", self.output, *options, expect=expect, **settings)

    def export(self, *options, expect=0):
        self.exported = self.new_folder()
        return run("export", self.output, "--format", "vis", "-o", self.exported, *options, expect=expect)

    def test_it_holds_the_printed_summary_and_a_file_for_each_graph(self):
        self.assertEqual(self.compare("--json").stdout, (self.output / "summary.json").read_text())
        graphs = read_json(self.output / "summary.json")["graphs"]
        self.assertCountEqual(contents(self.output), ["summary.json", graphs[0]["file"], graphs[1]["file"]])

    def test_export_needs_no_dumps_and_equals_direct_output(self):
        for command, count in (("compare", 2), ("build", 1)):
            for options in ([], ["--complete-stack"]):
                dumps = [shutil.copytree(path, self.new_folder() / "dump") for path in (EXAMPLE_TARGET, EXAMPLE_GOLDEN)]
                first = self.new_folder()
                run(command, *dumps[:count], "-o", first, "--format", "vis", *options, expect=(0, 1))
                for dump in dumps:
                    shutil.rmtree(dump)
                self.output = first.rename(f"{first} moved")
                self.export(*options)
                self.assertEqual(list(contents(self.exported)), [f"{command}_step0_rank0.vis"])
                self.assertTrue(contents(self.exported) == contents(self.output, "*.vis"))

    def test_the_same_input_gives_the_same_bytes_with_any_number_of_threads(self):
        for threads in (1, 5):
            run("compare", EXAMPLE_TARGET, EXAMPLE_GOLDEN, "-o", self.folder / str(threads), "--format", "vis",
                "--threads", threads, expect=1)
        self.assertTrue(contents(self.folder / "1") == contents(self.folder / "5"))

    def test_an_earlier_result_survives_unreadable_input(self):
        self.compare("--format", "vis")
        before = contents(self.output)
        write_dump(self.run_folder / "step0/rank0", {OP: forward([3.0])})
        (self.run_folder / "step1/rank0/dump.json").write_text("damaged")
        self.compare("--format", "vis", "--threads", 1, expect=2)
        self.assertEqual(contents(self.output), before)

    def test_an_earlier_result_survives_a_failed_write(self):
        def limit_file_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

        self.compare()
        before = contents(self.output)
        self.assertIn("cannot write", self.compare("--match", "exact", expect=2, preexec_fn=limit_file_size).stderr)
        self.assertEqual(contents(self.output), before)

    def test_a_new_result_replaces_the_earlier_graphs_and_leaves_other_files(self):
        self.compare()
        (self.output / "notes.graph").write_text("mine")
        graph = summary("build", self.run_folder / "step1", "-o", self.output)["graphs"][0]
        self.assertCountEqual(contents(self.output), ["summary.json", graph["file"], "notes.graph"])

    def test_what_a_killed_job_left_is_removed_once_it_is_old(self):
        output = self.new_folder()
        kept = [".precigraph-backup", ".precigraph-staging-active"]
        for name in (".precigraph-staging-killed", *kept):
            (output / name).mkdir()
            (output / name / "file").touch()
            if "active" not in name:
                os.utime(output / name, (0, 0))
        run("build", EXAMPLE_GOLDEN, "-o", output, expect=0)
        self.assertEqual(sorted(path.name for path in output.glob(".*")), kept)

    def test_another_programs_summary_is_not_overwritten(self):
        self.output.mkdir(parents=True)
        (self.output / "summary.json").write_text('{"loss": 1}')
        self.assertIn("move it, or write elsewhere", self.compare(expect=2).stderr)
        self.assertEqual(contents(self.output), {"summary.json": b'{"loss": 1}'})

    def test_a_file_in_the_folders_place_is_refused(self):
        self.output = self.run_folder / "step0/rank0/dump.json"
        self.assertIn("cannot create the folder", self.compare(expect=2).stderr)

    def test_damage_anywhere_in_a_graph_file_is_refused(self):
        self.compare()
        (path,) = self.output.glob("step0-*.graph")
        clean = path.read_bytes()
        places = [0, clean.index(b"ranked"), clean.index(b"notice"), *range(20, len(clean), 397), len(clean) - 1]
        for damaged in [b"", clean[:-1], *(clean[:at] + bytes([clean[at] ^ 1]) + clean[at + 1:] for at in places)]:
            path.write_bytes(damaged)
            self.assertIn(f"{path} is damaged", self.export(expect=2).stderr)

    def test_a_result_of_a_newer_version_asks_for_an_upgrade(self):
        self.compare()
        (path,) = self.output.glob("step0-*.graph")
        path.write_bytes(path.read_bytes().replace(b"PGGRAPH\n\x01", b"PGGRAPH\n\x63"))
        self.assertIn("upgrade to open it", self.export(expect=2).stderr)
        (self.output / "summary.json").write_text('{"schema": 99}')
        self.assertIn("upgrade to open it", self.export(expect=2).stderr)

    def test_a_summary_cannot_name_files_outside_its_folder(self):
        self.compare()
        path = self.output / "summary.json"
        path.write_text(path.read_text().replace('"step0-', '"../result/step0-'))
        self.assertIn("is not the summary of a precigraph result", self.export(expect=2).stderr)

    def test_a_dump_is_not_a_result(self):
        self.output = self.run_folder
        self.assertIn("has no summary.json", self.export(expect=2).stderr)
