"""What is blamed, what only inherits, and what is noise."""
import math

from runs import Run, RunCase, chain, half, indices
from support import EXAMPLE_FAULT, EXAMPLE_GOLDEN, EXAMPLE_TARGET, fixture, run, summary, tensor

NAN = tensor(Max=math.nan, Min=math.nan, Mean=math.nan, Norm=math.nan)
ZEROS = tensor(0.0)


def one_op(output, op="Torch.exp", given=1.0):
    return chain((op, [given], [output]))


def three_ops(first, second, third):
    return chain(("Torch.sin", [1.0], [first]), ("Torch.exp", [first], [second]), ("Torch.cos", [second], [third]))


class FalsePasses(RunCase):
    def test_each_of_msprobes_false_passes_is_an_error(self):
        flag = {"dtype": "torch.bool", "Min": False, "Mean": None, "Norm": None}
        cases = {
            "target NaN": (NAN, 4.0),
            "golden NaN": (4.0, NAN),
            "golden inf": (4.0, tensor(Max=math.inf, Mean=math.inf, Norm=math.inf)),
            "new -inf": (tensor(Min=-math.inf, Mean=-math.inf, Norm=math.inf), 4.0),
            "inf of the other sign": (tensor(Max=math.inf, Min=math.inf), tensor(Max=-math.inf, Min=-math.inf)),
            "golden zeros": (4.0, ZEROS),
            "target zeros": (ZEROS, 4.0),
            "sign flipped": (tensor(Max=1.0, Min=-2.0, Mean=-0.25), 4.0),
            "bool": (tensor(Max=True, **flag), tensor(Max=False, **flag)),
            "0-d": (tensor(2.0, (), Max=2.0, Min=2.0, Mean=2.0), tensor(1.0, (), Max=1.0, Min=1.0, Mean=1.0)),
            "float scalar": ((2.5,), (1.5,)),
            "long integer": ((2**63 + 1,), (2**63,)),
            "bool scalar": ((True,), (False,)),
            "no tensor where one is due": (None, 4.0),
        }
        for label, (target, golden) in cases.items():
            for match in ("auto", "fuzzy"):
                with self.subTest(label, match=match):
                    self.assertEqual(self.compare(one_op(target), one_op(golden), "--match", match)["verdict"], "error")

    def test_a_nan_is_an_error_in_a_call_without_a_partner_too(self):
        def with_last(*calls):
            return chain(("Torch.sin", [1.0], [2.0]), ("Torch.exp", [2.0], [3.0]), *calls)

        result = self.compare(with_last(("Torch.log", [3.0], [NAN]), ("Torch.abs", [NAN], [NAN])), with_last())
        self.assert_suspects(result, ("Torch.log.0.forward", "error", "non-finite"))
        self.assertIn("nothing in the golden run corresponds", result["suspects"][0]["reason"])
        for harmless in (("Torch.empty", [], [NAN]), ("Torch.log", [3.0], [tensor(Min=-math.inf)])):
            self.assertEqual(self.compare(with_last(harmless), with_last())["verdict"], "pass")

    def test_neighbouring_token_ids_are_not_rounding(self):
        target, golden = (one_op(2.0, "Functional.embedding", indices(4096, most)) for most in (151645, 151643))
        self.assert_suspects(self.compare(target, golden), ("Functional.embedding.0.forward", "error", "input-differs"))

    def test_records_that_hold_nothing_never_pass(self):
        blank = self.dump({"Torch.sin.0.forward": {}})
        self.assertEqual(summary("compare", blank, blank, expect=1)["coverage"], 0)
        unmeasured = tensor(Max=None, Min=None, Mean=None, Norm=None)
        result = summary("build", *self.written(one_op(unmeasured, given=unmeasured)), expect=1)
        self.assertIn("has statistics", result["problems"][0])

    def test_a_cast_that_overflows_is_blamed(self):
        self.assert_suspects(
            self.compare(one_op(NAN, "Tensor.to"), one_op(1.0, "Tensor.to")),
            ("Tensor.to.0.forward", "error", "non-finite"),
        )

    def test_a_nan_from_a_sum_is_one_suspect(self):
        def sums(middle, last):
            return chain(("Torch.add", [1.0], [middle]), ("Torch.add", [middle], [last]))

        self.assert_suspects(
            self.compare(sums(NAN, NAN), sums(2.0, 3.0)), ("Torch.add.0.forward", "error", "non-finite")
        )

    def test_nan_in_both_runs_does_not_pass(self):
        result = self.compare(three_ops(2.0, 3.0, NAN), three_ops(2.0, 3.0, NAN))
        self.assert_suspects(result, ("Torch.cos.0.forward", "warning", "non-finite"))
        self.assertIn("both runs", result["suspects"][0]["reason"])

    def test_records_without_numbers_are_not_compared(self):
        blank = tensor(Max=None, Min=None, Mean=None, Norm=None)
        result = self.compare(one_op(blank), one_op(blank))
        self.assertEqual((result["verdict"], result["coverage"]), ("error", 0))

    def test_an_error_that_creeps_up_is_caught(self):
        def drifting(rate):
            norms = [1.5 ** (i % 3) * (1 + i / 97) * (1 + rate) ** i for i in range(200)]
            return chain(*[("Torch.exp", [half(a)], [half(b)]) for a, b in zip(norms, norms[1:])])

        result = self.compare(drifting(0.004), drifting(0), "--match", "exact")
        self.assertEqual((result["verdict"], len(result["suspects"])), ("error", 1))
        self.assertIn("crept up", result["suspects"][0]["reason"])


