"""--match auto: the same work, written another way."""
import random

from runs import Run, RunCase, chain
from support import fixture, frame, read_json, summary, tensor

SCORES = (2, 8, 8)


def attention(fused, result=6.0):
    model = Run()
    with model.module("attn.Attention", [1.0], [result * 2]):
        model.api("Torch.sin", [1.0], [2.0, 3.0, 5.0])
        if fused:
            model.api(fused, [2.0, 3.0, 5.0], [result, tensor(99.0, (7,))], scale=(0.25,))
        else:
            model.api("Torch.matmul", [2.0, 3.0], [tensor(7.0, SCORES)])
            model.api("Functional.softmax", [tensor(7.0, SCORES)], [tensor(1.5, SCORES)])
            model.api("Torch.matmul", [tensor(1.5, SCORES), 5.0], [result])
        model.api("Torch.cos", [result], [result * 2])
    return model


class RecordedCases(RunCase):
    def test_every_true_pair_is_found_in_either_direction(self):
        root = fixture("structure")
        for case, pairs in read_json(root / "truth.json").items():
            sides = root / case / "target", root / case / "golden"
            for dumps, expected in (
                (sides, pairs),
                (sides[::-1], {golden: target for target, golden in pairs.items()}),
            ):
                with self.subTest(case, target=dumps[0].name):
                    nodes = self.vis("compare", *dumps)["NPU"]["node"]
                    self.assertEqual(
                        {name: (nodes[name]["matched_node_link"] or [None])[-1] for name in expected}, expected
                    )
                    self.assertNotEqual(summary("compare", *dumps)["verdict"], "error")

    def test_recomputed_calls_count_as_compared(self):
        case = fixture("structure/decoder-recompute")
        for sides in (("target", "golden"), ("golden", "target")):
            self.assertEqual(summary("compare", *(case / side for side in sides))["coverage"], 1)


