"""Files as people save them, files of a killed job and unreadable files."""
import json
import os
import shutil

from support import EXAMPLE_GOLDEN, EXAMPLE_TARGET, Case, forward, frame, read_vis, run, summary, tensor, write_dump

FILES = ("dump.json", "construct.json", "stack.json")
OPS = [f"Torch.op.{call}.forward" for call in range(3)]


class SavedAgain(Case):
    def setUp(self):
        super().setUp()
        self.target = shutil.copytree(EXAMPLE_TARGET, self.folder / "target")
        self.worker = self.target / "step0" / "rank0"

    def assert_as_clean(self, target):
        changed, clean = (self.vis("compare", path, EXAMPLE_GOLDEN) for path in (target, EXAMPLE_TARGET))
        self.assertTrue(changed == clean)
        result = summary("compare", target, EXAMPLE_GOLDEN)
        self.assertEqual((result["problems"], result["notices"]), ([], []))

    def rewrite(self, change):
        for name in FILES:
            (self.worker / name).write_bytes(change((self.worker / name).read_bytes()))
        self.assert_as_clean(self.target)

    def test_a_bom(self):
        self.rewrite(lambda text: b"\xef\xbb\xbf" + text)

    def test_crlf_and_blank_lines_around(self):
        self.rewrite(lambda text: (b"\n" + text + b"\n\n").replace(b"\n", b"\r\n"))

    def test_minified(self):
        self.rewrite(lambda text: json.dumps(json.loads(text), separators=(",", ":")).encode())

    def test_tabs_and_spaced_colons(self):
        self.rewrite(lambda text: json.dumps(json.loads(text), indent="\t", separators=(" ,", " : ")).encode())

    def test_the_header_after_the_data(self):
        dump = json.loads((self.worker / "dump.json").read_text())
        (self.worker / "dump.json").write_text(json.dumps(dict(reversed(dump.items()))))
        self.assert_as_clean(self.target)

    def test_sorted_keys_lose_the_order_of_execution_and_that_is_said(self):
        dump = self.worker / "dump.json"
        dump.write_text(json.dumps(json.loads(dump.read_text()), sort_keys=True))
        self.assertIn(f"{dump} has its keys sorted", summary("compare", self.target, EXAMPLE_GOLDEN)["problems"][0])

    def test_sizes_in_quotes(self):
        for quoted in (lambda shape: [str(size) for size in shape], str):
            text = (EXAMPLE_TARGET / "step0" / "rank0" / "dump.json").read_text()
            dump = json.loads(text, object_hook=lambda leaf: {**leaf, "shape": quoted(leaf["shape"])}
                              if "shape" in leaf else leaf)
            (self.worker / "dump.json").write_text(json.dumps(dump))
            self.assert_as_clean(self.target)

    def test_what_jq_makes_of_nan_and_infinity_does_not_pass(self):
        def saved_again(most):
            result = tensor(Max=most, Min=most and 0.0, Mean=most, Norm=most)
            folder = write_dump(self.new_folder(), {"Torch.log.0.forward": forward([1.0], [result])})
            (folder / "dump.json").write_text(json.dumps(json.loads((folder / "dump.json").read_text()), indent=2))
            return summary("build", folder, expect=1)

        self.assertIn("null statistics, first at Torch.log.0.forward", saved_again(None)["problems"][0])
        self.assertEqual(saved_again(1.7976931348623157e308)["suspects"][0]["finding"], "non-finite")

    def test_a_run_that_ends_early_does_not_pass(self):
        dump = json.loads((EXAMPLE_GOLDEN / "step0" / "rank0" / "dump.json").read_text())
        names = list(dump["data"])
        for kept in (260, 350, 430):
            data = {name: dump["data"][name] for name in names[:kept]}
            (self.worker / "dump.json").write_text(json.dumps({**dump, "data": data}))
            for runs, side in (((self.target, EXAMPLE_GOLDEN), "target"), ((EXAMPLE_GOLDEN, self.target), "golden")):
                self.assertIn(f"the {side} run ends where", summary("compare", *runs, expect=1)["problems"][0])
                self.assertEqual(summary("compare", *runs, "--min-coverage", "40%")["problems"], [])

    def test_a_dump_against_itself_is_remarked_on(self):
        self.assertIn("are the same dump", summary("compare", self.target, self.worker)["notices"][0])

    def test_shapes_spelt_in_other_ways(self):
        def dump(shape):
            return self.dump({OPS[0]: forward([1.0], [{**tensor(), "shape": shape}])})

        for clean, spellings in (([2, 16], (["2", "16"], [2.0, 16.0], "(2, 16)", "[2,16]", "torch.Size([2, 16])")),
                                 ([], ("()", "[]")), ([0, 3], (["0", "3"],))):
            expected = self.vis("compare", dump(clean), dump(clean))
            for shape in spellings:
                self.assertEqual(self.vis("compare", dump(shape), dump(clean)), expected, shape)
        self.assertEqual(summary("compare", dump(["16", "3"]), dump([2, 16]))["verdict"], "error")

    def test_stray_files_and_folders(self):
        for folder in (self.target, self.target / "step0", self.worker):
            for name in (".DS_Store", "._dump.json", "dump_error_info.log", "step7", "rank7", "dump.json.bak"):
                (folder / name).write_text("stray")
            for name in ("__MACOSX", "step0 (copy)", "rank0.old", "steps"):
                (folder / name).mkdir()
        self.assert_as_clean(self.target)

    def test_links_at_every_level(self):
        for index, path in enumerate([self.worker / "dump.json", self.worker, self.target / "step0", self.target]):
            path.symlink_to(path.rename(self.folder / f"moved{index}"))
        self.assert_as_clean(self.target)

    def test_paths_with_spaces_quotes_and_any_bytes(self):
        for name in ('数据 "é" %s\\', os.fsdecode(b"latin\xe9")):
            self.target = self.target.rename(self.folder / name)
            self.assert_as_clean(self.target)