class Noise(RunCase):
    def test_a_mean_near_zero_is_judged_by_the_tensors_size(self):
        self.assertEqual(self.compare(one_op(tensor(Mean=3e-9)), one_op(tensor(Mean=1e-9)))["verdict"], "pass")

    def test_the_floor_follows_the_type(self):
        for make, error, verdict in (
            (tensor, 1e-6, "pass"),
            (tensor, 1e-3, "error"),
            (half, 7e-3, "pass"),
            (half, 5e-2, "error"),
        ):
            with self.subTest(error=error):
                result = self.compare(one_op(make(4 + 4 * error), given=make(1.0)), one_op(make(4.0), given=make(1.0)))
                self.assertEqual(result["verdict"], verdict)

    def test_near_the_noise_is_a_warning(self):
        self.assert_suspects(
            self.compare(one_op(4.00005), one_op(4.0)), ("Torch.exp.0.forward", "warning", "error-jumps")
        )

    def test_half_against_single_precision_is_judged_by_the_narrower(self):
        case = fixture("formats/v26-fp16-vs-fp32")
        self.assert_suspects(
            summary("compare", case / "target", case / "golden"),
            ("Functional.embedding.0.forward", "warning", "dtype-differs"),
        )

    def test_terms_that_cancel_may_leave_only_noise(self):
        def difference(norm):
            return chain(("Torch.sub", [5.0, 5.1], [norm]))

        self.assertEqual(self.compare(difference(2e-6), difference(1e-6))["verdict"], "pass")
        self.assertEqual(self.compare(difference(2.0), difference(1.0))["verdict"], "error")

    def test_a_result_that_is_small_in_one_run_alone_has_not_cancelled(self):
        for op in ("Torch.sub", "Torch.sum", "Torch.mean"):
            with self.subTest(op):
                result = self.compare(chain((op, [5.0, 5.1], [0.0])), chain((op, [5.0, 5.1], [4.0])))
                self.assert_suspects(result, (f"{op}.0.forward", "error", "error-jumps"))

    def test_a_softmax_gradient_is_judged_by_how_much_of_it_cancels(self):
        def training(gradient):
            dump = Run()
            dump.backward(dump.api("Torch.softmax", [1.0], [half(8.0)]), [half(16.0)], [half(gradient)])
            return dump

        self.assertEqual(self.compare(training(0.012), training(0.01))["verdict"], "pass")
        self.assertEqual(self.compare(training(2.4), training(2.0))["verdict"], "error")

    def test_a_cubes_gradient_may_be_off_at_its_extreme_but_not_in_bulk(self):
        def verdict(exponent, **fields):
            def training(**fields):
                dump = Run()
                power = dump.api("Torch.pow", [half(96.0), (exponent,)], [half(800.0)])
                dump.backward(power, [{**half(16.0), "Max": 1.016 if fields else 1.0}], [{**half(64.0), **fields}])
                return dump

            return self.compare(training(**fields), training())["verdict"]

        self.assertEqual([verdict(3.0, Max=4.7), verdict(2.0, Max=4.7), verdict(3.0, Norm=70.0)],
                         ["pass", "error", "error"])

    def test_masks_may_spell_minus_infinity_differently(self):
        def attention(least):
            norm = math.inf if least < -1e30 else -least
            mask, scores = (tensor(Max=most, Min=least, Mean=least / 2, Norm=norm) for most in (0.0, 3.0))
            return chain(
                ("Torch.full", [(least,)], [mask]),
                ("Torch.add", [6.0, mask], [scores]),
                ("Torch.softmax", [scores], [2.0]),
            )

        for least in (-3.4028234663852886e38, -10000.0):
            self.assertEqual(self.compare(attention(-math.inf), attention(least))["verdict"], "pass")
        self.assertEqual(summary("build", *self.written(attention(-math.inf)))["verdict"], "pass")

    def test_uninitialised_buffers_are_not_blamed_but_what_fills_them_is(self):
        def filling(garbage, filled):
            return chain(
                ("Torch.empty", [(4,)], [garbage]),
                ("Tensor.view", [garbage], [garbage]),
                ("Tensor.copy_", [garbage, 2.0], [filled]),
                ("Torch.exp", [filled], [filled * 2]),
            )

        self.assertEqual(self.compare(filling(NAN, 2.0), filling(9e9, 2.0))["verdict"], "pass")
        self.assertEqual(summary("build", *self.written(filling(NAN, 2.0)))["verdict"], "pass")
        self.assert_suspects(
            self.compare(filling(NAN, 3.0), filling(9e9, 2.0)), ("Tensor.copy_.0.forward", "error", "error-jumps")
        )

    def test_devices_differ_in_every_port(self):
        def moved(device):
            return chain(
                ("Torch.ones", [(4,)], [1.0], {"device": {"type": "torch.device", "value": device}}),
                ("Tensor.to", [1.0, (device,)], [1.0]),
            )

        self.assertEqual(self.compare(moved("npu:3"), moved("cuda:0"))["verdict"], "pass")


