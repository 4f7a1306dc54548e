"""The routes about several steps and ranks: trends, peers and merged nodes."""

import json
import math
from urllib.parse import urlencode

from serving import GRAPH, RESULT, ViewerCase, api, write_toy
from support import fixture

MODEL = [api("mul"), api("silu"), api("add")]


def trend(viewer, place="0/0", **query):
    query = {"node": api("silu"), "slot": "output.0", "along": "ranks", **query}
    return viewer.json(f"{RESULT}/graphs/{place}/trend?{urlencode(query)}")


def detail(viewer, place, node):
    return viewer.json(f"{RESULT}/graphs/{place}/node?{urlencode({'node': node})}")


class TrendTest(ViewerCase):
    def setUp(self):
        super().setUp()
        self.runs = self.folder / "target", self.folder / "golden"
        models = [MODEL, [api("cos"), api("sin"), *MODEL], [api("mul")], MODEL]
        for step, factor in enumerate((1.0, 1.5, math.nan)):
            for rank, model in enumerate(models):
                write_toy(self.runs[0] / f"step{step}/rank{rank}", model, api("silu"), factor if rank == 1 else 1.0)
                write_toy(self.runs[1] / f"step{step}/rank{rank}", model)

    def test_gives_what_each_graph_says_of_the_node_wherever_it_stands(self):
        viewer = self.view(*self.runs)
        points = trend(viewer, "1/0")["items"]
        self.assertEqual([(point["step"], point["rank"]) for point in points], [(1, 0), (1, 1), (1, 2), (1, 3)])
        self.assertEqual(points.pop(2), {"step": 1, "rank": 2, "error": None, "target": None, "golden": None})
        self.assertAlmostEqual(points[1]["target"]["Norm"] / points[1]["golden"]["Norm"], 1.5)
        for point in points:
            slot = detail(viewer, f"1/{point['rank']}", api("silu"))["slots"]["items"][-1]
            self.assertEqual(point["error"], slot["error"])
            for side in ("target", "golden"):
                self.assertEqual(point[side], {name: float(slot[side]["fields"][name])
                                               for name in ("Max", "Min", "Mean", "Norm")})

    def test_keeps_nan_and_is_paged(self):
        page = trend(self.view(*self.runs), "0/1", along="steps", offset=2, limit=5)
        self.assertEqual((page["total"], page["offset"], len(page["items"])), (3, 2, 1))
        self.assertEqual((page["items"][0]["target"]["Max"], page["items"][0]["error"]), ("nan", "inf"))

    def test_one_run_alone_has_no_golden_side(self):
        point = trend(self.view(self.runs[1]), slot="input.0")["items"][3]
        self.assertEqual((point["error"], point["golden"]), (None, None))
        self.assertGreater(point["target"]["Norm"], 1)

    def test_follows_manual_matches(self):
        viewer = self.view(*self.runs)
        before = trend(viewer)["items"]
        viewer.json(f"{RESULT}/graphs/0/1/edits", "POST", json.dumps({"target": api("silu"), "golden": None}))
        before[1].update(error=None, golden=None)
        self.assertEqual(trend(viewer)["items"], before)

    def test_names_what_is_wrong_with_a_request_or_a_file(self):
        viewer = self.view(*self.runs, "-o", self.folder / "out")
        route = f"{GRAPH}/trend?node={api('silu')}"
        self.assert_problem(viewer.send(f"{route}&slot=output.0&along=layers"), 400, "along=steps")
        self.assert_problem(viewer.send(f"{route}&slot=output.7&along=ranks"), 404, "no slot 'output.7'")
        next((self.folder / "out").glob("step0-rank3.*.graph")).write_text("cut")
        self.assert_problem(viewer.send(f"{route}&slot=output.0&along=ranks"), 500, "step0-rank3")


class DetailTest(ViewerCase):
    def test_an_inherited_error_names_the_peer_or_the_earlier_step_that_it_comes_from(self):
        viewer = self.view(fixture("parallel/dp2-fp32-b-scale"), fixture("parallel/dp2-fp32-a"))
        name = "Distributed.all_reduce.0.forward"
        node = detail(viewer, "1/0", name)
        self.assertEqual(node["comes_from"], {"step": 1, "rank": 1, "node": name})
        for side in ("target", "golden"):
            self.assertEqual(node[side]["peers"], [{"rank": 1, "node": name, "role": "send_receive"}])
            self.assertIsNone(node[side]["merge"])
        self.assertIsNone(detail(viewer, "1/1", name)["comes_from"])
        self.assertEqual(detail(viewer, "2/1", "Functional.layer_norm.0.forward")["comes_from"],
                         {"step": 1, "rank": 1, "node": "Functional.gelu.1.forward"})

    def test_a_merged_stage_gives_its_own_rank_and_name(self):
        viewer = self.view(fixture("parallel/pp3-uneven-scale"), fixture("parallel/single-5layers"),
                           "--target-layout", "pp=3")
        node = detail(viewer, "0/0", "Module.0.module.decoder.layers.4.TransformerLayer.forward.0")
        self.assertEqual(node["target"]["merge"], {
            "node": "Module.0.module.decoder.layers.0.TransformerLayer.forward.0", "ranks": [2],
            "rank_at_fault": None, "slots": []})
