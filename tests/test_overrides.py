"""The layer mapping, explicit pairs, the policy and --noise."""
import json
import tarfile
import unittest

from runs import Run, RunCase, chain, indices
from support import ROOT, fixture, read_json, run, summary

PUBLIC = ROOT.parent / "shared" / "corpus" / "public.tar.xz"
MAPPING = "TopLayer: {net: model}\nNet:\n  body.ffn: mlp\nMLP:\n  up: fc2\n  down: fc1\n"


def nested(top, inner, layers):
    """Its layers are alike in every way, so only a mapping can cross them."""
    model = Run()
    with model.module(f"{top}.Net", [1.0], [1.0]), model.module(f"{top}.{inner}.MLP", [1.0], [1.0]):
        for layer in layers:
            model.linear(f"{top}.{inner}.{layer}", 1.0, 7.0, 1.0)
    return model


def two_ops(first, second):
    return chain(("Torch.sin", [1.0], [first]), ("Torch.exp", [1.0], [second]), ("Torch.cos", [1.0], [7.0]))


class LayerMapping(RunCase):
    runs = nested("net", "body.ffn", ("up", "down")), nested("model", "mlp", ("fc1", "fc2"))

    def test_rules_override_the_order_in_every_mode(self):
        for match in ("auto", "exact"):
            with self.subTest(match):
                partners = self.partners(*self.runs, "-lm", self.file("m.yaml", MAPPING), "--match", match)
                self.assertEqual(
                    partners["Module.net.body.ffn.up.Linear.forward.0"], "Module.model.mlp.fc2.Linear.forward.0"
                )
                self.assertEqual(partners["Functional.linear.0.forward"], "Functional.linear.1.forward")

    def test_the_file_may_be_saved_in_any_usual_way(self):
        expected = self.partners(*self.runs, "-lm", self.file("m.yaml", MAPPING))
        for text in (
            "\ufeff" + MAPPING.replace("\n", "\r\n"),
            MAPPING.encode("utf-16"),
            f"---\n# note\n{MAPPING}---\n",
            MAPPING.replace("TopLayer", "Cell"),
            MAPPING.replace("fc2", "fc2(Linear)"),
        ):
            with self.subTest(text):
                self.assertEqual(self.partners(*self.runs, "-lm", self.file("m.yaml", text)), expected)

    def test_rules_that_never_fire_are_reported(self):
        result = self.compare(*self.runs, "-lm", self.file("m.yaml", MAPPING + "  gate: w1\nAttention:\n  q: wq\n"))
        (notice,) = result["notices"]
        self.assertIn("(2): MLP: gate; Attention: q", notice)

    def test_a_rule_that_leads_nowhere_is_reported(self):
        (notice,) = self.compare(*self.runs, "-lm", self.file("m.yaml", MAPPING.replace("fc2", "fc9")))["notices"]
        self.assertIn("MLP: up", notice)

    def test_a_bad_file_is_an_error(self):
        for text, complaint in (
            ("", "empty"),
            ("Net:\n\tup: fc1\n", "m.yaml:2"),
            ("- a\n", "ClassName"),
            ("Net: mlp\n", "under 'Net'"),
            ("Net:\n  up:\n", "needs one golden name"),
            ("Net: {a: b}\nNet: {c: d}\n", "given twice"),
            ("[" * 100000, "deeper"),
            ("Net:\n  *.up: fc\n", "quote"),
        ):
            with self.subTest(text[:20]):
                self.assertIn(
                    complaint, self.refused("compare", *self.written(*self.runs), "-lm", self.file("m.yaml", text))
                )

    @unittest.skipUnless(PUBLIC.exists(), "needs the shared corpus")
    def test_mindspore_gpt_pairs_alike_with_and_without_its_mapping(self):
        with tarfile.open(PUBLIC) as archive:
            archive.extractall(self.folder)
        case = self.folder / "public" / "gpt-mindspore-vs-pytorch-npu"
        for words in ((), ("-lm", case / "layer_mapping.yaml")):
            nodes = self.vis("compare", case / "mindspore_data", case / "pytorch_data", *words)["NPU"]["node"]
            for target, golden in (
                ("Mint.logical_or.0.forward", "Tensor.__or__.0.forward"),
                ("Primitive.norm.RmsNorm.0.forward", "NPU.npu_rms_norm.0.forward"),
                ("Distributed.all_reduce.0.forward", "Distributed.all_reduce.0.forward"),
                ("Functional.flash_attention_score.0.backward", "NPU.npu_fusion_attention.0.backward"),
            ):
                self.assertEqual(nodes[target]["matched_node_link"][-1], golden)
                self.assertIn(nodes[target]["data"]["verdict"], ("pass", "inherited"))


