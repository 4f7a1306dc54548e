"""Seeded dumps that are well-formed JSON but make no sense as a model: cycles, stray twins, NaN, odd leaves."""
import os
import random
from math import inf, nan

from support import Case, backward, forward, read_vis, run, scalar, tensor

SEEDS = range(int(os.environ.get("PRECIGRAPH_SEEDS", 25)))
MODULES = ["Module.a.Net", "Module.a.fc.Linear", "Module.a.l.0.Block", "Module.a.l.0.relu.ReLU", "Module.b.Linear"]
APIS = ["Torch.add", "Tensor.__add__", "Torch.topk", "Torch.empty", "NPU.npu_rms_norm", "Distributed.recv", "Tensor.to"]


def draw_name(draw):
    direction, call = draw.choice(["forward", "forward", "backward"]), draw.randrange(3)
    return draw.choices([f"{draw.choice(MODULES)}.{direction}.{call}", f"{draw.choice(APIS)}.{call}.{direction}",
                         f"{draw.choice(MODULES)}.parameters_grad.{call}", "optimizer"], [10, 12, 2, 1])[0]


def draw_leaves(draw):
    return [draw.choices([tensor(draw.choice([0.0, 1.0, 1.001, 2.0, 1e300, nan, inf]), draw.choice([(4, 4), (16,), ()]),
                                 draw.choice(["torch.float32", "torch.bfloat16", "torch.int64"])),
                          tensor(1.0), scalar(draw.choice([1, -inf, "x"])), None], [5, 3, 1, 1])[0]
            for _ in range(draw.randrange(3))]


def draw_record(draw, name):
    if "parameters_grad" in name:
        return {"weight": draw_leaves(draw)}
    if "backward" in name:
        return backward(draw_leaves(draw), draw_leaves(draw))
    return forward(draw_leaves(draw), draw_leaves(draw), is_recompute=draw.random() < 0.15,
                   parameters=dict(zip(["weight", "bias"], draw_leaves(draw) if name.startswith("Module") else [])))


def grow(draw, data, construct, count):
    for _ in range(count):
        name = draw_name(draw)
        if draw.random() < 0.9:
            construct[name] = draw.choice([None, None, draw_name(draw), *list(construct)[-3:]])
        if draw.random() < 0.8:
            data[name] = draw_record(draw, name)


class RandomDumps(Case):
    def assert_whole(self, nodes, others, names):
        reached = ["DefaultModel"]
        for name in reached:
            reached += nodes[name]["subnodes"]
            self.assertLessEqual(set(nodes[name]["matched_node_link"]), set(others))
        self.assertEqual(sorted(reached), sorted(nodes))
        self.assertLessEqual(names, set(nodes))

    def test_every_node_stays_in_the_tree_and_the_stored_result_exports_the_same(self):
        for seed in SEEDS:
            with self.subTest(seed):
                draw, data, construct, dumps, names = random.Random(seed), {}, {}, [], []
                for count in (draw.randrange(60), draw.randrange(20)):
                    grow(draw, data, construct, count)
                    dumps.append(self.dump(data, construct))
                    names.append({*data, *construct})
                step = draw.choice([1, -1])
                result, exported = self.new_folder(), self.new_folder()
                run("compare", *dumps[::step], "--match", draw.choice(["auto", "auto", "exact", "fuzzy"]), "-o", result,
                    "--format", "vis,html", expect=(0, 1))
                run("export", result, "--format", "vis", "-o", exported, expect=0)
                graphs = read_vis(result)
                self.assertTrue(graphs == read_vis(exported))
                sides = [graphs[side]["node"] for side in ("NPU", "Bench")][::step]
                self.assert_whole(*sides, names[0])
                self.assert_whole(*sides[::-1], names[1])
                run("build", dumps[0], expect=(0, 1))
