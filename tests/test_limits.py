"""The stated limits, small files that would cost much, and running out of memory."""
import json
import os
import resource
import shutil
import sqlite3
import struct

import kernels
from runs import RunCase
from servicing import ServiceCase, tar
from support import BINARY, EXAMPLE_GOLDEN, EXAMPLE_TARGET, Case, forward, run, scalar, summary, tensor, write_dump
from tensor_runs import TensorCase, npy, pt

OP = "Torch.op.0.forward"


class Dumps(Case):
    def nested(self, depth):
        dump = self.dump({OP: forward(["here"])})
        text = (dump / "dump.json").read_text().replace('"here"', "[" * depth + json.dumps(tensor()) + "]" * depth)
        (dump / "dump.json").write_text(text)
        return dump

    def tower(self, depth):
        names = [f"Module.m{level}.M.forward.0" for level in range(depth)]
        return self.dump(dict.fromkeys(names, forward()), dict(zip(names, [None, *names])))

    def test_values_nest_up_to_1000_deep(self):
        self.assertEqual(summary("compare", self.nested(990), self.nested(990))["verdict"], "pass")
        self.assertIn("nested deeper than the limit of 1000", self.refused("build", self.nested(100_000)))

    def test_modules_nest_up_to_1000_deep(self):
        self.assertEqual(summary("compare", self.tower(1000), self.tower(1000))["graphs"][0]["matched"], 1001)
        self.assertIn("nested deeper than the limit of 1000", self.refused("build", self.tower(1001)))

    def test_names_have_up_to_8192_bytes(self):
        self.assertIn("n" * 8192, self.vis("build", self.dump({"n" * 8192: forward()}))["node"])
        for data in ({"n" * 8193: forward()}, {OP: forward(kwargs={"k" * 8193: None})}):
            self.assertIn("name is over the limit of 8192 bytes", self.refused("build", self.dump(data)))

    def test_strings_have_up_to_16_mib(self):
        self.assertEqual(summary("build", self.dump({OP: forward([scalar("s" * 2**24)])}))["verdict"], "pass")
        too_long = self.dump({OP: forward([scalar("s" * (2**24 + 1))])})
        self.assertIn("limit of 16 MiB", self.refused("build", too_long))

    def test_numbers_have_up_to_5000_digits(self):
        dump = self.dump({})
        for digits, status in ((5000, 0), (5001, 2), (400_000, 2)):
            (dump / "dump.json").write_text('{"data": {"a": {}}, "extra": %s}' % ("7" * digits))
            self.assertEqual("limit of 5000 digits" in run("build", dump, expect=status).stderr, status == 2)

    def test_a_file_over_256_gib_is_refused_unread(self):
        dump = self.dump({})
        os.truncate(dump / "dump.json", (256 << 30) + 1)
        self.assertIn("over the limit of 256 GiB", self.refused("build", dump))

    def test_the_missing_partner_of_a_very_high_rank_is_named(self):
        write_dump(self.folder / "step0" / "rank999999999", {OP: forward()})
        for layout, missing in (("tp=2", 999_999_998), ("pp=2", 499_999_999)):
            self.assertIn(f"has no rank {missing},",
                          summary("build", self.folder, "--target-layout", layout, expect=1)["problems"][0])

    def test_running_out_of_memory_is_said_and_leaves_the_earlier_result(self):
        output = self.folder / "result"
        run("build", EXAMPLE_TARGET, "-o", output, expect=0)
        before = {path: path.read_bytes() for path in output.iterdir()}
        wide = self.dump({OP: forward(kwargs={"k" * 8000: [None] * 50_000})})  # 400 MB of slots' names
        # A sanitizer needs terabytes of addresses. Its warning must not go where ./dev looks for reports.
        cap = ({"env": {"ASAN_OPTIONS": "allocator_may_return_null=1:max_allocation_size_mb=32", "UBSAN_OPTIONS": ""}}
               if b"__asan_init" in BINARY.read_bytes()
               else {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))})
        self.assertIn("out of memory", run("build", wide, "-o", output, expect=2, **cap).stderr)
        self.assertEqual({path: path.read_bytes() for path in before}, before)


class Yaml(RunCase):
    def read(self, text, option="--layer-mapping", expect=2):
        done = run("compare", *[self.dump({OP: forward()})] * 2, option, self.file("a.yaml", text), expect=expect)
        return done.stderr

    def test_size_and_depth(self):
        self.read("A: {a: b}\n#".ljust(1 << 20), expect=0)
        self.assertIn("limit of 1048576 bytes", self.read("A: {a: b}\n#".ljust((1 << 20) + 1)))
        self.assertIn("limit of 16", self.read("[" * 100_000))

    def test_aliases_expand_to_16_mib_at_most(self):
        long = "x" * 100_000
        for text in ("- &a x\n" + "- &a [[[[[[[[[[[[[[*a]]]]]]]]]]]]]]\n" * 28_000,
                     "- &a x\n" + "- &a [*a, *a]\n" * 99,
                     f"- &a {long}\n" + "- {*a : b}\n" * 200,
                     f"- &a\n  ? {long}\n  : b\n" + "- {<<: *a}\n" * 200):
            self.assertIn("aliases expand to over the limit of 16 MiB", self.read(text))

    def test_a_merge_excuses_no_repeated_key(self):
        self.read("A: &a {x: y}\nB: {<<: *a, x: z}\n", expect=0)
        self.assertIn("given twice", self.read("A: &a {x: y}\nB: {<<: *a}\nC: {x: y, x: z}\n"))

    def test_rules(self):
        rules = "A: &a {" + ", ".join(f"n{i}: m" for i in range(1000)) + "}\n"
        rules += "".join(f"B{i}: *a\n" for i in range(99))
        self.read(rules, expect=0)
        self.assertIn("limit of 100000 rules", self.read(rules + "C: {a: b}\n"))
        rule = "- {match: a, tolerance: 1%}\n"
        self.read("rules:\n" + rule * 1000, "--policy", expect=0)
        self.assertIn("limit of 1000 rules", self.read("rules:\n" + rule * 1001, "--policy"))

    def test_patterns(self):
        for pattern, message in (("a" * 1025, "at most 1024 bytes"), (r"(.*.*.*)*\d\d", "too many steps")):
            self.assertIn(message, self.read(f"rules: [{{match: '{pattern}', ignore: true}}]", "--policy"))


