"""From construct.json to the tree: kinds, parent repair, recomputation, collections, gradients and micro steps."""
from support import Case, forward, frame, summary, tensor

ROOT = "DefaultModel"
RECOMPUTING = [frame(), frame("/env/site-packages/torch/utils/checkpoint.py", function="recompute_fn")]


def fwd(path, call=0):
    return f"Module.{path}.forward.{call}"


def bwd(path, call=0):
    return f"Module.{path}.backward.{call}"


def gradients(path, *calls):
    return {f"Module.{path}.parameters_grad{call}": {"weight": [tensor()]} for call in calls}


class TreeCase(Case):
    def build(self, construct, data=None, stack=None, **header):
        data = data or {next(iter(construct)): forward()}
        self.source = self.dump(data, construct, stack, **header)
        self.graph = self.vis("build", self.source)
        self.nodes = self.graph["node"]
        self.assertCountEqual(self.below(ROOT), self.nodes)

    def below(self, name):
        for child in self.children(name):
            self.assertEqual(self.parent(child), name)
        return [name] + [node for child in self.children(name) for node in self.below(child)]

    def children(self, name):
        return self.nodes[name]["subnodes"]

    def parent(self, name):
        return self.nodes[name]["upnode"]

    def micro_steps(self):
        return [self.nodes[name]["micro_step_id"] for name in self.children(ROOT)]

    def notices(self):
        return summary("build", self.source)["notices"]


class Creation(TreeCase):
    def test_a_layer_with_a_loss_a_gradient_and_a_second_micro_step(self):
        self.build({"Functional.linear.0.forward": fwd("fc.Linear"), fwd("fc.Linear"): None,
                    "Tensor.sum.0.forward": None, "Tensor.sum.0.backward": None, "Functional.linear.0.backward": None,
                    bwd("fc.Linear"): None, fwd("fc.Linear", 1): None}, gradients("fc.Linear", ".0"))
        self.assertEqual(self.below(ROOT), [
            ROOT, fwd("fc.Linear"), "Functional.linear.0.forward", "Apis_Between_Modules.0", "Tensor.sum.0.forward",
            "Tensor.sum.0.backward", bwd("fc.Linear"), "Functional.linear.0.backward",
            "Module.fc.Linear.parameters_grad.0", fwd("fc.Linear", 1)])
        self.assertEqual(self.micro_steps(), [0, 0, 0, 1])
        self.assertEqual((self.graph["root"], self.parent(ROOT), self.graph["MicroSteps"]), (ROOT, "None", 2))
        self.assertEqual(self.notices(), [])

    def test_the_ending_makes_an_api_whatever_the_prefix(self):
        kinds = {"Triton.kernel.0.forward": 1, fwd("a.A"): 0, "_C_ascend.my.op.3.backward": 1, "optimizer": 0,
                 "MintDistributed.all_reduce.0.forward": 1, "Cell.net.Net.forward.0": 0, "clip_grad": 0,
                 fwd("0.layers.1.forward.Block"): 0}
        self.build(dict.fromkeys(kinds))
        self.assertEqual({name: self.nodes[name]["node_type"] for name in kinds}, kinds)

    def test_null_empty_and_default_model_all_mean_the_root(self):
        self.build({fwd("a.A"): None, fwd("b.B"): "", fwd("c.C"): ROOT})
        self.assertEqual(self.children(ROOT), [fwd("a.A"), fwd("b.B"), fwd("c.C")])

    def test_siblings_follow_their_own_keys_not_their_first_mention(self):
        self.build({"Torch.abs.0.forward": fwd("b.B"), fwd("a.A"): None, fwd("b.B"): None})
        self.assertEqual(self.children(ROOT), [fwd("a.A"), fwd("b.B")])

    def test_a_node_without_a_record_has_no_slots(self):
        self.build({fwd("a.A"): None, fwd("b.B"): None})
        self.assertEqual((self.nodes[fwd("b.B")]["input_data"], self.nodes[fwd("b.B")]["output_data"]), ({}, {}))

    def test_records_that_construct_lacks_are_at_the_top_in_dump_order(self):
        names = [fwd("z.Z"), fwd("a.A"), "Torch.abs.0.forward", fwd("b.B"), fwd("y.Y")]
        for construct in ({}, {fwd("a.A"): None, fwd("b.B"): None}):
            self.build(construct, dict.fromkeys(names, forward()))
            self.assertEqual(self.children(ROOT), names)

    def test_a_parent_without_a_key_stands_where_first_mentioned_and_is_reported(self):
        self.build({fwd("a.A"): None, "Tensor.add_.0.forward": "optimizer", fwd("b.B"): None})
        self.assertEqual(self.below(ROOT), [ROOT, fwd("a.A"), "optimizer", "Tensor.add_.0.forward", fwd("b.B")])
        self.assertRegex(self.notices()[0], "without an entry of their own, such as optimizer")

    def test_cycles_are_broken_and_reported(self):
        self.build({fwd("a.A"): fwd("a.A"), fwd("b.B"): fwd("c.C"), fwd("c.C"): fwd("b.B")})
        self.assertEqual(self.children(ROOT), [fwd("a.A"), fwd("b.B")])
        self.assertIn("2 nodes that lie inside themselves", self.notices()[0])


