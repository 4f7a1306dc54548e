"""Pairing kernels, through renumbering and fusion; task classes; filters."""
import collections
import csv
import json

from kernels import (
    ALL_REDUCE,
    BIAS,
    CAST,
    CONV,
    MATMUL,
    MODEL,
    RELU,
    SAMPLES,
    SUM,
    Kernel,
    apply,
    chain,
    flat,
    fused,
    fused_graph,
    ge_op,
    needs_samples,
    noise,
    write_adump,
    write_ge_graph,
    write_mindspore,
    write_profile,
    write_story,
)
from serving import GRAPH, ViewerCase, names
from support import EXAMPLE_FAULT, EXAMPLE_GOLDEN, EXAMPLE_TARGET, read_vis, run, summary


def suspects(result):
    return [(suspect["node"], suspect["finding"]) for suspect in result["suspects"]]


class KernelCase(ViewerCase):
    def words(self, target, golden, ge=None, golden_ge=None):
        words = [write_adump(self.new_folder(), target), write_adump(self.new_folder(), golden)]
        for option, ops in ("--ge-graph", ge), ("--golden-ge-graph", golden_ge):
            words += [option, write_ge_graph(self.new_folder() / "ge.json", ops)] if ops else []
        return words

    def kernel_rows(self, *words, **query):
        return [row for row in self.view(*words).walk(**query) if "kernel" in (row["target"] or row["golden"])]


class Renumbering(KernelCase):
    def test_shifted_op_numbers_pair_in_order_though_some_names_coincide(self):
        target, golden = ([f"Default/Add-op{first + i}" for i in range(3)] + ["Default/Mul-op9"] for first in (1, 2))
        rows = self.kernel_rows(*self.words(chain(target), chain(golden)))
        self.assertEqual(names(rows), list(zip(map(flat, target), map(flat, golden))))
        self.assertEqual(
            [(row["rule"], row["state"]) for row in rows], [("renumbered", "pass")] * 3 + [("same-name", "pass")]
        )

    def test_exact_matching_goes_by_name_alone(self):
        rows = self.kernel_rows(*self.words(chain(["Add-op1"]), chain(["Add-op2"])), "--match", "exact")
        self.assertEqual({row["state"] for row in rows}, {"unmatched"})


