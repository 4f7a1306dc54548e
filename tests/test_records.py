"""dump.json's header, records and leaves, and the slots and metrics that graph JSON shows for them."""
import math

from support import Case, backward, forward, scalar, summary, tensor

OP = "Torch.op.0.forward"
STATS = ("Max", "Min", "Mean", "Norm")


def stats(*values, **fields):
    return tensor(**dict(zip(STATS, values)), **fields)


def pick(fields, *keys):
    return [fields.get(key) for key in keys]


class Slots(Case):
    def slots(self, record, name=OP):
        """The inputs and the outputs, by their names less the node's."""
        node = self.vis("build", self.dump({name: record}))["node"][name]
        return [{key[len(name) + 1:]: fields for key, fields in node[side].items()}
                for side in ("input_data", "output_data")]

    def leaves(self, *leaves):
        return list(self.slots(forward(leaves))[0].values())

    def test_slots_come_in_a_fixed_order_whatever_the_files(self):
        inputs, outputs = self.slots({"parameters": {"weight": tensor()}, "output": [tensor()],
                                      "input_kwargs": {"b": tensor(), "a": None}, "input_args": [tensor()]})
        self.assertEqual(list(inputs), ["input.0", "input.b", "input.a", "parameters.weight"])
        self.assertEqual(list(outputs), ["output.0"])

    def test_lists_and_objects_add_segments_and_empty_ones_use_up_an_index(self):
        inputs, _ = self.slots(forward([[], {}, [tensor(), [None]], {"key": {"inner": [tensor()]}}, *[1.0] * 8]))
        self.assertEqual(list(inputs), ["input.2.0", "input.2.1.0", "input.3.key.inner.0",
                                        *(f"input.{index}" for index in range(4, 12))])
        self.assertEqual(inputs["input.2.1.0"], {"value": "null"})

    def test_any_key_of_a_record_may_be_missing_or_unknown(self):
        self.assertEqual(self.slots({}), [{}, {}])
        inputs, outputs = self.slots({"input_args": [tensor()], "parallel_merge_info": ["a"], "new": {"x": [1]}})
        self.assertEqual((list(inputs), outputs), (["input.0"], {}))

    def test_backward_and_gradient_records(self):
        self.assertEqual([list(side) for side in self.slots(backward([1.0], [2.0, None]), "Torch.op.0.backward")],
                         [["input.0"], ["output.0", "output.1"]])
        inputs, outputs = self.slots({"weight": [tensor()], "bias": [None], "is_recompute": False},
                                     "Module.fc.Linear.parameters_grad")
        self.assertEqual((list(inputs), outputs), (["weight", "bias"], {}))

    def test_a_slot_is_filed_by_its_record_key_not_by_words_in_the_name(self):
        for name in ("Module.l.output.dense.Linear.forward.0", "Module.input.Linear.forward.0"):
            sides = self.slots(forward(parameters={"weight": tensor()}), name)
            self.assertEqual([list(side) for side in sides], [["input.0", "parameters.weight"], ["output.0"]])

    def test_a_slot_with_a_file_is_named_after_it(self):
        inputs, _ = self.slots(forward([1.0], kwargs={"mask": tensor(data_name=f"{OP}.kwargs.mask.pt")}))
        self.assertEqual({key: fields["data_name"] for key, fields in inputs.items()},
                         {"input.0": "-1", "kwargs.mask": f"{OP}.kwargs.mask.pt"})

    def test_only_a_type_that_is_text_makes_a_leaf_wherever_it_stands(self):
        late = dict(reversed(tensor().items()))
        inputs, _ = self.slots(forward([late, {"type": scalar("x"), "size": scalar(1)}], kwargs={"type": scalar(2)}))
        self.assertEqual(list(inputs), ["input.0", "input.1.type", "input.1.size", "input.type"])
        self.assertEqual(inputs["input.0"], self.leaves(tensor())[0])

    def test_a_tensor_shows_its_fields_unrounded_in_pythons_spelling(self):
        self.assertEqual(self.leaves(stats(2, -1e-07, 0.00012345678, 1e16, shape=(2, 3))), [{
            "type": "torch.Tensor", "dtype": "torch.float32", "shape": "[2, 3]", "Max": "2", "Min": "-1e-07",
            "Mean": "0.00012345678", "Norm": "1e+16", "data_name": "-1"}])

    def test_statistics_may_be_not_finite_bools_or_null(self):
        shown = self.leaves(stats(math.inf, -math.inf, math.nan, 2.0), stats(True, False, None, None),
                            stats(None, None, None, None, shape=(0, 3)))
        self.assertEqual([pick(fields, *STATS) for fields in shown],
                         [["inf", "-inf", "nan", "2.0"], ["True", "False", "null", "null"], ["null"] * 4])
        self.assertEqual(shown[2]["shape"], "[0, 3]")

    def test_statistics_in_quotes_are_still_numbers(self):
        shown = self.leaves(stats("Infinity", "-inf", "NaN", "1.5"), stats("3", "N/A", "", "1,5"))
        self.assertEqual([pick(fields, *STATS) for fields in shown],
                         [["inf", "-inf", "nan", "1.5"], ["3", "null", "null", "null"]])

    def test_scalars(self):
        cases = [(scalar(3), "<class int>", "[]", "3"), (scalar(2.0), "<class float>", "[]", "2.0"),
                 (scalar(2**70 + 1), "<class int>", "[]", str(2**70 + 1)), (scalar(True), "<class bool>", "[]", "True"),
                 (scalar('中😀"}\n'), "<class str>", "[]", '中😀"}\n'),
                 ({"type": "float32", "value": -math.inf}, "<class float>", "[]", "-inf"),
                 ({"type": "NoneType", "value": None}, "<class NoneType>", "[]", "null"),
                 ({"type": "slice", "value": [1, None, None]}, "slice", "(3,)", "[1, null, null]"),
                 ({"type": "ellipsis", "value": "..."}, "ellipsis", "[]", "..."),
                 ({"type": "torch.Size", "value": [2, 3]}, "torch.Size", "[2, 3]", "[2, 3]"),
                 ({"type": "torch.dtype", "value": "torch.float16"}, "<class str>", "[]", "torch.float16"),
                 ({"type": "torch.memory_format", "format": "channels_last"}, "torch.memory_format", "[]",
                  "channels_last"),
                 ({"type": "torch.ProcessGroup", "group_ranks": [0, 1], "group_id": "77849d8c"}, "torch.ProcessGroup",
                  "[]", "[0, 1]"), ({"type": "torch.ProcessGroup"}, "torch.ProcessGroup", "[]", "")]
        shown = self.leaves(*(case[0] for case in cases))
        self.assertEqual([pick(fields, "dtype", "shape", "value") for fields in shown],
                         [list(case[1:]) for case in cases])
        self.assertEqual(pick(shown[0], *STATS), ["3"] * 4)

    def test_other_tensors_keep_their_own_keys(self):
        sharded = tensor(type="torch.distributed.tensor.DTensor", device_mesh=[[0, 1]],
                         placements=[{"Shard": {"dim": 0}}])
        p2p = {"class_type": "torch.distributed.P2POp", "tensor": tensor(8.0), "op": "isend", "peer": 1}
        shown = self.leaves(sharded, sharded, p2p, tensor(type="mindspore.Tensor", dtype="Float32", layout={"a": [1]}),
                            stats(math.inf, Max_except_inf_nan=3.5))
        self.assertEqual(pick(shown[0], "device_mesh", "placements", "Max"), ["[[0, 1]]", "[{Shard: {dim: 0}}]", "2.0"])
        self.assertEqual(shown[1], shown[0])
        self.assertEqual(pick(shown[2], "Norm", "op", "peer"), ["8.0", "isend", "1"])
        self.assertEqual(pick(shown[3], "dtype", "layout"), ["Float32", "{a: [1]}"])
        self.assertEqual(shown[4]["Max_except_inf_nan"], "3.5")

    def test_leaves_that_agree_up_to_a_brace_stay_apart(self):
        self.assertEqual([fields["value"] for fields in self.leaves(scalar("}a"), scalar("}b"), scalar("}a"))],
                         ["}a", "}b", "}a"])


