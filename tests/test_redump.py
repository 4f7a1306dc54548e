"""Configurations for a second, narrower dump."""
import json
import re

from kernels import CAST, CONV, MATMUL, MODEL, BIAS, RELU, chain, flat, write_adump, write_story
from serving import RESULT, ViewerCase, api, module, write_toy
from support import (
    EXAMPLE_FAULT,
    EXAMPLE_GOLDEN,
    EXAMPLE_TARGET,
    backward,
    forward,
    read_json,
    run,
    summary,
    write_dump,
)

LAYERS = [
    api("abs"),
    (module("a", 1), [api("mul"), api("sin")]),
    api("cos"),
    (module("a", 10), [api("exp")]),
    api("neg"),
]


class RedumpCase(ViewerCase):
    def compare(self, *words):
        run("compare", *words, "-o", self.folder / "result", expect=(0, 1))

    def redump(self, *options):
        """The plan, and the files as they were written."""
        output = self.new_folder()
        plan = summary("redump", self.folder / "result", "-o", output, *options, expect=0)
        files = {str(path.relative_to(output)): read_json(path) for path in output.rglob("*.json")}
        self.assertEqual(files, {file["name"]: json.loads(file["text"]) for file in plan["files"]})
        return plan, files


class ApiDumps(RedumpCase):
    def test_a_suspect_and_its_producer(self):
        self.compare(*self.toys(LAYERS, fault=api("cos")))
        plan, files = self.redump()
        self.assertEqual(
            files["config.json"],
            {
                "task": "tensor",
                "dump_path": "./redump/target",
                "rank": [],
                "step": [0],
                "level": "L1",
                "tensor": {"scope": [], "list": [api("sin"), api("cos")], "data_mode": ["all"]},
            },
        )
        self.assertEqual(files["golden/config.json"], {**files["config.json"], "dump_path": "./redump/golden"})
        kernels = files[f"config_L2_{api('cos')}.json"]
        self.assertEqual((kernels["level"], kernels["task"], kernels["tensor"]["list"]), ("L2", "tensor", [api("cos")]))
        self.assertEqual(len(files), 4)
        self.assertEqual(
            {key: plan["target"][key] for key in ("nodes", "other_nodes", "tensors", "bytes")},
            {"nodes": 2, "other_nodes": 0, "tensors": 4, "bytes": 4 * (16 * 4 + 1500)},
        )

    def test_the_nodes_that_a_substring_catches_are_counted(self):
        self.compare(*self.toys(LAYERS))
        plan, files = self.redump("--node", module("a", 1), "--task", "statistics")
        config = files["config.json"]
        self.assertEqual((config["level"], config["statistics"]["list"]), ("mix", [api("abs"), module("a", 1)]))
        self.assertEqual(plan["target"]["other_nodes"], len(["mul", "sin", "a.10", "exp"]))

    def test_modules_alone_are_level_l0_and_a_range_has_two_ends(self):
        self.compare(*self.toys([(module(name), []) for name in "abcd"]))
        plan, files = self.redump("--node", f"{module('d')},{module('b')}", "--range")
        self.assertEqual(
            (files["config.json"]["level"], files["config.json"]["tensor"]),
            ("L0", {"scope": [module("a"), module("d")], "list": [], "data_mode": ["all"]}),
        )
        self.assertEqual(plan["target"]["nodes"], 4)

    def test_a_range_reaches_past_its_last_api_whose_outputs_msprobe_would_drop(self):
        self.compare(*self.toys(LAYERS, fault=api("cos")))
        self.assertEqual(self.redump("--range")[1]["config.json"]["tensor"]["scope"], [api("sin"), api("exp")])
        self.assertIn(
            "an API call after",
            self.refused("redump", self.folder / "result", "-o", self.folder / "out", "--range", "--node", api("neg")),
        )

    def test_merged_ranks_get_the_names_and_ranks_that_they_dumped(self):
        stages = [api("abs"), api("cos")], [api("neg"), api("cos")]
        for rank, layers in enumerate(stages):
            write_toy(self.folder / "run" / "step0" / f"rank{rank}", layers)
        run("build", self.folder / "run", "--target-layout", "pp=2", "-o", self.folder / "result", expect=(0, 1))
        config = self.redump("--node", api("cos", 1))[1]["config.json"]
        self.assertEqual((config["tensor"]["list"], config["rank"]), ([api("neg"), api("cos")], [1]))

    def test_a_backward_suspect_brings_its_forward_call(self):
        def data(gradient):
            return {api("sin"): forward([1.0], [2.0]), "Torch.sin.0.backward": backward([3.0], [gradient])}

        self.compare(self.dump(data(9.0)), self.dump(data(5.0)))
        self.assertEqual(self.redump()[0]["target"]["names"], [api("sin"), "Torch.sin.0.backward"])

    def test_steps_and_ranks_are_those_of_the_suspects(self):
        for side in "target", "golden":
            for step in 0, 1, 2:
                for rank in 0, 1, 2:
                    wrong = side == "target" and (step, rank) in [(1, 2), (2, 1)]
                    write_toy(self.folder / side / f"step{step}" / f"rank{rank}", LAYERS, api("cos") if wrong else None)
        self.compare(self.folder / "target", self.folder / "golden")
        plan, files = self.redump()
        self.assertEqual(
            (files["config.json"]["step"], files["config.json"]["rank"], plan["target"]["nodes"]), ([1, 2], [1, 2], 8)
        )
        for options, expected in (["--top", "1"], ([1], [2])), (["--at-step", "2"], ([2], [1])):
            config = self.redump(*options)[1]["config.json"]
            self.assertEqual((config["step"], config["rank"]), expected)
        self.assertEqual(
            self.redump("--task", "overflow", "--dump-path", "/data")[1]["acl_dump_2.json"],
            {"dump": {"dump_path": "/data/target/rank_2", "dump_debug": "on"}},
        )

    def test_the_golden_run_gets_its_own_names_and_step(self):
        def data(name, norm):
            return {name: forward([1.0], [norm])}

        self.compare(
            write_dump(self.folder / "a/step3/rank0", data("Torch.add.0.forward", 9.0)),
            write_dump(self.folder / "b/step7/rank1", data("Tensor.__add__.0.forward", 5.0)),
        )
        config = self.redump()[1]["golden/config.json"]
        self.assertEqual(
            (config["tensor"]["list"], config["step"], config["rank"]), (["Tensor.__add__.0.forward"], [7], [1])
        )

    def test_without_a_suspect_nothing_is_written(self):
        self.compare(EXAMPLE_GOLDEN, EXAMPLE_GOLDEN)
        output = self.folder / "out"
        self.assertIn("would dump everything", self.refused("redump", self.folder / "result", "-o", output))
        self.assertIn("no node named 'x'", self.refused("redump", self.folder / "result", "-o", output, "--node", "x"))
        self.assertFalse(output.exists())

    def test_only_its_own_files_are_replaced(self):
        self.compare(*self.toys(LAYERS, fault=api("cos")))
        words, config = ["redump", self.folder / "result", "-o", self.folder / "out"], self.folder / "out/config.json"
        run(*words, expect=0)
        run(*words, "--task", "statistics", expect=0)
        self.assertEqual(read_json(config)["task"], "statistics")
        config.write_text('{"task": "mine"}')
        self.assertIn("would be lost", self.refused(*words))
        self.assertEqual(read_json(config), {"task": "mine"})

    def test_a_name_from_a_dump_is_no_path(self):
        name = "Torch./../../x.0.forward"
        self.compare(*self.toys([name], fault=name))
        self.assertIn("config_L2_Torch._.._.._x.0.forward.json", self.redump()[1])

    def test_the_route_gives_what_the_command_does(self):
        self.compare(EXAMPLE_TARGET, EXAMPLE_GOLDEN)
        viewer = self.view(self.folder / "result")
        plan = viewer.json(f"{RESULT}/redump")
        self.assertEqual(plan, self.redump()[0])
        self.assertIn(EXAMPLE_FAULT, plan["target"]["names"])
        self.assertEqual(
            viewer.json(f"{RESULT}/redump?node={EXAMPLE_FAULT}&task=statistics&at_step=0&range=true"),
            self.redump("--node", EXAMPLE_FAULT, "--task", "statistics", "--range")[0],
        )
        self.assert_problem(viewer.send(f"{RESULT}/redump?node=x"), 404, "no node named")
        self.assert_problem(viewer.send(f"{RESULT}/redump?task=x"), 400, "tensor|statistics|overflow")