class Fusion(KernelCase):
    def test_a_fusion_a_wrong_kernel_and_an_overflow(self):
        words = write_story(self.folder)
        self.assertEqual(
            suspects(summary("compare", *words, expect=1)), [(flat(MATMUL), "error-jumps"), (flat(CAST), "overflow")]
        )
        self.assertIn(f"1. {flat(MATMUL)}", run("compare", *words, expect=1).stdout)

    def test_a_fused_kernel_pairs_with_its_originals_and_shows_them(self):
        viewer = self.view(*self.words(fused(chain(MODEL)), chain(MODEL), fused_graph()))
        detail = viewer.ask("node", node=flat(CONV))
        self.assertEqual((detail["row"]["state"], detail["row"]["rule"]), ("pass", "original-ops"))
        self.assertEqual(detail["golden"]["members"], [flat(CONV), flat(BIAS), flat(RELU)])
        kernel = detail["target"]["kernel"]
        self.assertEqual(
            kernel["originals"],
            [{"name": CONV, "type": "Conv2D"}, {"name": BIAS, "type": "BiasAdd"}, {"name": RELU, "type": "ReLU"}],
        )
        self.assertEqual(kernel["passes"], ["ConvBiasFusionPass", "TbeConvReluFusionPass"])
        pairs = [
            (slot["target"]["label"], slot["golden"]["node"], slot["golden"]["label"])
            for slot in detail["slots"]["items"]
            if slot["target"] and slot["golden"]
        ]
        self.assertEqual(
            pairs,
            [
                ("input.0", flat(BIAS), "input.1"),
                ("input.1", flat(CONV), "input.1"),
                ("input.2", flat(CONV), "input.0"),
                ("output.0", flat(RELU), "output.0"),
            ],
        )
        self.assertEqual(viewer.ask("node", node=flat(BIAS), side="golden")["row"]["group"]["boundary"], flat(CONV))

    def test_a_wrong_fused_kernel_is_the_suspect_from_either_side(self):
        for origin in (RELU, 0), None:
            wrong, right = fused(chain(MODEL, RELU)), chain(MODEL)
            (suspect,) = summary("compare", *self.words(wrong, right, fused_graph(origin)))["suspects"]
            self.assertEqual((suspect["node"], suspect["golden"]), (flat(CONV), flat(RELU)))
            (suspect,) = summary("compare", *self.words(right, wrong, None, fused_graph(origin)))["suspects"]
            self.assertEqual((suspect["node"], suspect["golden"]), (flat(RELU), flat(CONV)))

    def test_a_wrong_fused_kernel_is_found_in_the_backward_pass(self):
        model = [f"Gradients/Default/gradOp/Op-op{i}" for i in range(3)]
        graph = [ge_op(model[0], "Op", originals=model)]
        result = summary("compare", *self.words(fused(chain(model, wrong=2)), chain(model), graph))
        self.assertEqual(suspects(result), [(flat(model[0]), "error-jumps")])

    def test_without_origin_attributes_the_pair_is_marked_as_inferred(self):
        rows = self.kernel_rows(*self.words(fused(chain(MODEL)), chain(MODEL), fused_graph(None)))
        self.assertEqual((rows[0]["rule"], {row["state"] for row in rows}), ("original-ops-inferred", {"pass"}))

    def test_each_execution_of_a_fusion_is_its_own_match(self):
        target, golden = fused(chain(MODEL)) + fused(chain(MODEL, RELU)), chain(MODEL) * 2
        (suspect,) = summary("compare", *self.words(target, golden, fused_graph()))["suspects"]
        self.assertEqual((suspect["node"], suspect["golden"]), (flat(CONV) + ".1", flat(RELU) + ".1"))

    def test_two_different_fusions_and_an_l1_group(self):
        a, b, c, d = chain(["a", "b", "c", "d"])
        ab, cd, bc = (
            first._replace(name=first.name + last.name, outputs=last.outputs)
            for first, last in ((a, b), (c, d), (b, c))
        )
        target_graph = [ge_op("ab", "T", originals=["a", "b"]), ge_op("cd", "T", ["ab:0"], ["c", "d"], origin=("d", 0))]
        golden_graph = [ge_op("a", "T"), ge_op("bc", "T", ["a:0"], ["b", "c"]), ge_op("d", "T", ["bc:0"])]
        detail = self.view(*self.words([ab, cd], [a, bc, d], target_graph, golden_graph)).ask("node", node="cd")
        self.assertEqual(
            (detail["target"]["members"], detail["golden"]["members"], detail["row"]["state"]),
            (["ab", "cd"], ["a", "bc", "d"], "pass"),
        )
        sliced = [ab._replace(name="ab_lxslice0"), c._replace(name="sgt_graph_1_c"), d]
        graph = [ge_op("ab", "T", originals=["a", "b"], group="1"), ge_op("c", "T", ["ab:0"], group="1")]
        detail = self.view(*self.words(sliced, [a, b, c, d], graph)).ask("node", node="sgt_graph_1_c")
        self.assertEqual(
            (detail["target"]["members"], detail["golden"]["members"], detail["row"]["state"]),
            (["ab_lxslice0", "sgt_graph_1_c"], ["a", "b", "c"], "pass"),
        )

    def test_the_same_fusion_on_both_sides_pairs_by_name(self):
        for golden_graph in None, fused_graph():
            rows = self.kernel_rows(*self.words(fused(chain(MODEL)), fused(chain(MODEL)), fused_graph(), golden_graph))
            self.assertEqual({(row["rule"], row["state"]) for row in rows}, {("same-name", "pass")})

    def test_real_edges_replace_inferred_ones(self):
        x = noise(1)
        kernels = [Kernel("T", "first", [], [x]), Kernel("T", "twin", [], [x]), Kernel("T", "reader", [x], [noise(2)])]
        graph = [ge_op("first", "T"), ge_op("twin", "T"), ge_op("reader", "T", ["twin:-1", "", "first:0"])]
        for ops, producer in (None, "twin"), (graph, "first"):
            detail = self.view(*self.words(kernels, kernels, ops)).ask("node", node="reader")
            self.assertEqual(detail["slots"]["items"][0]["target"]["producer"]["node"], producer)

    def test_what_is_no_ge_graph_is_refused(self):
        words = self.words(chain(MODEL), chain(MODEL))
        (self.folder / "other.json").write_text('{"graph": []}')
        self.assertIn("atc --mode=1", self.refused("compare", *words, "--ge-graph", self.folder / "other.json"))
        self.assertIn(
            "no kernel (L2) dump", self.refused("build", EXAMPLE_TARGET, "--ge-graph", self.folder / "other.json")
        )

    @needs_samples
    def test_the_real_graph_carries_an_origin_on_a_cast_that_the_compiler_added(self):
        path, gather = SAMPLES / "ge" / "nms_model.json", "PartitionedCall_Gather_1221_gatherv2_3"
        joined = noise(1)
        sliced, gathered = apply(abs, joined), apply(lambda x: 2 * x, joined)

        def half(tensor):
            return tensor._replace(dtype="float16")

        def target(result):
            return [
                Kernel("ConcatD", "Concat_1211", [], [joined]),
                Kernel("StridedSliceD", "Slice_1218", [joined], [half(sliced)]),
                Kernel("Cast", "trans_Cast_6", [half(sliced)], [sliced]),
                Kernel("GatherV2", gather, [joined], [half(result)]),
                Kernel("Cast", "trans_Cast_7", [half(result)], [result]),
            ]

        golden = [
            Kernel("Concat", "Concat_1211", [], [joined]),
            Kernel("Slice", "Slice_1218", [joined], [sliced]),
            Kernel("Gather", "Gather_1221", [joined], [gathered]),
        ]
        viewer = self.view(*self.words(target(gathered), golden), "--ge-graph", path)
        self.assertEqual({row["state"] for row in viewer.walk()}, {"pass"})
        pairs = [
            (slot["target"]["node"], slot["golden"]["node"])
            for slot in viewer.ask("node", node=gather)["slots"]["items"]
            if slot["role"] == "output" and slot["golden"]
        ]
        self.assertEqual(pairs, [("trans_Cast_7", "Gather_1221")])
        self.assertEqual(
            viewer.ask("node", node="Slice_1218")["target"]["kernel"]["passes"], ["ConstToAttrStridedSliceV2Fusion"]
        )
        result = summary("compare", *self.words(target(joined), golden), "--ge-graph", path)
        self.assertEqual(suspects(result), [(gather, "error-jumps")])