class Alignment(RunCase):
    def test_an_extra_call_of_the_same_shape_is_told_by_its_inputs(self):
        calls = [("Torch.exp", [1.0], [2.0]), ("Torch.exp", [2.0], [3.0])]
        self.assertEqual(
            self.partners(chain(("Torch.exp", [9.0], [8.0]), *calls), chain(*calls)),
            {
                "Torch.exp.0.forward": None,
                "Torch.exp.1.forward": "Torch.exp.0.forward",
                "Torch.exp.2.forward": "Torch.exp.1.forward",
            },
        )

    def test_calls_that_look_alike_may_run_in_another_order(self):
        q, k, v = [("Functional.linear", [1.0, weight], [weight * 2]) for weight in (3.0, 5.0, 7.0)]
        self.assertEqual(
            list(self.partners(chain(v, q, k), chain(q, k, v)).values()),
            [f"Functional.linear.{n}.forward" for n in (2, 0, 1)],
        )

    def test_reordered_layers_whose_weights_have_the_same_extremes(self):
        def model(order, with_modules):
            dump = Run()
            for name in order:
                weight = tensor(Mean={"gate": 0.25, "up": 0.251}[name])
                if with_modules:
                    dump.linear(name, 1.0, weight, {"gate": 2.0, "up": 3.0}[name])
                else:
                    dump.api("Functional.linear", [1.0, weight], [{"gate": 2.0, "up": 3.0}[name]])
            return dump

        for with_modules in (True, False):
            with self.subTest(with_modules=with_modules):
                partners = self.partners(model(["up", "gate"], with_modules), model(["gate", "up"], with_modules))
                self.assertEqual(partners["Functional.linear.0.forward"], "Functional.linear.1.forward")

    def test_spellings_of_one_op_pair(self):
        for spelling in ("Tensor.__add__", "Tensor.__radd__", "Tensor.add_", "Mint.add", "Primitive.math_ops.Add"):
            with self.subTest(spelling):
                self.assertEqual(
                    self.partners(chain((spelling, [1.0, 2.0], [9.0])), chain(("Torch.add", [1.0, 2.0], [3.0]))),
                    {f"{spelling}.0.forward": "Torch.add.0.forward"},
                )

    def test_another_op_in_the_same_place_is_paired_and_blamed(self):
        def activated(op, result):
            return chain(("Torch.sin", [1.0], [2.0]), (op, [2.0], [result]), ("Torch.cos", [result], [result * 3]))

        (suspect,) = self.compare(activated("Functional.gelu", 1.5), activated("Functional.silu", 1.25))["suspects"]
        self.assertEqual(
            (suspect["node"], suspect["golden"]), ("Functional.gelu.0.forward", "Functional.silu.0.forward")
        )

    def test_unrelated_logging_on_both_sides_is_left_alone(self):
        def logged(op, result):
            return chain(("Torch.sin", [1.0], [2.0]), (op, [2.0], [result]), ("Torch.cos", [2.0], [3.0]))

        self.assertEqual(self.compare(logged("Tensor.std", 7.0), logged("Tensor.norm", 9.0))["verdict"], "pass")

    def test_a_wrapper_around_each_layer_is_looked_through(self):
        target, golden = Run(), Run()
        for n, (x, weight, y) in enumerate(((1.0, 7.0, 2.0), (2.0, 8.0, 3.0))):
            golden.linear(f"layers.{n}", x, weight, y)
            with target.module(f"layers.{n}.CheckpointWrapper", [x], [y]):
                target.linear(f"layers.{n}.inner", x, weight, y)
        partners = self.partners(target, golden)
        self.assertEqual(partners["Module.layers.1.inner.Linear.forward.0"], "Module.layers.1.Linear.forward.0")
        self.assertIsNone(partners["Module.layers.1.CheckpointWrapper.forward.0"])

    def test_weights_identify_layers_whose_numbers_have_shifted(self):
        target, golden = Run(), Run()
        for n in range(3):
            golden.linear(f"net.{n}", 1.0 + n, 10.0 + n, 2.0 + n)
        target.linear("net.0", 20.0, 30.0, 40.0)
        for n in range(3):
            target.linear(f"net.{n + 1}", 1.0 + n, 10.0 + n, 2.0 + n)
        nodes = self.nodes(target, golden)
        self.assertEqual(
            nodes["Module.net.1.Linear.forward.0"]["matched_node_link"][-1], "Module.net.0.Linear.forward.0"
        )
        self.assertEqual(nodes["Module.net.1.Linear.forward.0"]["data"]["match_rule"], "same-weights")
        self.assertEqual(nodes["Module.net.0.Linear.forward.0"]["data"]["verdict"], "unmatched")

    def test_weights_loaded_into_the_wrong_layers_are_reported(self):
        target, golden = Run(), Run()
        for model, weights in ((target, (8.0, 7.0)), (golden, (7.0, 8.0))):
            for name, weight in zip(("gate", "up"), weights):
                model.linear(name, 1.0, weight, weight * 2)
        self.assertEqual(self.compare(target, golden)["suspects"][0]["finding"], "weight-differs")

    def test_mindspore_pairs_with_pytorch(self):
        def cell(norm):
            return tensor(norm, dtype="Float32", type="mindspore.Tensor")

        target, golden = Run(framework="mindspore"), Run()
        golden.linear("fc", 1.0, 7.0, 2.0)
        with target.module("network.dense.Dense", [cell(1.0)], [cell(2.0)], prefix="Cell", weight=cell(7.0)):
            target.api("MintFunctional.dense", [cell(1.0), cell(7.0)], [cell(2.0)])
        result = self.compare(target, golden)
        self.assertEqual((result["verdict"], result["coverage"]), ("pass", 1))

    def test_a_dump_without_modules_pairs_with_one_that_has_them(self):
        golden = Run()
        golden.linear("fc", 1.0, 7.0, 2.0)
        self.assertEqual(
            self.partners(chain(("Functional.linear", [1.0, 7.0], [2.0]), level="L1"), golden),
            {"Functional.linear.0.forward": "Functional.linear.0.forward"},
        )

    def test_a_recomputation_with_other_rounding_that_stops_early(self):
        calls = [("Torch.sin", [1.0], [2.0]), ("Torch.exp", [2.0], [3.0]), ("Torch.cos", [3.0], [4.0])]
        target, golden = chain(*calls), chain(*calls)
        for again in (
            ("Torch.sin", [1.0], [2.000001]),
            ("Torch.exp", [2.000001], [3.000001]),
            ("Torch.cos", [3.000001], []),
        ):
            target.stack[target.api(*again)] = [frame("/lib/torch/utils/checkpoint.py", function="recompute_fn")]
        self.assertEqual(self.partners(target, golden)["Torch.exp.1.forward"], "Torch.exp.0.forward")
        self.assertEqual(self.compare(target, golden)["verdict"], "pass")

    def test_long_lists_with_edits_on_both_sides(self):
        draw = random.Random(5)
        calls = [
            (f"Torch.{draw.choice(['exp', 'sin', 'cos'])}", [1 + draw.random() * 99], [1 + draw.random()])
            for _ in range(4000)
        ]
        runs, names = (Run(), Run()), ({}, {})
        for model, named in zip(runs, names):
            for index, call in enumerate(calls):
                if draw.random() > 0.02:
                    named[index] = model.api(*call)
                for _ in range(300 if model is runs[0] and index == 2000 else 0):
                    model.api("Torch.tanh", [1 + draw.random()], [1 + draw.random()])
        partners = self.partners(*runs)
        shared = names[0].keys() & names[1].keys()
        self.assertEqual({i: partners[names[0][i]] for i in shared}, {i: names[1][i] for i in shared})


