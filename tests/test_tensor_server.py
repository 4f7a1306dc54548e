"""Pictures, and manual matches between tensors, through the API."""
import math
import shutil

from serving import GRAPH, ViewerCase
from support import run
from tensor_runs import Stored, TensorCase, encode, npy, npy_header, pt, swapped

NODE = "Torch.mul.0.forward"
RELU, SILU, TANH = (f"Functional.{op}.0.forward" for op in ("relu", "silu", "tanh"))
X = [math.sin(place) for place in range(64)]


class Pictures(ViewerCase, TensorCase):
    def test_counts_cells_and_worst_elements(self):
        golden = [float(place % 64) for place in range(2 * 300 * 5)]
        target = list(golden)
        for place, error in (7, 0.25), (1500 + 5 * 299 + 4, -1.5), (1500 + 5 * 298 + 4, 1.0):
            target[place] += error
        storage = [target[1500 * i + 5 * j + k] for k in range(5) for j in range(300) for i in range(2)]
        viewer = self.view(*self.outputs((pt(storage, (2, 300, 5), strides=(1, 2, 600)), npy(golden, (2, 300, 5)))))
        self.assertTrue(viewer.ask("node", node=NODE)["slots"]["items"][0]["pictures"])

        found = viewer.ask("pictures", node=NODE, slot="output.0")
        self.assertEqual(found["errors"], {"equal": 2997, "non_finite": 0, "first_exponent": -2, "counts": [1, 0, 2]})
        self.assertEqual((found["values"]["low"], found["values"]["high"]), (0, 63))
        self.assertEqual(found["values"]["golden"], [golden.count(value) for value in range(64)])
        self.assertEqual(sum(found["values"]["target"]), 3000)
        self.assertEqual([(each["index"], each["target"] - each["golden"]) for each in found["worst"]],
                         [([1, 299, 4], -1.5), ([1, 298, 4], 1), ([0, 1, 2], 0.25)])
        self.assertEqual(found["heat"]["rows"], {"axis": 1, "cells": 75, "step": 4})
        self.assertEqual({cell: error for cell, error in enumerate(found["heat"]["errors"]) if error},
                         {2: 0.25, 374: 1.5})
        self.assertEqual(viewer.ask("pictures", node=NODE, rows=2, columns=0)["heat"]["errors"],
                         [0, 0, 0, 0, 0.25, 0, 0, 0, 0, 1.5])

    def test_threads_share_a_large_tensor(self):
        shape, row = (3000, 1000), encode([1.0] * 1000, "float32")
        header, odd = npy_header("<f4", shape), encode([1.0] * 999 + [3.0], "float32")
        pair = Stored(header + row * 2999 + odd, shape), Stored(header + row * 3000, shape)
        found = self.view(*self.outputs(pair)).ask("pictures", node=NODE)
        self.assertEqual((found["errors"]["equal"], found["heat"]["errors"][-1], sum(found["heat"]["errors"])),
                         (2_999_999, 2, 2))
        self.assertEqual(found["worst"], [{"index": [2999, 999], "target": 3, "golden": 1, "error": 2}])

    def test_nan_masks_and_lone_numbers(self):
        viewer = self.view(*self.outputs((npy([1, math.nan]), npy([1, 2])), (npy([2, -3e38]), npy([1, -1e4])),
                                         (npy([2], ()), npy([1], ()))))
        nan, masked, lone = (viewer.ask("pictures", node=f"Torch.mul.{index}.forward") for index in range(3))
        self.assertEqual((nan["errors"]["non_finite"], nan["heat"]["errors"], nan["worst"][0]["target"]),
                         (1, [0, "inf"], "nan"))
        self.assertEqual((masked["heat"]["errors"], sum(masked["values"]["golden"])), ([1, 0], 1))
        self.assertEqual((lone["shape"], lone["heat"]["errors"], lone["worst"][0]["index"]), ([], [1], []))

    def test_bad_questions_and_changed_dumps(self):
        target, golden = self.outputs((npy(X, (8, 8)), npy(X, (8, 8))))
        viewer, route = self.view(target, golden), f"{GRAPH}/pictures?node={NODE}"
        self.assert_problem(viewer.send(f"{route}&slot=input.0"), 404, "no slot 'input.0'")
        for axes in "rows=2", "rows=1&columns=1":
            self.assert_problem(viewer.send(f"{route}&{axes}"), 400, "two of the tensor's 2 axes")
        (golden / "dump_tensor_data" / f"{NODE}.output.0.pt").unlink()
        self.assert_problem(viewer.send(route), 404, "output.0.pt is missing")
        (target / "dump.json").write_text("{}")
        self.assert_problem(viewer.send(route), 404, "moved or changed")


class ManualMatches(ViewerCase, TensorCase):
    def setUp(self):
        super().setUp()
        self.result = self.folder / "result"
        self.runs = self.dumps({SILU: ([], [npy(swapped(X))]), RELU: ([], [npy(swapped(X, 1, 5))])},
                               {SILU: ([], [npy(X)]), TANH: ([], [npy(X)])})
        run("compare", *self.runs, "-o", self.result, "--match", "exact", expect=1)

    def remove_dumps(self):
        for folder in self.runs:
            shutil.rmtree(folder)

    def match(self, viewer, target, golden):
        viewer.json(f"{GRAPH}/edits", "POST", f'{{"target": "{target}", "golden": {golden}}}')

    def state(self, viewer, node):
        detail = viewer.ask("node", node=node)
        return detail["row"]["state"], detail["slots"]["items"][0]["metrics"].get("WorstIndex")

    def test_a_new_match_is_read_from_the_files(self):
        viewer = self.view(self.result)
        self.match(viewer, RELU, f'"{TANH}"')
        self.assertEqual([self.state(viewer, node) for node in (SILU, RELU)], [("error", "[1]")] * 2)

    def test_findings_outlive_the_dumps_and_any_edits(self):
        self.remove_dumps()
        viewer = self.view(self.result)
        self.assertEqual(self.state(viewer, SILU), ("error", "[1]"))
        self.match(viewer, SILU, "null")
        self.assertEqual(self.state(viewer, SILU), ("unmatched", None))
        self.match(viewer, SILU, f'"{SILU}"')
        self.match(viewer, RELU, f'"{TANH}"')
        self.assertEqual(self.state(viewer, SILU), ("error", "[1]"))
        self.assertIn("moved or changed", viewer.ask("node", node=RELU)["slots"]["items"][0]["metrics"]["NotCompared"])