class TaskClasses(KernelCase):
    def tasks(self, kernel_names, profile):
        value = noise(0, (2,))
        dump = write_mindspore(self.new_folder(), [Kernel("T", name, [], [value]) for name in kernel_names])
        return [row["target"]["kernel"] for row in self.kernel_rows(dump, "--profile", profile)]

    def test_the_column_decides_the_class(self):
        words = {
            "AI_CORE": "ai-core",
            "AI_VECTOR_CORE": "ai-core",
            "MIX_AIC": "ai-core",
            "MIX_AIV": "ai-core",
            "AI_CPU": "ai-cpu",
            "HCCL": "communication",
            "COMMUNICATION": "communication",
            "HCCL_AI_CPU": "communication",
            "DSA_SQE": "other",
            "NEW": "other",
            "N/A": "unknown",
            "UNKNOWN": "unknown",
        }
        rows = [(f"hcom_allReduce.{index}", word, index + 0.25) for index, word in enumerate(words)]
        write_profile(self.folder / "PROF_1" / "mindstudio_profiler_output" / "op_summary_1.csv", rows[:5])
        write_profile(self.folder / "PROF_1" / "mindstudio_profiler_output" / "op_summary_2.csv", rows[5:])
        tasks = self.tasks([name for name, _, _ in rows] + ["absent"], self.folder / "PROF_1")
        self.assertEqual(
            [(task["task_type"], task["task_class"], task["duration"]) for task in tasks],
            [(word, words[word], duration) for _, word, duration in rows] + [(None, "unknown", None)],
        )

    def test_repeated_names(self):
        profile = write_profile(
            self.folder / "op_summary.csv",
            [
                ("a", "AI_CORE", 1),
                ("a", "AI_CPU", 2),
                ("b", "AI_CORE", 1),
                ("b", "AI_CPU", 2),
                ("c", "HCCL", 1),
                ("c", "HCCL", 4),
            ],
        )
        self.assertEqual(
            [(task["task_class"], task["duration"]) for task in self.tasks("aabc", profile)],
            [("ai-core", 1), ("ai-cpu", 2), ("unknown", None), ("communication", 2.5)],
        )

    def test_the_joined_kernels_are_counted_and_true_names_give_the_hierarchy(self):
        name = "Default/net-My_Net/Add-op1"
        dump = write_mindspore(self.new_folder(), chain([name, "other"]))
        profile = write_profile(self.folder / "op_summary.csv", [(name, "AI_CORE", 1)])
        self.assertIn("1 of the 2 kernels", summary("build", dump, "--profile", profile)["notices"][0])
        self.assertEqual(
            self.vis("build", dump, "--profile", profile)["node"][flat(name)]["upnode"], "Default/net-My_Net/"
        )

    @needs_samples
    def test_the_real_profiles(self):
        for name, expected in [
            ("2023_hccl", {"ai-core": 558, "communication": 19, "ai-cpu": 7, "other": 7}),
            ("2025_aclnn", {"ai-core": 29}),
            ("level0", {"unknown": 8}),
        ]:
            path = SAMPLES / "profile" / f"kernel_details_{name}.csv"
            rows = list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))
            tasks = self.tasks([row["Name"] for row in rows], path)
            self.assertEqual(collections.Counter(task["task_class"] for task in tasks), expected)
            self.assertAlmostEqual(
                sum(task["duration"] for task in tasks) / sum(float(row["Duration(us)"]) for row in rows), 1, 5
            )