class SmallDump(Case):
    def setUp(self):
        super().setUp()
        self.target, self.golden = (self.dump(dict.fromkeys(OPS, forward()), stack={OPS[0]: [frame()]}) for _ in "ab")

    def compare(self, expect):
        return summary("compare", self.target, self.golden, expect=expect)


class MissingAndCut(SmallDump):
    def test_a_missing_stack_or_construct_file_gives_a_notice(self):
        for count, name in enumerate(FILES[1:], 1):
            (self.target / name).unlink()
            result = self.compare(0)
            self.assertEqual((result["verdict"], result["coverage"], len(result["notices"])), ("pass", 1, count))
            self.assertIn(f"{name} is missing", result["notices"][-1])

    def test_a_cut_dump_yields_its_complete_records(self):
        text = (self.target / "dump.json").read_text()
        (self.target / "dump.json").write_text(text[:text.rindex('"output"')])
        nodes = self.vis("compare", self.target, self.golden)["NPU"]["node"]
        self.assertEqual([len(nodes[name]["input_data"]) for name in OPS], [1, 1, 0])
        self.assertRegex(self.compare(1)["problems"][0], r"dump\.json:\d+: the file is cut short.*dump again")

    def test_no_cut_in_any_file_on_either_side_can_pass(self):
        for path in [self.target / name for name in FILES] + [self.golden / "dump.json"]:
            text = path.read_bytes()
            for size in [*range(0, len(text), len(text) // 15), len(text) - 1]:
                path.write_bytes(text[:size])
                self.assertRegex(self.compare(1)["problems"][0], f"{path.name}:.*cut short", size)
            path.write_bytes(text)

    def test_two_dumps_cut_alike_do_not_pass_nor_does_one_alone(self):
        for folder in (self.target, self.golden):
            os.truncate(folder / "dump.json", (folder / "dump.json").stat().st_size - 1)
        self.assertEqual(self.compare(1)["coverage"], 1)
        self.assertEqual(summary("build", self.target, expect=1)["verdict"], "error")

    def test_a_dump_without_records_is_an_error_and_files_are_still_written(self):
        self.target, output = self.dump({}), self.folder / "out"
        self.assertIn("has no records", self.compare(1)["problems"][0])
        run("compare", self.target, self.target, "-o", output, "--format", "vis", expect=1)
        self.assertEqual(list(read_vis(output)["NPU"]["node"]), ["DefaultModel"])


class Unreadable(SmallDump):
    def assert_refused(self, name, content, message):
        path = self.target / name
        clean = path.read_bytes()
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.assertRegex(self.refused("compare", self.target, self.golden), f"{path}:{message}")
        path.write_bytes(clean)

    def test_the_message_names_file_line_and_remedy(self):
        for name in FILES:
            self.assert_refused(name, '\n\n{"a" 1}', "3: expected ':' but found '1'; .*copy it again")
            self.assert_refused(name, "[]", "1: the document should be an object but is a list; .*dump again")
            self.assert_refused(name, (self.target / name).read_text() + "\n{}", r"\d+: expected the end of the file")

    def test_other_encodings_and_binary_files(self):
        text = (self.target / "dump.json").read_text()
        for content in (text.encode("utf-16"), text.replace("mix", "mé").encode("latin-1"), b"\x1f\x8b\x08", bytes(99)):
            self.assert_refused("dump.json", content, r"\d+: .*found the byte .*UTF-8")

    def test_json_of_another_shape(self):
        self.assert_refused("dump.json", '{"npu_path": "a"}', '1: there is no "data" key')
        self.assert_refused("dump.json", '{"data": []}', '1: "data" should be an object')
        self.assert_refused("dump.json", '{"data": {"a": 1}}', "1: a record should be an object")
        self.assert_refused("dump.json", '{"data": {"a": {},\n"a": {}}}', "2: a has a second record")
        self.assert_refused("construct.json", '{"a": 1}', "1: a node's parent should be text")
        self.assert_refused("construct.json", '{"a": [null, -1]}', "1: -1 is no micro step")
        self.assert_refused("stack.json", '{"a": [1]}', "1: a stack frame should be text")

    def test_a_pipe_a_folder_or_a_broken_link_in_a_files_place(self):
        path = self.target / "stack.json"
        path.unlink()
        for make, remove, message in ((os.mkfifo, os.unlink, "not a regular file"),
                                      (os.mkdir, os.rmdir, "not a regular file"),
                                      (lambda path: path.symlink_to("gone"), os.unlink, "No such file"),
                                      (lambda path: path.symlink_to(path), os.unlink, "symbolic links")):
            make(path)
            self.assertRegex(self.refused("build", self.target), f"{path}.*{message}")
            remove(path)

    def test_control_characters_do_not_reach_the_terminal(self):
        name = "Torch.\x1b[2J\x9b.0.forward"
        printed = run("compare", self.dump({name: forward([1.0], [9.0])}), self.dump({name: forward()})).stdout
        self.assertIn("Torch. [2J .0.forward", printed)
