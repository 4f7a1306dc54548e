"""The aligned tree and the other answers about a graph."""

import json
import math
import random
from collections import Counter

from serving import GRAPH, RESULT, ROOT, ViewerCase, address, api, module, names, write_toy
from support import fixture

MODEL = [
    (module("a"), [api("mul"), api("silu"), api("add")]),
    (module("b"), [api("mul", 1), api("add", 1)]),
]


def both(name):
    return (name, name)


class TreeTest(ViewerCase):
    def assert_consistent(self, viewer):
        """Every node has one row, which is where its path says. Returns the rows."""
        rows, [graph] = list(viewer.walk()), viewer.json(RESULT)["summary"]["graphs"]
        for side, count in (("target", graph["nodes"]), ("golden", graph["golden_nodes"])):
            shown = [row[side]["name"] for row in rows if row[side]]
            repeats = sum(side == "golden" and row["rule"] == "recomputed" and bool(row["target"]) for row in rows)
            self.assertEqual(len(set(shown)), count - 1)
            self.assertLessEqual(len(shown), count - 1 + repeats)
        for row in rows:
            *above, last = viewer.ask("node", **address(row))["path"]
            parent = {key: above[-1][key] for key in ("side", "node")} if above else {}
            self.assertEqual(viewer.ask("children", offset=last["index"], limit=1, **parent)["items"], [row])
        self.assertEqual([hit["row"] for hit in viewer.ask("search", limit=1000)["items"]], rows[:1000])
        return rows

    def view_both_ways(self, case):
        """Yields a viewer, and the side on which the fixture's target stands."""
        pair = fixture(f"structure/{case}/target"), fixture(f"structure/{case}/golden")
        yield self.view(*pair), "target"
        yield self.view(*reversed(pair)), "golden"

    def test_a_fused_group_shares_one_row_and_gives_each_other_member_its_own(self):
        for viewer, _ in self.view_both_ways("decoder-fused"):
            groups = {}
            for row in self.assert_consistent(viewer):
                if row["group"]:
                    groups.setdefault(row["group"]["boundary"], []).append(row)
            self.assertTrue(groups)
            for boundary, rows in groups.items():
                self.assertEqual([target for target, golden in names(rows) if target and golden], [boundary])
                for row in rows:
                    detail = viewer.ask("node", **address(row))
                    for side in ("target", "golden"):
                        self.assertCountEqual(detail[side]["members"],
                                              [each[side]["name"] for each in rows if each[side]])
                    side, node = address(row).values()
                    owners = [slot[side]["node"] for slot in detail["slots"]["items"] if slot[side]]
                    self.assertEqual(node in owners, row[side]["order"] is not None)

    def test_a_recomputed_call_has_a_row_and_leaves_the_original_its_partner(self):
        for viewer, side in self.view_both_ways("decoder-recompute"):
            other = "golden" if side == "target" else "target"
            copies = [row for row in self.assert_consistent(viewer) if row["rule"] == "recomputed"]
            self.assertTrue(copies)
            for row in copies:
                detail = viewer.ask("node", **address(row))
                self.assertEqual((row[side]["recomputed"], row[other] is None), (True, side == "golden"))
                original = viewer.ask("node", side=other, node=detail[other]["members"][0])["row"]
                self.assertEqual(original[side]["name"], detail[side]["original"])

    def test_wrappers_on_either_side(self):
        for viewer, side in self.view_both_ways("decoder-wrapped"):
            alone = [row for row in self.assert_consistent(viewer) if not (row["target"] and row["golden"])]
            self.assertTrue(any(row[side] and row[side]["children"] for row in alone))

    def test_nodes_of_one_side_sit_beside_their_neighbours(self):
        target = [(module("a"), [api("mul"), api("clone"), api("silu"), api("add")])]
        golden = [(module("a"), [api("abs"), api("mul"), api("silu"), api("neg"), api("add"), api("exp")])]
        viewer = self.view(*self.toys(target, golden), "--match", "exact")
        rows = viewer.children(node=module("a"))
        self.assertEqual(names(rows), [(None, api("abs")), both(api("mul")), (api("clone"), None), both(api("silu")),
                                       (None, api("neg")), both(api("add")), (None, api("exp"))])
        self.assertEqual(viewer.children(node=module("a"), side="golden"), rows)
        detail = viewer.ask("node", node=api("neg"), side="golden")
        self.assertEqual(detail["path"], [{"side": "target", "node": module("a"), "index": 0},
                                          {"side": "golden", "node": api("neg"), "index": 4}])
        self.assertEqual((detail["row"]["state"], detail["target"]), ("unmatched", None))
        self.assertEqual([(slot["role"], slot["target"]) for slot in detail["slots"]["items"]],
                         [("argument", None), ("output", None)])

    def test_each_side_names_its_own_ancestors(self):
        inside = [api("mul"), api("silu")]
        viewer = self.view(*self.toys([(module("a"), inside)], [(module("a"), [(module("a.wrapper"), inside)])]))
        detail = viewer.ask("node", node=api("silu"), side="golden")
        self.assertEqual((detail["target"]["ancestors"], detail["golden"]["ancestors"]),
                         ([module("a")], [module("a"), module("a.wrapper")]))
        self.assertEqual([step["node"] for step in detail["path"]], [module("a"), api("silu")])

    def test_differences_keep_only_the_way_to_them(self):
        model = [(module("a"), [api("abs")]), (module("b"), [api("mul"), api("silu"), api("add")])]
        viewer = self.view(*self.toys(model, fault=api("silu")))
        rows = list(viewer.walk(differences="true"))
        self.assertEqual(names(rows), [both(module("b")), both(api("silu")), both(api("add"))])
        self.assertEqual((rows[0]["worst"], rows[0]["children"]), ("error", 2))
        for node, indexes in ((api("add"), [0, 1]), (api("mul"), [0, None]), (api("abs"), [None, None])):
            path = viewer.ask("node", node=node, differences="true")["path"]
            self.assertEqual([step["index"] for step in path], indexes)

    def test_a_micro_step_picks_among_the_top_rows(self):
        model = [layer for call in range(3) for layer in ((module("a", call), [api("mul", call)]),
                                                          (f"Module.a.Block.backward.{call}", []))]
        viewer = self.view(*self.toys(model))
        wanted = [module("a", 1), "Module.a.Block.backward.1"]
        self.assertEqual(names(viewer.children(micro_step=1)), [both(name) for name in wanted])
        self.assertEqual([item["node"]["name"] for item in viewer.ask("flow", micro_step=1)["items"]], wanted)
        self.assertEqual(viewer.ask("node", node=wanted[1], micro_step=1)["path"][0]["index"], 1)
        self.assertEqual(viewer.children(micro_step=9), [])
        self.assertEqual(viewer.ask("search", micro_step=2)["total"], 3)
        self.assertEqual(viewer.ask("search", direction="backward")["total"], 3)
        self.assertEqual(viewer.ask("chart")["micro_steps"], [0, 3, 6])

    def test_many_siblings_come_in_pages(self):
        calls = [api("mul", call) for call in range(2500)]
        viewer = self.view(*self.toys([(module("a"), calls)], fault=calls[1234]), "--match", "exact")
        self.assertEqual([len(viewer.ask("children", node=module("a"), **query)["items"])
                          for query in ({}, {"limit": 5000}, {"offset": 2499}, {"offset": 4_000_000_000})],
                         [200, 1000, 1, 0])
        self.assertEqual(viewer.ask("node", node=calls[2001])["path"][-1]["index"], 2001)
        flow = viewer.ask("flow", node=module("a"), around=calls[1234], limit=100)
        self.assertEqual((flow["total"], flow["offset"]), (2500, 1200))
        self.assertEqual([(edge["from"], edge["to"]) for edge in flow["edges"]],
                         [(i, i + 1) for i in range(1200, 1299)])
        points = viewer.ask("chart", buckets=3)["points"]
        self.assertEqual([point["state"] for point in points], ["pass", "error", "inherited"])
        self.assertEqual((points[1]["order"], points[1]["node"]), (1234, calls[1234]))
        self.assertEqual([point["order"] for point in viewer.ask("chart", **{"from": 7, "to": 10})["points"]],
                         [7, 8, 9])

    def test_the_way_to_a_deep_node_comes_in_one_bounded_answer(self):
        tower = [api("silu")]
        for level in range(60):
            tower = [*(api("add", 50 * level + call) for call in range(49)), (module(f"level{level}"), tower)]
        viewer = self.view(*self.toys([(module("top"), tower)]))
        path = viewer.ask("node", node=api("silu"))["path"]
        above = [ROOT, *(step["node"] for step in path)]
        way = viewer.ask("children/towards", node=api("silu"), limit=30)
        siblings = [step.pop("siblings") for step in way]
        self.assertEqual(way, path)
        self.assertEqual([(page["total"], len(page["items"])) for page in siblings],
                         [(1, 0)] + [(50, 0)] * 45 + [(50, 20)] * 15 + [(1, 1)])
        self.assertEqual(siblings[-2], viewer.ask("children", node=above[-3], offset=30, limit=30))
        self.assertEqual(viewer.ask("flow/towards", node=api("silu"), side="golden", limit=40),
                         [viewer.ask("flow", node=node, side="golden", around=api("silu"), limit=40)
                          for node in above[:51]])
        hidden = viewer.ask("children/towards", node=api("silu"), differences="true")
        self.assertEqual({(step["index"], step["siblings"]["total"]) for step in hidden}, {(None, 0)})

    def test_random_trees_show_every_node_once_and_where_its_path_says(self):
        def grow(chance, name, depth):
            """The same layers for both sides, less a few, and with a few wrappers left out."""
            sides = ([], [])
            for i in range(chance.randint(1, 4)):
                inside = grow(chance, f"{name}_{i}", depth - 1) if depth and chance.random() < 0.7 else None
                for side, layers in enumerate(sides):
                    luck = chance.random()
                    if luck < 0.1:
                        layers.extend(inside[side] if inside else [])
                    else:
                        layers.append((module(f"{name}_{i}"), inside[side]) if inside else api(f"{name}_{i}"))
            return sides

        for seed in range(6):
            with self.subTest(seed=seed):
                target, golden = grow(random.Random(seed), "n", 3)
                viewer = self.view(*self.toys([*target, api("end")], [*golden, api("end")]))
                self.assert_consistent(viewer)
                viewer.stop()