class Fusion(RunCase):
    def test_a_fused_op_is_compared_at_the_runs_boundary(self):
        for op in ("Functional.scaled_dot_product_attention", "NPU.npu_fusion_attention", "Triton.my_kernel"):
            with self.subTest(op):
                name = f"{op}.0.forward"
                self.assertEqual(self.partners(attention(op), attention(None))[name], "Torch.matmul.1.forward")
                clean = self.compare(attention(op), attention(None))
                self.assertEqual((clean["verdict"], clean["coverage"]), ("pass", 1))
                self.assert_suspects(self.compare(attention(op, 9.0), attention(None)), (name, "error", "error-jumps"))

    def test_the_run_may_be_on_the_targets_side(self):
        target, golden = attention(None, 9.0), attention("NPU.npu_fusion_attention")
        self.assertEqual(
            self.partners(target, golden)["Functional.softmax.0.forward"], "NPU.npu_fusion_attention.0.forward"
        )
        self.assert_suspects(self.compare(target, golden), ("Torch.matmul.1.forward", "error", "error-jumps"))

    def test_a_fused_op_that_splits_its_input_itself(self):
        def gated(fused, result):
            wide = tensor(3.0, (4, 8))
            middle = (
                [("NPU.npu_swiglu", [wide], [result])]
                if fused
                else [("Functional.silu", [2.0], [1.5]), ("Torch.mul", [1.5, 2.25], [result])]
            )
            return chain(("Torch.sin", [1.0], [wide]), *middle, ("Torch.cos", [result], [result * 2]))

        self.assertEqual(self.compare(gated(True, 5.0), gated(False, 5.0))["coverage"], 1)
        self.assert_suspects(
            self.compare(gated(True, 6.0), gated(False, 5.0)), ("NPU.npu_swiglu.0.forward", "error", "error-jumps")
        )

    def test_a_wrong_fused_backward_is_blamed_itself(self):
        def training(fused, gradient):
            model = attention(fused)
            model.backward("Torch.cos.0.forward", [0.5], [0.7])
            if fused:
                model.backward(f"{fused}.0.forward", [0.7], [gradient, 0.2, 0.3])
            else:
                model.backward("Torch.matmul.1.forward", [0.7], [tensor(0.9, SCORES), 0.3])
                model.backward("Functional.softmax.0.forward", [tensor(0.9, SCORES)], [tensor(0.4, SCORES)])
                model.backward("Torch.matmul.0.forward", [tensor(0.4, SCORES)], [gradient, 0.2])
            model.backward("Torch.sin.0.forward", [gradient, 0.2, 0.3], [gradient * 8])
            return model

        op = "NPU.npu_fusion_attention"
        self.assertEqual(self.compare(training(op, 0.11), training(None, 0.11))["verdict"], "pass")
        self.assertEqual(
            [s["node"] for s in self.compare(training(op, 0.12), training(None, 0.11))["suspects"]],
            [f"{op}.0.backward"],
        )