class Filters(KernelCase):
    CASES = [
        ({"op_type": "MatMul"}, [MATMUL]),
        ({"op_type": "matmul"}, []),
        ({"op_type": "Mat"}, []),
        ({"op_type": "Cast, MatMul", "op_name": SUM}, [MATMUL, CAST, SUM]),
        ({"op_name": flat(SUM)}, [SUM]),
        ({"op_type": "BiasAdd"}, [CONV]),
        ({"op_name": RELU}, [CONV]),
        ({"op_name": "name-regex(.*/fc1-Dense/.{1,9}-op[45]),Default/AllReduce-op7"}, [MATMUL, CAST, ALL_REDUCE]),
        ({"op_name": "name-regex(Cast)"}, []),
        ({"task_class": "communication,ai-cpu"}, [SUM, ALL_REDUCE]),
        ({"task_class": "ai-core", "op_type": "Cast,ReduceSum"}, [CAST]),
    ]

    def test_the_command_line_and_the_api_keep_the_same_kernels_with_their_ancestors(self):
        words = write_story(self.folder)
        viewer = self.view(*words)
        for query, kept in self.CASES:
            with self.subTest(query):
                options = [word for name, value in query.items() for word in (f"--{name}", value)]
                nodes = set(self.vis("compare", *words, *options)["NPU"]["node"])
                scopes = {name[: index + 1] for name in kept for index in range(len(name)) if name[index] == "/"}
                self.assertEqual({name for name in nodes if not name.endswith("/")}, {"DefaultModel", *map(flat, kept)})
                self.assertLessEqual(scopes, nodes)
                shown = [
                    row["target"]["name"] for row in viewer.walk(**query) if row["target"] and "kernel" in row["target"]
                ]
                self.assertEqual(shown, list(map(flat, kept)))
                hits = [
                    hit["row"]["target"]["name"]
                    for hit in viewer.ask("search", **query)["items"]
                    if hit["row"]["target"]
                ]
                self.assertEqual(hits, shown)

    def test_the_verdict_is_of_what_passes_and_hidden_causes_are_told(self):
        result = summary("compare", *write_story(self.folder), "--op-type", "ReduceSum", "--op-type", "Nothing")
        self.assertEqual((result["verdict"], result["suspects"]), ("pass", []))
        self.assertRegex("\n".join(result["notices"]), "(?s)match nothing.*op-type Nothing.*leaves out 2 nodes")

    def test_a_filter_that_keeps_nothing_never_passes(self):
        for words in ["compare", EXAMPLE_GOLDEN, EXAMPLE_GOLDEN], ["build", EXAMPLE_GOLDEN]:
            self.assertIn("passes the filter", summary(*words, "--op-type", "Nothing", expect=1)["problems"][0])

    def test_api_graphs_are_filtered_alike_and_the_result_remembers(self):
        for option in (
            ["--op-type", "silu"],
            ["--op-type", "Functional.silu"],
            ["--op-name", EXAMPLE_FAULT],
            ["--op-name", r"name-regex(Functional\.silu\.\d+\.forward)"],
        ):
            result = summary("compare", EXAMPLE_TARGET, EXAMPLE_GOLDEN, *option, "-o", self.folder / "result", expect=1)
            self.assertEqual(result["suspects"][0]["node"], EXAMPLE_FAULT)
            viewer = self.view(self.folder / "result")
            self.assertEqual({row["target"]["op"] for row in viewer.walk() if not row["children"]}, {"silu"})
        viewer.json(
            f"{GRAPH}/edits", "POST", json.dumps({"target": EXAMPLE_FAULT, "golden": None, "descendants": False})
        )
        self.assertEqual(
            {(row["target"] or row["golden"])["op"] for row in viewer.walk() if not row["children"]}, {"silu"}
        )
        run("export", self.folder / "result", "--format", "vis", "-o", self.folder / "out", expect=0)
        nodes = read_vis(self.folder / "out")["NPU"]["node"]
        self.assertEqual({name.split(".")[1] for name, node in nodes.items() if not node["subnodes"]}, {"silu"})

    def test_the_api_counts_what_passes_and_names_unused_terms(self):
        viewer = self.view(*write_story(self.folder))
        self.assertEqual(viewer.ask("sifting", op_type="MatMul,Nothing,Cast"), {"passing": 2, "unused": ["Nothing"]})

    def test_bad_terms_are_refused(self):
        viewer = self.view(EXAMPLE_TARGET)
        for name, value, words in ("op_name", "name-regex([)", "not a regular expression"), (
            "task_class",
            "gpu",
            "ai-core",
        ):
            self.assertIn(words, self.refused("build", EXAMPLE_TARGET, f"--{name}", value))
            self.assert_problem(viewer.send(f"{GRAPH}/children?{name}={value}"), 400, words)