class AnswersTest(ViewerCase):
    def setUp(self):
        super().setUp()
        self.viewer = self.view(*self.toys(MODEL, fault=api("silu")))

    def found(self, **query):
        return [hit["row"]["target"]["name"] for hit in self.viewer.ask("search", **query)["items"]]

    def test_a_detail_blames_a_slot_and_links_its_neighbours(self):
        detail = self.viewer.ask("node", node=api("silu"))
        self.assertEqual((detail["row"]["finding"], detail["cause"]), ("error-jumps", api("silu")))
        self.assertEqual((detail["target"]["source"], detail["target"]["code"]), ("/work/model.py:7", "y = f(x)"))
        given, made = detail["slots"]["items"]
        self.assertEqual((given["blamed"], made["blamed"], given["error"]), (False, True, 0))
        self.assertEqual(given["golden"]["producer"], {"node": api("mul"), "slot": "output.0"})
        self.assertEqual(made["target"]["consumers"], [{"node": api("add"), "slot": "input.0"}])
        self.assertAlmostEqual(float(made["target"]["fields"]["Norm"]) / float(made["golden"]["fields"]["Norm"]), 1.5)
        self.assertEqual(made["error"], detail["row"]["error"])
        self.assertEqual(self.viewer.ask("node", node=api("silu"), slot_offset=1, slot_limit=1)["slots"],
                         {"total": 2, "offset": 1, "items": [made]})
        self.assertEqual(self.viewer.ask("node", node=ROOT)["path"], [])

    def test_flow_runs_from_the_module_through_its_children_and_back(self):
        for side in ("target", "golden"):
            edges = self.viewer.ask("flow", node=module("a"), side=side)["edges"]
            self.assertEqual([(edge["from"], edge["to"], edge["error"] > 0.1) for edge in edges],
                             [(-1, 0, False), (0, 1, False), (1, 2, True), (2, -1, True)])
        self.assertEqual([(edge["from"], edge["to"], edge["shape"]) for edge in self.viewer.ask("flow")["edges"]],
                         [(0, 1, "[4, 4]")])

    def test_a_trace_ends_at_the_cause(self):
        steps = [row["target"]["name"] for row in self.viewer.ask("trace", node=api("add", 1))["items"]]
        self.assertEqual((steps[:2], steps[-1]), ([api("add", 1), api("mul", 1)], api("silu")))

    def test_text_search_agrees_with_python(self):
        every = [row["target"]["name"] for row in self.viewer.walk()]
        texts = {name[start:start + size] for name in every for start in (0, 5, 11) for size in (1, 2, 7, 40)}
        for text in sorted(texts | {"forwardTorch", "m.l", every[-1] + "x"}):
            self.assertEqual(self.found(q=text.swapcase()), [name for name in every if text.lower() in name.lower()])

    def test_search_terms_combine(self):
        self.assertEqual(self.found(q=r"^torch\.(MUL|silu)\.0", regex="true"), [api("mul"), api("silu")])
        self.assertEqual(self.found(op="mul", state="inherited,error"), [api("mul", 1)])
        self.assertEqual(self.found(op="mu"), [])
        self.assertEqual(self.found(q="torch", offset=1, limit=2), [api("silu"), api("add")])
        self.assertEqual(self.found(state="not compared", q="torch"), [])

    def test_remembered_searches_and_filters_are_told_apart(self):
        questions = [("search", terms) for terms in (
            {"q": "mul"}, {"op": "mul"}, {"q": "m.l"}, {"q": "m.l", "regex": "true"}, {"q": "mul", "state": "pass"},
            {"q": "forward", "op_type": "mul"}, {"q": "forward", "op_name": "mul"}, {"q": "forward"})]
        questions += [("children", {"op_type": "mul", "node": module("a"), **rest})
                      for rest in ({}, {"differences": "true"}, {"op_type": "silu,add"})]
        totals = [2, 2, 0, 2, 1, 2, 0, 7, 1, 0, 2]
        for at in random.Random(1).choices(range(len(questions)), k=100):
            self.assertEqual(self.viewer.ask(questions[at][0], **questions[at][1])["total"], totals[at], questions[at])

    def test_the_flow_marks_what_the_op_filter_leaves_out(self):
        for side in ("target", "golden"):
            for node, marks in ((ROOT, [False, True]), (module("a"), [True, False, True])):
                flow = self.viewer.ask("flow", node=node, side=side, op_name=api("silu"))
                self.assertEqual([item.get("filtered_out", False) for item in flow["items"]], marks)
                self.assertEqual(flow["edges"], self.viewer.ask("flow", node=node, side=side)["edges"])

    def test_the_head_of_a_streamed_graph_leaves_the_next_reply_sound(self):
        self.assertTrue(self.viewer.send(GRAPH, "HEAD").will_close)
        self.assertEqual(self.viewer.ask("children")["total"], 2)

    def test_ops_are_counted_commonest_first(self):
        ops = self.viewer.ask("ops")
        self.assertEqual({op["op"]: op["count"] for op in ops},
                         Counter(row["target"]["op"] for row in self.viewer.walk()))
        self.assertEqual(ops[-1], {"op": "silu", "count": 1})


