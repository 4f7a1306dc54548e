"""What the element-wise errors make of verdicts, and how a long pass behaves."""
import math
import os
import pty
import random
import shutil
import signal
import subprocess

from support import BINARY, ENVIRONMENT, fixture, run, summary
from tensor_runs import TensorCase, npy, pt, swapped

DRAW = random.Random(3)
X, Y, Z = ([DRAW.gauss(0, 1) for _ in range(1024)] for _ in range(3))
SILU, TANH = "Functional.silu.0.forward", "Functional.tanh.0.forward"


def found(result):
    return [(suspect["node"], suspect["verdict"], suspect["finding"]) for suspect in result["suspects"]]


def two_calls(made=Y, read=Y):
    return {SILU: ([npy(X)], [npy(made)]), TANH: ([npy(read)], [npy(Z)])}


class Recorded(TensorCase):
    """One decoder layer, recorded by msprobe 26. Every target has rounding noise."""

    def test_rounding_noise_passes(self):
        for dtype in "bfloat16", "float32":
            done = run("compare", fixture(f"tensors/{dtype}/clean"), fixture(f"tensors/{dtype}/golden"), expect=0)
            self.assertIn("verdict: pass", done.stdout)
            self.assertIn("coverage 100.0%", done.stdout)
            self.assertNotIn("Statistics cannot see", done.stdout)
            self.assertEqual(done.stderr, "")

    def test_faults_that_statistics_cannot_see_are_named_first_and_alone(self):
        for fault, node in ("permute", SILU), ("block", "Torch.matmul.1.forward"), ("element", SILU):
            result = summary("compare", fixture(f"tensors/bfloat16/{fault}"), fixture("tensors/bfloat16/golden"))
            self.assertEqual(found(result), [(node, "error", "error-jumps")])
        self.assertIn("most at element [0, 1, 45] (-0.4882812 against 0.4863281)", result["suspects"][0]["reason"])

    def test_graph_json_has_the_tensor_mode_index(self):
        graph = self.vis("compare", *self.dumps(two_calls(swapped(Y)), two_calls()))
        self.assertEqual((graph["task"], graph["Colors"]["#FF704D"]["value"]), ("all", [0.2, 1]))
        self.assertEqual([graph["NPU"]["node"][name]["data"]["precision_index"] for name in (SILU, TANH)],
                         [2 / 1024, 0])


class Verdicts(TensorCase):
    def test_values_that_change_places_between_two_calls(self):
        self.assertEqual(found(self.judged(two_calls(read=swapped(Y)), two_calls())), [(TANH, "error", "gap")])

    def test_equal_statistics_keep_their_own_metrics(self):
        pairs = (npy(Y), npy(Y)), (npy(swapped(Y)), npy(Y)), (npy(Y), npy(Y))
        self.assertEqual([slot["MaxAbsErr"] == "0.0" for slot in self.metrics(*pairs)], [True, False, True])

    def test_one_neighbouring_token_among_large_ones(self):
        tokens = [10 ** 7 + index for index in range(1024)]
        result = self.judged(*({SILU: ([npy(ids, dtype="int64")], [npy(Y)])} for ids in (swapped(tokens), tokens)))
        self.assertEqual(found(result), [(SILU, "error", "input-differs")])

    def test_a_mask_neither_hides_an_error_nor_makes_one(self):
        def scores(values, mask):
            return {"Tensor.__add__.0.forward": ([npy(X)], [npy(values + [mask] * 1024)])}

        self.assertEqual(found(self.judged(scores(Y, -math.inf), scores(Y, -3e38))), [])
        self.assertEqual(found(self.judged(scores(swapped(Y), -3e38), scores(Y, -3e38))),
                         [("Tensor.__add__.0.forward", "error", "error-jumps")])

    def test_an_infinity_that_changes_places(self):
        golden = [0.0, math.inf, *Y]
        result = self.judged({SILU: ([npy(X)], [npy(swapped(golden))])}, {SILU: ([npy(X)], [npy(golden)])})
        self.assertEqual(found(result), [(SILU, "error", "non-finite")])
        self.assertIn("output.0's element [1] is", result["suspects"][0]["reason"])

    def test_a_statistics_dump_uses_the_files_that_it_has(self):
        result = summary("compare", *self.dumps(two_calls(swapped(Y)), two_calls(), task="statistics"))
        self.assertEqual(found(result), [(SILU, "error", "error-jumps")])

    def test_without_a_file_name_or_in_another_shape_statistics_decide(self):
        unnamed = npy([2 * y for y in Y])
        unnamed.leaf["data_name"] = None
        for output in unnamed, npy([2 * y for y in Y], (32, 32)):
            result = self.judged({SILU: ([npy(X)], [output])}, {SILU: ([npy(X)], [npy(Y)])})
            self.assertEqual((found(result)[0][:2], result["coverage"]), ((SILU, "error"), 1))

    def test_a_missing_file_lowers_coverage_and_hides_no_error(self):
        target, golden = self.dumps(two_calls(), two_calls())
        (target / "dump_tensor_data" / f"{TANH}.input.0.pt").unlink()
        result = summary("compare", target, golden)
        self.assertEqual((result["coverage"], result["graphs"][0]["tensors"]),
                         (0.5, {"compared": 3, "other_shape": 0, "unreadable": 1}))
        self.assertEqual(result["notices"],
                         [f"{target}: 1 tensor was not compared; the target run's {TANH}.input.0.pt is missing"])
        self.assertEqual(self.vis("compare", target, golden)["NPU"]["node"][TANH]["data"]["verdict"], "not compared")

        target, golden = self.dumps(two_calls([2 * y for y in Y]), two_calls())
        shutil.rmtree(golden / "dump_tensor_data")
        self.assertEqual(found(summary("compare", target, golden))[0], (SILU, "error", "error-jumps"))


class Progress(TensorCase):
    def test_a_terminal_shows_a_bar_and_an_interrupt_leaves_nothing(self):
        endless = pt([1.0, 2.0], (2 ** 33, 2), strides=(0, 1))
        output, (ours, theirs) = self.folder / "result", pty.openpty()
        self.addCleanup(os.close, ours)
        with subprocess.Popen([BINARY, "compare", *self.outputs((endless, endless)), "-o", output], stderr=theirs,
                              env=ENVIRONMENT) as job:
            os.close(theirs)
            shown = b""
            while b"left" not in shown:
                shown += os.read(ours, 200)
            job.send_signal(signal.SIGINT)
        self.assertRegex(shown.decode(), r"\[[# ]+\] +\d+%  [\d.]+ GB at [\d.]+ GB/s, \d+:\d\d:\d\d left")
        self.assertEqual(job.returncode, -signal.SIGINT)
        self.assertEqual(list(output.glob("*")), [])