class ParentRepair(TreeCase):
    def test_a_backward_module_follows_its_forward_twin(self):
        self.build({fwd("b.Block"): None, fwd("b.fc.Linear"): fwd("b.Block"), bwd("b.Block"): None,
                    bwd("b.fc.Linear"): None})
        self.assertEqual(self.parent(bwd("b.fc.Linear")), bwd("b.Block"))

    def test_it_stays_if_the_twins_parent_has_no_backward(self):
        self.build({fwd("b.Block"): None, fwd("b.fc.Linear"): fwd("b.Block"), bwd("b.fc.Linear"): None})
        self.assertEqual(self.parent(bwd("b.fc.Linear")), ROOT)

    def test_only_the_direction_segment_is_turned(self):
        self.build({fwd("feed_forward.MLP"): None, "Aten.convolution_backward.0.forward": fwd("feed_forward.MLP"),
                    bwd("feed_forward.MLP"): None, "Aten.convolution_backward.0.backward": None})
        self.assertEqual(self.children(bwd("feed_forward.MLP")), ["Aten.convolution_backward.0.backward"])

    def test_calls_leave_an_in_place_layer_that_never_closed(self):
        self.build({fwd("b.Block"): None, fwd("b.conv.Conv2d"): fwd("b.Block"), fwd("b.relu.ReLU"): fwd("b.Block"),
                    "Functional.conv2d.0.forward": fwd("b.conv.Conv2d"), bwd("b.Block"): None,
                    bwd("b.relu.ReLU"): bwd("b.Block"), bwd("b.conv.Conv2d"): bwd("b.relu.ReLU"),
                    "Functional.conv2d.0.backward": bwd("b.relu.ReLU")})
        self.assertEqual(self.children(bwd("b.Block")), [bwd("b.relu.ReLU"), bwd("b.conv.Conv2d")])
        self.assertEqual(self.children(bwd("b.conv.Conv2d")), ["Functional.conv2d.0.backward"])

    def test_members_of_a_module_list_keep_their_parent(self):
        self.build({fwd("m.Net"): None, fwd("m.layers.0.Block"): fwd("m.Net"), bwd("m.Net"): None,
                    bwd("m.layers.0.Block"): bwd("m.Net")})
        self.assertEqual(self.parent(bwd("m.layers.0.Block")), bwd("m.Net"))

    def test_a_micro_step_is_lifted_out_of_a_layer_that_never_closed(self):
        relu = bwd("relu.ReLU")
        self.build({fwd("fc.Linear"): None, fwd("relu.ReLU"): None, relu: None, bwd("fc.Linear"): relu,
                    fwd("fc.Linear", 1): relu, "Tensor.sum.0.forward": relu, bwd("fc.Linear", 1): relu})
        self.assertEqual(self.children(relu), [])
        self.assertEqual(self.micro_steps(), [0, 0, 0, 0, 1, 1, 1])