class Pairs(RunCase):
    def test_pairs_and_nulls_are_obeyed(self):
        pairs = self.file(
            "p.vis.config", json.dumps({"Torch.sin.0.forward": "Torch.exp.0.forward", "Torch.cos.0.forward": None})
        )
        partners = self.partners(two_ops(2.0, 3.0), two_ops(2.0, 3.0), "--pairs", pairs)
        self.assertEqual(
            (partners["Torch.sin.0.forward"], partners["Torch.cos.0.forward"]), ("Torch.exp.0.forward", None)
        )

    def test_unknown_names_are_reported_but_not_msprobes_reversed_pairs(self):
        pairs = self.file(
            "p.vis.config",
            json.dumps(
                {
                    "Torch.a.0.forward": "Torch.b.0.forward",
                    "Torch.typo.0.forward": "x",
                    "Torch.b.0.forward": "Torch.a.0.forward",
                }
            ),
        )
        result = self.compare(chain(("Torch.a", [1.0], [2.0])), chain(("Torch.b", [1.0], [2.0])), "--pairs", pairs)
        self.assertRegex(result["notices"][0], r"\(1\): Torch.typo.0.forward$")

    def test_exported_pairs_fed_back_give_the_same_matches(self):
        for name in ("decoder-renamed-wrapped-extra-respelt", "decoder-fused", "decoder-recompute"):
            with self.subTest(name):
                dumps = [fixture(f"structure/{name}/{side}") for side in ("target", "golden")]
                first, second = self.new_folder(), self.new_folder()
                run("compare", *dumps, "-o", first, "--format", "pairs")
                (exported,) = first.glob("*.vis.config")
                result = summary("compare", *dumps, "-o", second, "--format", "pairs", "--pairs", exported)
                self.assertEqual(read_json(second / exported.name), read_json(exported))
                self.assertEqual(
                    (result["notices"], result["graphs"][0]["states"]),
                    ([], read_json(first / "summary.json")["graphs"][0]["states"]),
                )


class Policy(RunCase):
    runs = two_ops(2.02, 3.3), two_ops(2.0, 3.0)

    def suspects(self, policy):
        return [s["op"] for s in self.compare(*self.runs, "--policy", self.file("p.yaml", policy))["suspects"]]

    def test_tolerances_and_ignores(self):
        self.assertEqual(self.suspects("tolerance: 0.5%"), ["sin", "exp"])
        self.assertEqual(self.suspects("tolerance: 2 %"), ["exp"])
        self.assertEqual(self.suspects("rules:\n- match: exp\n  tolerance: 0.2\n"), ["sin"])
        self.assertEqual(self.suspects("rules:\n- {match: 'Torch\\.(sin|exp)', ignore: yes}\n"), [])
        self.assertEqual(
            self.suspects("rules:\n- {match: sin, ignore: false}\n- {match: 'sin|exp', ignore: true}\n"), ["sin"]
        )

    def test_a_rule_on_a_module_covers_what_it_calls(self):
        target, golden = Run(), Run()
        for model, result in ((target, 2.5), (golden, 2.0)):
            model.linear("head", 1.0, 7.0, result)
            model.api("Torch.cos", [1.0], [9.0])
        policy = self.file("p.yaml", "rules:\n- {match: head, ignore: true}\n- {match: tail, ignore: true}\n")
        result = self.compare(target, golden, "--policy", policy)
        self.assertEqual(result["verdict"], "pass")
        self.assertIn("never applied (1): tail", result["notices"][0])

    def test_ignoring_everything_does_not_pass(self):
        policy = self.file("p.yaml", "rules:\n- {match: '.', ignore: true}\n")
        self.assertEqual(self.compare(*self.runs, "--policy", policy)["verdict"], "error")

    def test_a_bad_policy_is_an_error(self):
        for text, complaint in (
            ("tolerance: 0,5", "0,5"),
            ("tolerence: 1", "only 'tolerance'"),
            ("rules:\n- match: a\n", "rule 1"),
            ("rules:\n- {match: '*a', ignore: true}", "regular"),
            ("rules:\n- {match: a, ignore: maybe}", "true or false"),
            ("rules:\n- {match: a, tol: 1}", "not 'tol'"),
        ):
            with self.subTest(text):
                self.assertIn(
                    complaint, self.refused("compare", *self.written(*self.runs), "--policy", self.file("p.yaml", text))
                )