class Kernels(Case):
    def test_a_raw_dump_has_up_to_4096_tensors(self):
        def dump(count, last):
            tensors = [kernels.Tensor([float(value)], (1,)) for value in (*range(count - 1), last)]
            return kernels.write_raw(self.new_folder(), [kernels.Kernel("Split", "a", tensors[:9], tensors[9:])])

        self.assertIn("output.4086 ", summary("compare", dump(4096, 1), dump(4096, 2))["suspects"][0]["reason"])
        self.assertIn("4,096 tensors in a raw dump", summary("build", dump(4097, 1), expect=1)["problems"][0])

    def test_names_and_rows(self):
        for size, message in ((8192, ""), (8193, "limit of 8192 bytes"), (1 << 20, "1 MiB")):
            dump = kernels.write_adump(self.new_folder(), kernels.chain(["Add-".ljust(size, "n")]))
            self.assertIn(message, run("build", dump, expect=2 if message else 0).stderr)

    def test_a_link_to_a_folder_above_is_not_followed(self):
        step = kernels.write_adump(self.folder / "rank_0" / "20250101120000" / "step_0", kernels.chain(kernels.MODEL))
        clean = summary("build", self.folder)
        for index, folder in enumerate([self.folder, step] * 3):
            (folder / f"latest{index}").symlink_to(self.folder)
        self.assertEqual(summary("build", self.folder), clean)

    def test_the_search_ends_after_200000_folders(self):
        levels = [self.new_folder() for _ in range(3)]
        for above, below in zip(levels, levels[1:]):
            for index in range(450):
                (above / f"link{index}").symlink_to(below)
        self.assertIn("after 200000 folders", self.refused("build", levels[0]))


class Tensors(TensorCase):
    def test_axes_and_expanded_views(self):
        fitting = [write([1.0], (1,) * 32) for write in (npy, pt)]
        past = [*(write([1.0], (1,) * 33) for write in (npy, pt)), pt([1.0], (2 ** 34 + 1,), strides=(0,))]
        found = self.metrics(*((stored, stored) for stored in fitting + past))
        self.assertEqual(["is over a limit: 32 axes, 2^34" in slot.get("NotCompared", "") for slot in found],
                         [False, False, True, True, True])
        self.assertEqual([float(slot["Cosine"]) for slot in found[:2]], [1, 1])


class VisDb(Case):
    def changed(self, script):
        output = self.new_folder()
        run("build", EXAMPLE_GOLDEN, "-o", output, "--format", "vis.db", expect=0)
        path = shutil.copy(output / "build.vis.db", self.folder)
        database = sqlite3.connect(path)
        database.executescript(script)
        database.close()
        return path

    def refusal(self, path):
        return self.refused("export", path, "-o", self.folder / "result")

    def test_no_column_may_be_computed(self):
        for table, column in (("tb_nodes", "input_data"), ("tb_stack", "stack_info"), ("tb_config", "task")):
            for how in ("AS (printf('{%.*c}', 400000000, ' '))", f"DEFAULT '{{{' ' * 100_000}}}'"):
                path = self.changed(f"ALTER TABLE {table} RENAME {column} TO old;"
                                    f"ALTER TABLE {table} ADD {column} {how}")
                self.assertIn(f"computes its column {column}", self.refusal(path))

    def test_pages_that_make_a_table_endless(self):
        size, inner_page = 512, 5
        path = self.changed("CREATE TABLE n AS SELECT 0 AS step, 0 AS rank, zeroblob(400) FROM tb_nodes;"
                            "DROP TABLE tb_nodes; ALTER TABLE n RENAME TO tb_nodes; DELETE FROM tb_stack;"
                            f"PRAGMA page_size = {size}; VACUUM")
        database = sqlite3.connect(path)
        (root,) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'tb_nodes'").fetchone()
        database.close()
        with open(path, "r+b") as file:
            last = os.path.getsize(path) // size  # a leaf; each page of the tower points 50 times at the next
            tower = [root, *range(last - 9, last + 1)]
            for page, below in zip(tower, tower[1:]):
                file.seek((page - 1) * size)
                header = struct.pack(">BHHHBI", inner_page, 0, 50, size - 8, 0, below)
                header += struct.pack(">H", size - 8) * 50
                file.write(header.ljust(size - 8, b"\0") + struct.pack(">I4x", below))
        self.assertIn("far more work than its size explains", self.refusal(path))


class Uploads(ServiceCase):
    def test_what_is_passed_over_counts_too(self):
        litter = tar(*[("._zeros", bytes(900_000))] * 5, mode="w:gz")
        self.assertIn("--max-expanded", self.serve("--max-expanded", "1M").refusal(413, "POST", "uploads", litter))

    def test_members_lie_up_to_64_folders_deep(self):
        service = self.serve()
        service.send("POST", "uploads", tar(("a/" * 64 + "dump.json", b"{}")), expect=201)
        self.assertIn("over 64 folders deep", service.refusal(413, "POST", "uploads", tar(("a/" * 65 + "b", b""))))