class Recomputation(TreeCase):
    NET, LAYER = "m.Net", "m.layers.0.Block"

    def construct(self, backward_call):
        return {fwd(self.NET): None, fwd(self.LAYER): fwd(self.NET), bwd(self.NET): None,
                bwd("m.head.Linear"): bwd(self.NET), fwd(self.LAYER, 1): None, bwd(self.LAYER, backward_call): None,
                bwd("m.embed.Embedding"): bwd(self.NET)}

    def assert_moved_in_execution_order(self, backward_call):
        self.assertEqual(self.children(bwd(self.NET)), [
            bwd("m.head.Linear"), fwd(self.LAYER, 1), bwd(self.LAYER, backward_call), bwd("m.embed.Embedding")])
        self.assertEqual(self.graph["MicroSteps"], 1)

    def test_each_kind_of_recompute_stack_moves_the_layer_into_backward(self):
        function = frame("/env/torch/autograd/function.py", function="apply")
        for stack in (RECOMPUTING, [frame(function="backward"), frame(), function],
                      [frame("/src/megatron/random.py", function="checkpoint_function_backward"), function]):
            self.build(self.construct(1), stack={fwd(self.LAYER, 1): stack})
            self.assert_moved_in_execution_order(1)

    def test_other_stacks_do_not(self):
        function = frame("/env/torch/autograd/function.py", function="apply")
        for stack in ([frame()], [frame(function="recompute_fn")],
                      [frame(function="backward"), frame(), frame(), function],
                      [frame(function="checkpoint_function_backward"), function]):
            self.build(self.construct(1), stack={fwd(self.LAYER, 1): stack})
            self.assertEqual(self.parent(fwd(self.LAYER, 1)), ROOT)

    def test_non_reentrant_checkpointing_needs_no_twin(self):
        self.build(self.construct(0), stack={fwd(self.LAYER, 1): RECOMPUTING})
        self.assert_moved_in_execution_order(0)

    def test_is_recompute_is_enough(self):
        self.build(self.construct(0), {fwd(self.LAYER): forward(is_recompute=False),
                                       fwd(self.LAYER, 1): forward(is_recompute=True)})
        self.assert_moved_in_execution_order(0)

    def test_mindspore_needs_no_stack(self):
        self.build(self.construct(1), framework="mindspore")
        self.assert_moved_in_execution_order(1)

    def test_the_kth_copy_takes_the_kth_original(self):
        construct = {}
        for step in (0, 1):
            construct.update({fwd(self.NET, step): None, fwd(self.LAYER, 2 * step): fwd(self.NET, step),
                              bwd(self.NET, step): None, fwd(self.LAYER, 2 * step + 1): None})
        self.build(construct, stack={fwd(self.LAYER, call): RECOMPUTING for call in (1, 3)})
        self.assertEqual([self.parent(fwd(self.LAYER, call)) for call in (1, 3)], [bwd(self.NET), bwd(self.NET, 1)])

    def test_a_copy_inside_a_backward_call_stays_there(self):
        self.build({fwd("a.A"): None, bwd("a.A"): None, fwd("a.A", 1): bwd("a.A")}, stack={fwd("a.A", 1): RECOMPUTING})
        self.assertEqual(self.parent(fwd("a.A", 1)), bwd("a.A"))

    def test_a_copy_of_a_top_level_layer_starts_no_micro_step(self):
        self.build(dict.fromkeys([fwd("a.A"), fwd("b.B"), bwd("b.B"), fwd("a.A", 1), bwd("a.A")]),
                   stack={fwd("a.A", 1): RECOMPUTING})
        self.assertEqual(self.micro_steps(), [0] * 5)


class Collections(TreeCase):
    def test_runs_of_two_or_more_top_level_apis_are_collected(self):
        a = [f"Torch.abs.{call}.forward" for call in range(7)]
        self.build({a[0]: None, a[1]: None, fwd("a.A"): None, a[2]: fwd("a.A"), a[3]: fwd("a.A"), a[4]: None,
                    fwd("b.B"): None, a[5]: None, a[6]: None, "Torch.abs.6.backward": None})
        self.assertEqual(self.children(ROOT),
                         ["Apis_Between_Modules.0", fwd("a.A"), a[4], fwd("b.B"), "Apis_Between_Modules.1"])
        self.assertEqual(self.children(fwd("a.A")), a[2:4])
        self.assertEqual(self.children("Apis_Between_Modules.1"), [*a[5:], "Torch.abs.6.backward"])
        collection = self.nodes["Apis_Between_Modules.0"]
        self.assertEqual([collection[key] for key in ("node_type", "input_data", "stack_info")], [9, {}, []])

    def test_a_name_that_the_dump_uses_is_not_taken_again(self):
        self.build(dict.fromkeys(["Apis_Between_Modules.0", "Torch.abs.0.forward", "Torch.abs.1.forward"]))
        self.assertEqual(self.children(ROOT), ["Apis_Between_Modules.0", "Apis_Between_Modules.1"])