class Causes(RunCase):
    def test_what_follows_a_fault_inherits_it(self):
        target, golden = three_ops(2.0, 3.3, 5.5), three_ops(2.0, 3.0, 5.0)
        nodes = self.nodes(target, golden)
        self.assertEqual(
            [nodes[f"Torch.{op}.0.forward"]["data"]["verdict"] for op in ("sin", "exp", "cos")],
            ["pass", "error", "inherited"],
        )
        self.assertEqual(nodes["DefaultModel"]["data"]["worst"], "error")
        (suspect,) = self.compare(target, golden)["suspects"]
        self.assertEqual(suspect["reason"], "inputs agree; output.0's Norm is 10% larger (3.3 against 3)")
        self.assertEqual(
            (suspect["consequences"], suspect["path"]), (1, ["Torch.exp.0.forward", "Torch.cos.0.forward"])
        )

    def test_a_second_fault_on_another_branch_is_found_too(self):
        def branches(left, right):
            return chain(("Torch.sin", [1.0], [2.0]), ("Torch.exp", [2.0], [left]), ("Torch.cos", [2.0], [right]))

        self.assert_suspects(
            self.compare(branches(6.0, 5.01), branches(3.0, 5.0)),
            ("Torch.exp.0.forward", "error", "error-jumps"),
            ("Torch.cos.0.forward", "error", "error-jumps"),
        )

    def test_a_module_is_blamed_only_if_nothing_inside_is(self):
        def block(inner, outer):
            model = Run()
            with model.module("block.Block", [1.0], [outer]):
                model.api("Torch.exp", [1.0], [inner])
            return model

        self.assert_suspects(
            self.compare(block(3.0, 3.0), block(2.0, 2.0)), ("Torch.exp.0.forward", "error", "error-jumps")
        )
        self.assert_suspects(
            self.compare(block(2.0, 7.0), block(2.0, 5.0)), ("Module.block.Block.forward.0", "error", "error-jumps")
        )

    def test_backward_inherits_from_the_tensors_that_forward_saved(self):
        def training(scale):
            model = Run()
            model.api("Torch.sin", [1.0], [2.0 * scale])
            model.backward(model.api("Torch.exp", [2.0 * scale], [3.0 * scale]), [7.0], [9.0 * scale])
            return model

        self.assert_suspects(self.compare(training(1.1), training(1)), ("Torch.sin.0.forward", "error", "error-jumps"))

    def test_inputs_differ_from_the_start(self):
        self.assert_suspects(
            self.compare(one_op(4.4, given=1.1), one_op(4.0)), ("Torch.exp.0.forward", "error", "input-differs")
        )

    def test_all_weights_that_differ_are_one_suspect(self):
        def layers(scale):
            model = Run()
            model.linear("a", 1.0, 7.0 * scale, 2.0 * scale)
            model.linear("b", 2.0 * scale, 8.0 * scale, 3.0 * scale * scale)
            return model

        result = self.compare(layers(1.1), layers(1))
        self.assert_suspects(result, ("Functional.linear.0.forward", "error", "weight-differs"))
        self.assertEqual(result["suspects"][0]["repeated_at"], ["Functional.linear.1.forward"])

    def test_a_scalar_argument_is_blamed_before_the_kernel(self):
        def norm(epsilon, output):
            return chain(("Functional.layer_norm", [1.0], [output], {"eps": (epsilon,)}))

        for output in (2.0, 2.5):
            result = self.compare(norm(1e-5, output), norm(1e-6, 2.0))
            self.assert_suspects(result, ("Functional.layer_norm.0.forward", "error", "scalar-differs"))
            self.assertIn("input.eps is 1e-05 against 1e-06", result["suspects"][0]["reason"])

    def test_arguments_pair_by_name_and_then_by_order(self):
        same = [
            (("Torch.add", [1.0], [2.0], {"a": (1,), "b": (2,)}), ("Torch.add", [1.0], [2.0], {"b": (2,), "a": (1,)})),
            (("Torch.softmax", [1.0, (-1,)], [2.0]), ("Torch.softmax", [1.0], [2.0], {"dim": (-1,)})),
            (("Torch.softmax", [1.0, (1,)], [2.0]), ("Torch.softmax", [1.0], [2.0], {"dim": (-1,)})),
            (("Torch.mul", [1.0, 5.0], [2.0]), ("Torch.mul", [5.0, 1.0], [2.0])),
            (("Torch.mul", [1.0, (2,)], [2.0]), ("Torch.mul", [1.0, (2.0,)], [2.0])),
        ]
        for target, golden in same:
            with self.subTest(target):
                self.assertEqual(self.compare(chain(target), chain(golden))["verdict"], "pass")

    def test_a_surplus_scalar_on_either_side_is_a_warning(self):
        short, long = chain(("Torch.sum", [1.0], [2.0])), chain(("Torch.sum", [1.0], [2.0], {"keepdim": (False,)}))
        for runs in ((short, long), (long, short)):
            self.assert_suspects(self.compare(*runs), ("Torch.sum.0.forward", "warning", "surplus-slot"))

    def test_a_shape_is_blamed_where_it_first_differs(self):
        for shape in ((2, 8), (4, 5)):
            with self.subTest(shape):
                other = tensor(3.0, shape)
                self.assert_suspects(
                    self.compare(three_ops(2.0, other, tensor(5.0, shape)), three_ops(2.0, 3.0, 5.0)),
                    ("Torch.exp.0.forward", "error", "shape-differs"),
                )

    def test_a_gap_is_named_by_both_its_ends(self):
        def hidden(between):
            return chain(("Torch.sin", [1.0], [2.0]), ("Torch.cos", [between], [between * 2]))

        (suspect,) = self.compare(hidden(3.3), hidden(3.0))["suspects"]
        self.assertEqual(
            (suspect["node"], suspect["finding"], suspect["facts"]["other"]),
            ("Torch.cos.0.forward", "gap", "Torch.sin.0.forward"),
        )

    def test_a_call_that_the_target_lacks_is_named_in_the_gap(self):
        target = chain(("Torch.sin", [1.0], [2.0]), ("Torch.cos", [2.0], [5.0]))
        golden = chain(("Torch.sin", [1.0], [2.0]), ("Torch.div", [2.0, (8.0,)], [0.25]), ("Torch.cos", [0.25], [4.0]))
        (suspect,) = self.compare(target, golden)["suspects"]
        self.assertEqual((suspect["verdict"], suspect["facts"]["other"]), ("error", "Torch.div.0.forward"))
        self.assertIn("only the golden run calls", suspect["reason"])

    def test_a_layer_that_one_run_lacks_is_named_though_nothing_differs(self):
        def layers(count):
            dump = Run()
            for i in range(count):
                dump.linear(f"layers.{i}", 1.0 + i, 10.0 + i, 2.0 + i)
            return dump

        self.assertEqual(
            self.compare(layers(3), layers(4))["notices"],
            ["the largest module that only the golden run has is Module.layers.3.Linear.forward.0"],
        )

    def test_a_weight_that_only_one_run_trains_is_an_error(self):
        target, golden = Run(), Run()
        target.linear("fc", 1.0, tensor(7.0), 2.0)
        golden.linear("fc", 1.0, tensor(7.0, requires_grad=True), 2.0)
        self.assert_suspects(self.compare(target, golden), ("Module.fc.Linear.forward.0", "error", "requires-grad"))

    def test_a_young_bias_that_is_off_hides_no_later_fault(self):
        def model(bias, result):
            made = Run()
            with made.module("fc.Linear", [half(9.0)], [half(8.0)], bias=half(bias, (64,))):
                made.api("Functional.linear", [half(9.0), half(bias, (64,))], [half(8.0)])
            made.api("Functional.gelu", [half(8.0)], [half(result)])
            return made

        suspects = self.compare(model(0.0011, 5.25), model(0.001, 5.0))["suspects"]
        self.assertEqual([s["finding"] for s in suspects], ["weight-differs", "error-jumps"])

    def test_a_flipped_route_is_a_warning_and_hides_no_later_fault(self):
        def routed(rows, later, gain=2):
            model = Run()
            with model.module("moe.MoE", [half(10.0)], [half(12.0 + rows / 1000)]):
                model.api("Torch.topk", [half(10.0), (2,)], [half(3.0), indices(64)])
                model.api("Torch.nonzero", [indices(64)], [indices(rows)])
                model.api("Torch.exp", [half(rows**0.5, (rows, 64))], [half(gain * rows**0.5, (rows, 64))])
            model.api("Torch.sin", [half(12.0 + rows / 1000)], [half(later)])
            return model

        flip = ("Torch.nonzero.0.forward", "warning", "choice-flips")
        self.assert_suspects(self.compare(routed(31, 20.0), routed(32, 20.0)), flip)
        self.assert_suspects(
            self.compare(routed(31, 23.0), routed(32, 20.0)), ("Torch.sin.0.forward", "error", "error-jumps"), flip
        )
        in_the_expert = ("Torch.exp.0.forward", "error", "error-jumps")
        self.assert_suspects(self.compare(routed(31, 20.0, gain=3), routed(32, 20.0)), in_the_expert, flip)

    def test_repeats_of_one_line_fold_together(self):
        def repeated(scale):
            model = Run()
            for given in (1.0, 1.5, 1.75):
                model.api("Torch.exp", [given], [given * 3 * scale], line=7)
            model.api("Torch.exp", [11.0], [13.0 * scale], line=9)
            return model

        suspects = self.compare(repeated(1.1), repeated(1))["suspects"]
        self.assertEqual(
            [(s["source"], s["repeats"]) for s in suspects], [("/work/model.py:7", 2), ("/work/model.py:9", 0)]
        )

    def test_checksums_blame_the_first_bit_that_differs(self):
        def hashed(second, third):
            a, b, c = tensor(1.0, md5="aa"), tensor(2.0, md5=second), tensor(3.0, md5=third)
            return chain(("Torch.sin", [a], [b]), ("Torch.cos", [b], [c]))

        self.assertEqual(self.compare(hashed("bb", "cc"), hashed("bb", "cc"))["verdict"], "pass")
        self.assert_suspects(
            self.compare(hashed("b0", "c0"), hashed("bb", "cc")), ("Torch.sin.0.forward", "error", "checksum-differs")
        )