class Comparing(Case):
    def pair(self, target, golden, **header):
        return [self.dump({OP: forward([], leaves)}, **header) for leaves in (target, golden)]

    def node(self, target, golden):
        return self.vis("compare", *self.pair(target, golden))["NPU"]["node"][OP]

    def test_differences_and_relative_errors(self):
        cases = [(3.0, 2.0, "1.0", "50.0%"), (3, 4, "-1", "25.0%"), (1.0, 0.0, "1.0", "N/A"), (None, 1.0, "N/A", "N/A"),
                 (True, True, "N/A", "N/A"), (math.nan, 1.0, "Nan", "Nan"), (math.inf, math.inf, "Nan", "Nan"),
                 (-math.inf, 1.0, "-inf", "inf%"), (1.0, math.inf, "-inf", "nan%")]
        node = self.node([stats(case[0]) for case in cases], [stats(case[1]) for case in cases])
        self.assertEqual([pick(fields, "Max diff", "MaxRelativeErr") for fields in node["output_data"].values()],
                         [list(case[2:]) for case in cases])

    def test_precision_index_is_the_largest_output_error_capped_and_1_for_a_new_nan(self):
        for leaf, index in ((tensor(), 0), (tensor(Mean=0.3125), 0.25), (tensor(40.0), 1), (tensor(math.nan), 1)):
            self.assertEqual(self.node([tensor(), leaf], [tensor(), tensor()])["data"]["precision_index"], index)

    def test_checksums_give_1_for_equal_and_are_found_in_nested_slots(self):
        for checksum, result, index, verdict in (("0a", "pass", 1, "pass"), ("0b", "Different", 0, "error")):
            graphs = self.vis("compare", *self.pair([[tensor(md5=checksum)]], [[tensor(md5="0a")]]))
            self.assertEqual((graphs["task"], graphs["Colors"]["#FFFCF3"]["value"]), ("md5", [1, 1]))
            self.assertEqual(pick(graphs["NPU"]["node"][OP]["data"], "Result", "precision_index", "verdict"),
                             [result, index, verdict])

    def test_xor_checksums_need_no_statistics_and_may_be_numbers(self):
        def leaf(checksum):
            return [{"type": "torch.Tensor", "dtype": "torch.float32", "shape": [], "md5": checksum}]

        for one, other in (("0x00000000000000aa", "0x00000000000000ab"), (1.5, 1.25)):
            self.assertEqual(summary("compare", *self.pair(leaf(one), leaf(one)))["verdict"], "pass")
            self.assertEqual(summary("compare", *self.pair(leaf(one), leaf(other)))["verdict"], "error")

    def test_a_placeholder_is_not_a_pass(self):
        unknown = [{"type": "torch.Tensor", "dtype": "torch.float32", "shape": [2], "tensor_stat_index": 0}]
        result = summary("compare", *self.pair(unknown, unknown))
        self.assertEqual(pick(result, "verdict", "coverage"), ["error", 0])

    def test_a_tensor_dump_is_judged_on_its_statistics(self):
        result = summary("compare", *self.pair([tensor(8.0, md5="1")], [tensor(md5="1")], task="tensor"))
        self.assertEqual((result["verdict"], result["graphs"][0]["basis"]), ("error", "tensor"))

    def test_structure_dumps_compare_their_trees(self):
        def tree(*names):
            return self.dump({}, {f"Module.{name}.A.forward.0": None for name in names}, task="structure")

        self.assertEqual(summary("compare", tree("a", "b"), tree("a", "b"))["verdict"], "pass")
        self.assertEqual(summary("compare", tree("a", "b", "c"), tree("a"))["verdict"], "error")
        self.assertEqual(summary("compare", tree(), tree())["verdict"], "error")
        graphs = self.vis("compare", tree("a"), tree("a"))
        self.assertEqual((graphs["task"], list(graphs["Colors"])), ("structure", ["#C7C7C7"]))

    def test_dumps_of_different_kinds_are_refused(self):
        plain, with_checksums = self.pair([tensor()], [tensor(md5="0a")])
        for other in (with_checksums, self.dump({OP: forward()}, task="tensor"), self.dump({}, task="structure")):
            self.assertIn("dump both runs with the same task", self.refused("compare", plain, other))

    def test_other_tasks_are_built_but_not_compared(self):
        dump = self.dump({OP: forward([1.0], [math.inf])}, task="overflow_check")
        self.assertIn("cannot be compared", self.refused("compare", dump, dump))
        self.assertEqual(summary("build", dump)["suspects"][0]["node"], OP)

    def test_nan_check_flags_fail_a_build(self):
        dump = self.dump({f"Torch.op.{call}.forward": {"is_nan": flag} for call, flag in enumerate([0, None, 1, 1])},
                         task="nan_check")
        self.assertIn("first on Torch.op.2.forward", summary("build", dump, expect=1)["problems"][0])
        nodes = self.vis("build", dump)["node"]
        self.assertEqual([nodes[f"Torch.op.{call}.forward"]["data"].get("overflow_level") for call in range(4)],
                         [None, None, "critical", "high"])

    def test_levels_without_a_graph_are_refused(self):
        for level in ("L2", "debug"):
            self.assertIn("dump with level L0, L1 or mix", self.refused("build", self.dump({}, level=level)))

    def test_the_framework_is_taken_from_the_leaves_if_the_header_lacks_it(self):
        layer = "Cell.n.layers.0.Block"
        construct = {"Cell.n.Net.forward.0": None, f"{layer}.forward.0": "Cell.n.Net.forward.0",
                     "Cell.n.Net.backward.0": None, f"{layer}.forward.1": None, f"{layer}.backward.1": None}
        # Only MindSpore's recomputation is known by its place.
        for kind, parent in (("mindspore.Tensor", "Cell.n.Net.backward.0"), ("torch.Tensor", "DefaultModel")):
            dump = self.dump({f"{layer}.forward.0": forward([scalar(1), tensor(type=kind)], [])}, construct,
                             framework=None)
            self.assertEqual(self.vis("build", dump)["node"][f"{layer}.forward.1"]["upnode"], parent)

    def test_dump_data_dir_is_copied(self):
        self.assertEqual(self.vis("build", self.dump({OP: forward()}, dump_data_dir="/x"))["dump_data_dir"], "/x")
