"""Overflow levels, which each run gets on its own."""
from math import inf, nan

from support import Case, backward, forward, scalar, tensor


class Levels(Case):
    def assert_levels(self, *cases):
        """Each case is an API, its record and its level."""
        data = {f"{op}.{call}.forward": record for call, (op, record, _) in enumerate(cases)}
        nodes = self.vis("build", self.dump(data))["node"]
        self.assertEqual([nodes[name]["data"].get("overflow_level") for name in data], [case[2] for case in cases])

    def test_by_where_nan_and_inf_are(self):
        self.assert_levels(("Torch.exp", forward([1.0], [inf]), "critical"),
                           ("Torch.exp", forward([nan], [nan]), "high"),
                           ("Torch.exp", forward([inf], [1.0]), "medium"), ("Torch.exp", forward([1.0], [2.0]), None))

    def test_max_min_and_mean_count_but_not_the_norm_or_a_scalar(self):
        self.assert_levels(*(("Torch.exp", forward([tensor(**{key: inf})]), "medium")
                             for key in ("Max", "Min", "Mean")),
                           ("Torch.exp", forward([tensor(Norm=inf)]), None),
                           ("Torch.clamp", forward([1.0, scalar(inf)]), None))

    def test_keywords_and_nested_lists_are_searched_but_not_parameters(self):
        self.assert_levels(("Torch.exp", forward(kwargs={"x": tensor(nan)}), "medium"),
                           ("Torch.exp", forward([1.0], [[[tensor(nan)]]]), "critical"),
                           ("Torch.exp", forward(parameters={"weight": tensor(nan)}), None))

    def test_a_norm_that_leaps_a_hundredfold_is_high(self):
        cases = [([4.0], 401.0, "high"), ([4.0], 400.0, None), ([0.0], 101.0, "high"), ([0.0], 100.0, None),
                 ([1.0, 5.0], 401.0, None), ([scalar(1)], 401.0, None)]
        self.assert_levels(*(("Torch.exp", forward(inputs, [norm]), level) for inputs, norm, level in cases))

    def test_uninitialised_memory_is_excused(self):
        self.assert_levels(*((op, forward([1.0], [nan]), None) for op in (
            "Torch.empty", "Torch.empty_like", "Torch.empty_strided", "Tensor.new_empty")))

    def test_buffers_are_excused_and_the_rest_is_graded(self):
        collectives = ("recv", "reduce_scatter", "all_gather", "all_gather_into_tensor", "_reduce_scatter_base",
                       "reduce_scatter_tensor")
        self.assert_levels(*((f"Distributed.{op}", forward([nan], [1.0]), None) for op in collectives),
                           ("Distributed.recv", forward([], [1.0], {"tensor": tensor(nan)}), None),
                           ("Distributed.reduce_scatter", forward([], [1.0], {"output": tensor(nan)}), None),
                           ("Distributed.recv", forward([nan], [nan]), "critical"),
                           ("Distributed.all_gather", forward([1.0, nan], [nan]), "high"),
                           ("Tensor.masked_fill_", forward([nan], [1.0]), None),
                           ("Tensor.masked_fill_", forward([nan], [nan]), "high"))

    def test_gradients_are_graded_against_what_their_backward_call_received(self):
        name = "Module.fc.Linear.parameters_grad.0"
        for arriving, level in ((1.0, "critical"), (nan, "high")):
            dump = self.dump({"Module.fc.Linear.backward.0": backward([arriving]), name: {"weight": [tensor(nan)]}})
            self.assertEqual(self.vis("build", dump)["node"][name]["data"]["overflow_level"], level)

    def test_a_comparison_grades_both_runs(self):
        name = "Torch.exp.0.forward"
        graphs = self.vis("compare", self.dump({name: forward([inf])}), self.dump({name: forward([1.0], [inf])}))
        self.assertEqual([graphs[side]["node"][name]["data"]["overflow_level"] for side in ("NPU", "Bench")],
                         ["medium", "critical"])