class Gradients(TreeCase):
    TWO_STEPS = dict.fromkeys([fwd("fc.Linear"), bwd("fc.Linear"), fwd("fc.Linear", 1), bwd("fc.Linear", 1)])

    def parents(self, data):
        return [self.parent(name) for name in data]

    def test_gradient_k_goes_under_backward_call_k(self):
        data = gradients("fc.Linear", ".0", ".1")
        self.build(self.TWO_STEPS, data)
        self.assertEqual(self.parents(data), [bwd("fc.Linear"), bwd("fc.Linear", 1)])

    def test_other_counts_go_under_the_last_call(self):
        for data in (gradients("fc.Linear", ""), gradients("fc.Linear", ".0", ".1", ".2")):
            self.build(self.TWO_STEPS, data)
            self.assertEqual(self.children(bwd("fc.Linear", 1)), list(data))

    def test_without_a_backward_call_they_go_under_the_nearest_enclosing_one(self):
        data = gradients("n.b.fc.Linear", ".0")
        self.build({fwd("n.Net"): None, fwd("n.b.Block"): fwd("n.Net"), fwd("n.b.fc.Linear"): fwd("n.b.Block"),
                    bwd("n.Net"): None, "Torch.abs.0.backward": bwd("n.Net")}, data)
        self.assertEqual(self.children(bwd("n.Net")), ["Torch.abs.0.backward", *data])

    def test_a_layer_that_only_ran_inside_backward_keeps_them_there(self):
        data = gradients("n.fc.Linear", ".0")
        self.build({fwd("n.Net"): None, bwd("n.Net"): None, fwd("n.fc.Linear"): bwd("n.Net")}, data)
        self.assertEqual(self.parents(data), [bwd("n.Net")])

    def test_none_is_dropped(self):
        data = {**gradients("fc.Linear", ".0"), **gradients("unlisted.Linear", "")}
        self.build({fwd("fc.Linear"): None}, data)
        self.assertEqual(self.parents(data), [ROOT, ROOT])


class MicroSteps(TreeCase):
    def test_a_forward_module_after_a_backward_one_opens_the_next(self):
        self.build(dict.fromkeys([fwd("a.A"), fwd("b.B"), "Torch.abs.0.forward", bwd("a.A"), "Torch.abs.1.forward",
                                  fwd("a.A", 1), bwd("a.A", 1)]))
        self.assertEqual((self.micro_steps(), self.graph["MicroSteps"]), ([0, 0, 0, 0, 0, 1, 1], 2))

    def test_only_a_backward_module_marks_backward(self):
        self.build(dict.fromkeys([fwd("a.A"), "optimizer", "Custom.op.0.backward", "clip_grad", fwd("a.A", 1)]))
        self.assertEqual(self.micro_steps(), [0] * 5)

    def test_only_the_roots_children_show_a_number(self):
        self.build({fwd("a.A"): None, "Torch.abs.0.forward": fwd("a.A")})
        self.assertEqual([name for name, node in self.nodes.items() if "micro_step_id" in node], [fwd("a.A")])

    def test_megatron_gives_the_numbers_and_the_count(self):
        self.build({fwd("a.A"): None, fwd("a.A", 1): [None, 1], "megatron_micro_step_number": 3,
                    "Torch.abs.0.forward": [fwd("a.A", 1), 1], bwd("a.A"): [None, 0], bwd("a.A", 1): [None, 1]})
        self.assertEqual((self.micro_steps(), self.graph["MicroSteps"]), ([0, 1, 0, 1], 4))
        self.assertEqual(self.parent("Torch.abs.0.forward"), fwd("a.A", 1))
        self.assertNotIn("megatron_micro_step_number", self.nodes)

    def test_a_collection_ends_where_the_micro_step_changes(self):
        self.build({**{f"Torch.abs.{call}.forward": [None, call // 2] for call in range(4)},
                    "megatron_micro_step_number": 1})
        self.assertEqual(self.children(ROOT), ["Apis_Between_Modules.0", "Apis_Between_Modules.1"])
        self.assertEqual(self.micro_steps(), [0, 1])

    def test_each_side_is_numbered_by_its_own_walk(self):
        target = self.dump({fwd("a.A"): forward()})
        golden = self.dump(dict.fromkeys([fwd("a.A"), fwd("b.B", 7), bwd("a.A"), fwd("a.A", 1)], forward()))
        graphs = self.vis("compare", target, golden, "--match", "exact")
        self.nodes = graphs["Bench"]["node"]
        self.assertEqual((self.micro_steps(), graphs["MicroSteps"]), ([0, 0, 0, 1], 1))