class SecondGolden(RunCase):
    def test_what_two_golden_runs_differ_by_is_noise(self):
        def model(first, last):
            return chain(("Torch.sin", [1.0], [2.0]), ("Torch.exp", [2.0], [last]), ("Torch.index_add", [2.0], [first]))

        (second,) = self.written(model(5.02, 3.0))
        self.assertEqual(self.compare(model(5.03, 3.0), model(5.0, 3.0))["verdict"], "error")
        self.assertEqual(self.compare(model(5.03, 3.0), model(5.0, 3.0), "--noise", second)["verdict"], "pass")
        self.assert_suspects(
            self.compare(model(5.03, 3.01), model(5.0, 3.0), "--noise", second),
            ("Torch.exp.0.forward", "error", "error-jumps"),
        )
        self.assertEqual(self.compare(model(6.0, 3.0), model(5.0, 3.0), "--noise", second)["verdict"], "error")

    def test_a_run_from_other_inputs_or_weights_measures_no_noise(self):
        def model(given, weight):
            layer = Run()
            layer.linear("fc", given, weight, given * weight)
            return layer

        pair = self.written(model(1.0, 2.0), model(1.0, 2.0))
        for other, words in ((model(1.1, 2.0), "other inputs"), (model(1.0, 2.2), "other weights")):
            self.assertIn(words, self.refused("compare", *pair, "--noise", *self.written(other)))
        self.assertEqual(summary("compare", *pair, "--noise", *self.written(model(1.0, 2.002)))["verdict"], "pass")

    def test_another_batch_with_the_same_extremes_is_suspected_and_measures_no_noise(self):
        ours, theirs = (chain(("Functional.embedding", [indices(64), 3.0], [result])) for result in (5.0, 5.1))
        self.assertIn("check that both runs read the same data", self.compare(theirs, ours)["suspects"][0]["reason"])
        target, golden, other = self.written(ours, ours, theirs)
        self.assertIn("other inputs", self.refused("compare", target, golden, "--noise", other))

    def test_weights_may_have_moved_by_a_later_step(self):
        folders = []
        for weight in (2.0, 2.0, 2.2):
            layer = Run()
            layer.linear("fc", 1.0, weight, weight * 3)
            folders.append(layer.write(self.new_folder() / "step1" / "rank0").parent.parent)
        self.assertEqual(summary("compare", *folders[:2], "--noise", folders[2])["verdict"], "pass")

    def test_the_target_cannot_be_its_own_noise(self):
        target, golden = self.written(two_ops(2.0, 6.0), two_ops(2.0, 3.0))
        self.assertIn("is the target run", self.refused("compare", target, golden, "--noise", target / "dump.json"))
        (copy,) = self.written(two_ops(2.0, 6.0))
        self.assertIn("a copy of the target", self.refused("compare", target, golden, "--noise", copy))


class TypedByHand(RunCase):
    def refusal(self, *words):
        return self.refused("compare", *self.written(two_ops(2.0, 3.0), two_ops(2.0, 3.0)), *words)

    def test_a_no_break_space_is_named_unless_in_a_comment(self):
        mapping = self.file("m.yaml", "# from\u00a0the wiki\nTopLayer:\n  net:\u00a0model\n")
        self.assertIn("m.yaml:3: this line has a no-break space", self.refusal("-lm", mapping))

    def test_a_slip_in_the_pairs_is_not_taken_for_a_damaged_dump(self):
        self.assertIn("no comma after the last", self.refusal("--pairs", self.file("p", '{"a": "b",}')))

    def test_the_second_of_two_never_replaces_the_first(self):
        policy = self.file("p.yaml", "tolerance: 1%")
        self.assertIn("--policy is given twice", self.refusal("--policy", policy, "--policy", policy))
        self.assertIn("--steps is given twice", self.refusal("--steps", "0", "--steps", "1"))
        self.assertIn("gives tp twice", self.refusal("--target-layout", "tp=2,tp=1"))