class KernelDumps(RedumpCase):
    def test_the_three_forms_of_the_acl_file(self):
        self.compare(*write_story(self.folder))
        common = {
            "dump_path": "./redump/target/rank_0",
            "dump_mode": "all",
            "dump_op_switch": "on",
            "dump_list": [{"layer": [CONV, MATMUL, CAST]}],
        }
        plan, files = self.redump()
        self.assertEqual(files["acl_dump_0.json"], {"dump": {**common, "dump_data": "tensor"}})
        self.assertEqual(
            (files["config.json"]["level"], files["config.json"]["tensor"]["list"]), ("L2", [CONV, MATMUL, CAST])
        )
        self.assertEqual(
            files["golden/acl_dump_0.json"]["dump"]["dump_list"], [{"layer": [CONV, BIAS, RELU, MATMUL, CAST]}]
        )
        self.assertEqual(
            self.redump("--task", "statistics", "--dump-step", "0|3-5")[1]["acl_dump_0.json"],
            {
                "dump": {
                    **common,
                    "dump_data": "stats",
                    "dump_step": "0|3-5",
                    "dump_stats": ["Max", "Min", "Avg", "L2norm", "Nan", "Negative Inf", "Positive Inf"],
                }
            },
        )
        self.assertEqual(
            self.redump("--task", "overflow")[1]["acl_dump_0.json"],
            {"dump": {"dump_path": common["dump_path"], "dump_debug": "on"}},
        )

    def test_without_true_names_msprobe_gets_patterns_and_acl_a_warning(self):
        odd = "Default/_loss.fn-Loss(a+b)/Mul-op9"
        self.compare(
            write_adump(self.new_folder(), chain([*MODEL, odd], odd)),
            write_adump(self.new_folder(), chain([*MODEL, odd])),
        )
        plan, files = self.redump()
        self.assertEqual(plan["target"]["names"], [flat(MODEL[-1]), flat(odd)])
        patterns = [re.fullmatch(r"name-regex\((.*)\)", entry)[1] for entry in files["config.json"]["tensor"]["list"]]
        self.assertEqual(
            [name for name in [*MODEL, odd] if any(re.fullmatch(p, name) for p in patterns)], [MODEL[-1], odd]
        )
        self.assertIn("rebuilt-names", [note["id"] for note in plan["notes"]])

    def test_what_acl_would_refuse_is_refused(self):
        self.compare(*write_story(self.folder))
        for options, words in (
            (["--dump-path", "~/my dump"], "ACL refuses"),
            (["--range"], "range"),
            (["--dump-step", "a"], "0|3-5"),
        ):
            self.assertIn(words, self.refused("redump", self.folder / "result", "-o", self.folder / "out", *options))
