"""--match exact and --match fuzzy, which pair as msprobe 1.2.1 does."""
from support import Case, forward, scalar, tensor

A, B, ADD = "Module.a.A.forward.0", "Module.b.B.forward.0", "Torch.add.0.forward"


def api(name):
    return f"Torch.{name}.forward"


class MatchCase(Case):
    def tree(self, construct, **records):
        """Records default to one input and one output; `records` replaces those of a, b and add."""
        special = {{"a": A, "b": B, "add": ADD}[key]: record for key, record in records.items()}
        return self.dump({**dict.fromkeys(construct, forward()), **special}, construct)

    def pairs(self, target, golden):
        self.graphs = self.vis("compare", target, golden, "--match", self.MODE)
        return {name: node["matched_node_link"][-1] for name, node in self.graphs["NPU"]["node"].items()
                if node["matched_node_link"] and node["node_type"] != 9 and name != "DefaultModel"}


class Exact(MatchCase):
    MODE = "exact"

    def test_links_are_paths_from_the_root_on_both_sides(self):
        dump = self.tree({A: None, ADD: A})
        self.assertEqual(self.pairs(dump, dump), {A: A, ADD: ADD})
        for side in ("NPU", "Bench"):
            self.assertEqual([node["matched_node_link"] for node in self.graphs[side]["node"].values()],
                             [["DefaultModel"], ["DefaultModel", A], ["DefaultModel", A, ADD]])
        self.assertNotIn("precision_index", self.graphs["NPU"]["node"]["DefaultModel"]["data"])
        self.assertNotIn("precision_index", self.graphs["Bench"]["node"][ADD]["data"])

    def test_names_and_ancestors_must_be_equal(self):
        target = self.tree({A: None, B: None, ADD: A, api("mul.0"): B})
        self.assertEqual(self.pairs(target, self.tree({A: None, B: None, ADD: B, api("mul.1"): B})), {A: A, B: B})
        self.assertEqual(self.graphs["NPU"]["node"][ADD]["data"], {"verdict": "unmatched"})

    def test_slot_counts_types_and_shapes_must_be_equal_but_children_still_match(self):
        construct = {A: None, ADD: A}
        for record in (forward([1.0, 1.0]), forward([1.0], []), forward(parameters={"weight": tensor()}),
                       forward([tensor(shape=(16,))]), forward([1.0], [tensor(type="mindspore.Tensor")])):
            self.assertEqual(self.pairs(self.tree(construct, a=record), self.tree(construct)), {ADD: ADD})

    def test_dtypes_may_differ(self):
        half = self.tree({A: None}, a=forward([tensor(dtype="torch.float16")]))
        self.assertEqual(self.pairs(half, self.tree({A: None})), {A: A})

    def test_collections_are_no_part_of_a_nodes_identity(self):
        shared = [api("mul.0"), A, ADD, api("add.1")]
        target, golden = self.tree(dict.fromkeys([api("extra.0"), *shared])), self.tree(dict.fromkeys(shared))
        self.assertEqual(self.pairs(target, golden), dict(zip(shared, shared)))
        self.assertEqual(self.graphs["NPU"]["node"]["Apis_Between_Modules.1"]["matched_node_link"],
                         ["DefaultModel", "Apis_Between_Modules.0"])

    def test_a_collection_takes_its_worst_members_index(self):
        construct = dict.fromkeys([api("mul.0"), ADD, api("sub.0")])
        self.pairs(self.tree({**construct, api("extra.0"): None}, add=forward([1.0], [3.0])), self.tree(construct))
        self.assertEqual(self.graphs["NPU"]["node"]["Apis_Between_Modules.0"]["data"]["precision_index"], 0.5)

    def test_slots_pair_by_name_not_by_position(self):
        target, golden = (self.tree({ADD: None}, add=forward(kwargs={key: scalar(ord(key)) for key in keys}))
                          for keys in ("ab", "ba"))
        self.pairs(target, golden)
        node = self.graphs["NPU"]["node"][ADD]
        self.assertEqual((node["input_data"][f"{ADD}.input.a"]["Max diff"], node["data"]["verdict"]), ("0", "pass"))


class Fuzzy(MatchCase):
    MODE = "fuzzy"

    def inside_a(self, *names):
        return self.tree({A: None, **{api(name): A for name in names}})

    def test_apis_are_recounted_within_their_parent(self):
        self.assertEqual(self.pairs(self.inside_a("add.4", "mul.1", "add.5"), self.inside_a("add.0", "add.1")),
                         {A: A, api("add.4"): api("add.0"), api("add.5"): api("add.1")})

    def test_an_extra_call_at_the_front_shifts_the_rest(self):
        self.assertEqual(self.pairs(self.inside_a("add.0", "add.1"), self.inside_a("add.1")), {A: A, ADD: api("add.1")})

    def test_modules_pair_by_name_whatever_their_ancestors(self):
        self.assertEqual(self.pairs(self.tree({A: None, B: A}), self.tree({A: None, B: None})), {A: A, B: B})

    def test_apis_below_an_unmatched_parent_stay_unmatched(self):
        later = "Module.a.A.forward.1"
        self.assertEqual(self.pairs(self.tree({A: None, ADD: A}), self.tree({later: None, ADD: later})), {})

    def test_shapes_must_agree_as_far_as_both_lists_go(self):
        golden = self.tree({ADD: None})
        self.assertEqual(self.pairs(self.tree({ADD: None}, add=forward([1.0, scalar(1)])), golden), {ADD: ADD})
        self.assertEqual(self.pairs(self.tree({ADD: None}, add=forward([1.0], [tensor(shape=(16,))])), golden), {})