class OtherResultsTest(ViewerCase):
    def test_search_covers_both_sides_and_any_script(self):
        viewer = self.view(*self.toys([(module("Été+层"), [api("mul")])], [(module("winter"), [api("mul")])]))
        for query, total in (({"q": "éTÉ+层"}, 1), ({"q": "winter"}, 1), ({"q": "winter", "side": "target"}, 0)):
            self.assertEqual(viewer.ask("search", **query)["total"], total)

    def test_search_pages_join_up(self):
        viewer = self.view(write_toy(self.folder / "run", [api("add", call) for call in range(400)]))
        found = [hit["row"]["target"]["name"] for offset in range(0, 200, 37)
                 for hit in viewer.ask("search", q="1", offset=offset, limit=37)["items"]]
        self.assertEqual(found, [api("add", call) for call in range(400) if "1" in str(call)])

    def test_a_further_page_over_ranks_agrees_with_the_first_and_follows_an_edit(self):
        for rank, count in enumerate((3, 0, 4, 2)):
            for side in ("target", "golden"):
                write_toy(self.folder / side / "step0" / f"rank{rank}",
                          [api("mul"), *(api("add", call) for call in range(count))])
        viewer = self.view(self.folder / "target", self.folder / "golden")
        search = f"{RESULT}/search?q=add&state=pass"
        whole = viewer.json(search)["items"]
        self.assertEqual([hit["rank"] for hit in whole], [0] * 3 + [2] * 4 + [3] * 2)
        for offset in range(10):
            self.assertEqual(viewer.json(f"{search}&offset={offset}&limit=2"),
                             {"total": 9, "offset": offset, "items": whole[offset:offset + 2]})
        viewer.json(f"{GRAPH}/edits", "POST", json.dumps({"target": api("add"), "golden": None}))
        self.assertEqual(viewer.json(f"{search}&offset=7"), {"total": 8, "offset": 7, "items": whole[8:]})

    def test_search_runs_over_steps_and_ranks_in_order(self):
        places = [(0, 0), (0, 1), (2, 0), (2, 1)]
        for side in ("target", "golden"):
            for step, rank in places:
                write_toy(self.folder / f"{side}/step{step}/rank{rank}", MODEL)
        viewer = self.view(self.folder / "target", self.folder / "golden")
        page = viewer.json(f"{RESULT}/search?q=mul&offset=1&limit=4")
        self.assertEqual(page["total"], 8)
        self.assertEqual([(hit["step"], hit["rank"]) for hit in page["items"]], [(0, 0), (0, 1), (0, 1), (2, 0)])

    def test_one_run_alone(self):
        viewer = self.view(write_toy(self.folder / "run", MODEL, fault=api("silu"), factor=math.nan))
        rows = list(viewer.walk())
        self.assertEqual((len(rows), {row["golden"] for row in rows}, {row["error"] for row in rows}),
                         (7, {None}, {None}))
        detail = viewer.ask("node", node=api("silu"))
        self.assertEqual([slot["blamed"] for slot in detail["slots"]["items"]], [False, True])
        norm = float(detail["slots"]["items"][0]["target"]["fields"]["Norm"])
        self.assertEqual([point["error"] for point in viewer.ask("chart")["points"][:2]], [norm, "nan"])
        self.assertIn(api("silu"),
                      [hit["row"]["target"]["name"] for hit in viewer.ask("search", overflow="critical")["items"]])
        self.assert_problem(viewer.send(f"{GRAPH}/flow?side=golden"), 404, "one run alone")
        self.assert_problem(viewer.send(f"{GRAPH}/edits", "POST", '{"target":"x","golden":null}'), 400, "one run alone")