class OneRun(RunCase):
    def test_the_first_nan_is_the_only_suspect(self):
        result = summary("build", fixture("formats/v26-nan/target"), expect=1)
        self.assert_suspects(result, ("Torch.matmul.2.forward", "error", "non-finite"))

    def test_a_softmax_of_a_mask_that_gives_nan_is_blamed(self):
        mask = tensor(Max=-math.inf, Min=-math.inf, Mean=-math.inf, Norm=math.inf)
        model = chain(("Tensor.masked_fill", [1.0, (-math.inf,)], [mask]), ("Torch.softmax", [mask], [NAN]))
        self.assert_suspects(summary("build", *self.written(model)), ("Torch.softmax.0.forward", "error", "non-finite"))

    def test_a_nan_weight_is_named_as_such(self):
        model = Run()
        model.linear("fc", 1.0, NAN, NAN)
        (suspect,) = summary("build", *self.written(model))["suspects"]
        self.assertEqual((suspect["node"], suspect["facts"]["slot"]), ("Functional.linear.0.forward", "input.1"))


class RealDumps(RunCase):
    def test_the_example_names_its_fault_and_source_line(self):
        (suspect,) = summary("compare", EXAMPLE_TARGET, EXAMPLE_GOLDEN, expect=1)["suspects"]
        self.assertEqual((suspect["node"], suspect["source"]), (EXAMPLE_FAULT, "/workspace/models.py:87"))

    def test_every_dumper_version_gives_the_same_culprit(self):
        for name in (
            "v1.2-statistics",
            "v1.2-extra-ops",
            "v1.2-md5",
            "v1.2-nan",
            "v8-statistics",
            "v26-L1",
            "v26-extra-ops",
            "v26-md5",
            "v26-recompute",
        ):
            with self.subTest(name):
                case = fixture(f"formats/{name}")
                suspects = summary("compare", case / "target", case / "golden")["suspects"]
                self.assertEqual([s["node"] for s in suspects], [EXAMPLE_FAULT])

    def test_a_passing_report_says_what_statistics_cannot_see(self):
        self.assertIn("permutation", run("compare", EXAMPLE_GOLDEN, EXAMPLE_GOLDEN, expect=0).stdout)
        self.assertNotIn("permutation", run("compare", EXAMPLE_TARGET, EXAMPLE_GOLDEN, expect=1).stdout)
