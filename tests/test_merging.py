"""Ranks merged into one graph, and compared with another layout."""
import math
import shutil
import sqlite3

from runs import Run, chain
from support import fixture, read_json, run, summary, tensor
from test_ranks import NAN, JobCase, group


def recorded(target, golden, layout, *words):
    return summary(
        "compare", fixture(f"parallel/{target}"), fixture(f"parallel/{golden}"), "--target-layout", layout, *words
    )


class RecordedLayouts(JobCase):
    def test_layouts_that_compute_the_same_numbers_pass(self):
        for target, golden, layout in (
            ("pp2-vpp2", "single-micro4", "pp=2,vpp=2"),
            ("tp2-sp", "single-bias", "TP=2"),
            ("ep2", "dp2-moe", "ep=2, order=ep-dp"),
        ):
            with self.subTest(target):
                result = recorded(target, golden, layout)
                self.assertEqual(result["verdict"], "pass")
                self.assertGreater(result["coverage"], 0.85)

    def test_the_golden_run_may_be_the_merged_one(self):
        result = summary(
            "compare", fixture("parallel/single-bias"), fixture("parallel/tp2-sp"), "--golden-layout", "tp=2"
        )
        self.assertEqual(result["verdict"], "pass")

    def test_a_fault_on_one_rank_is_the_only_suspect(self):
        for target, golden, layout, call, local_call, rank in (
            ("pp2-vpp2-scale", "single-micro4", "pp=2,vpp=2", 3, 2, 1),
            ("pp3-uneven-scale", "single-5layers", "pp=3", 3, 1, 1),
            ("pp2-flat-scale", "single-flat", "pp=2", 3, 1, 1),
            ("tp2-sp-scale", "single-bias", "tp=2", 2, 2, 1),
            ("tp2-dtensor-scale", "single-plain", "tp=2", 2, 2, 1),
            ("ep2-scale", "dp2-moe", "ep=2", 7, 3, 1),
            ("cp2-scale", "single", "cp=2", 2, 2, None),
        ):
            with self.subTest(target):
                (suspect,) = recorded(target, golden, layout)["suspects"]
                self.assertEqual(
                    (suspect["node"], suspect["origin"]["node"], suspect["origin"]["rank_at_fault"]),
                    (f"Functional.gelu.{call}.forward", f"Functional.gelu.{local_call}.forward", rank),
                )

    def test_two_merged_runs_compare_shard_by_shard(self):
        (suspect,) = recorded("tp2-sp-scale", "tp2-sp", "tp=2", "--golden-layout", "tp=2")["suspects"]
        self.assertEqual(suspect["origin"]["rank_at_fault"], 1)

    def test_a_missing_rank_is_named(self):
        partial = shutil.copytree(fixture("parallel/pp3-uneven-scale"), self.folder / "partial")
        shutil.rmtree(partial / "step0" / "rank1")
        result = summary("compare", partial, fixture("parallel/single-5layers"), "--target-layout", "pp=3", expect=1)
        self.assertIn("has no rank 1", result["problems"][0])

    def test_a_bad_layout_is_refused(self):
        for layout, complaint in (
            ("tp", "'tp'"),
            ("tp=0", "'tp'"),
            ("sp=2", "'sp'"),
            ("pp=2,order=tp-dp", "lacks pp"),
            ("tp=4096,pp=2", "limit"),
            ("order=tp-tp", "'order'"),
        ):
            self.assertIn(complaint, self.refused("build", fixture("parallel/tp2-sp"), "--target-layout", layout))

    def test_msprobes_flags_merge_too(self):
        output = self.new_folder()
        run(
            "graph_visualize",
            "-tp",
            fixture("parallel/tp2-sp"),
            "-gp",
            fixture("parallel/single-bias"),
            "-o",
            output,
            "--rank_size",
            "2",
            "1",
            "--tp",
            "2",
            "1",
            "--pp",
            "1",
            "--order",
            "tp-cp-ep-dp-pp",
            expect=0,
        )
        database = sqlite3.connect(next(output.glob("*.vis.db")))
        (info,) = database.execute(
            "select parallel_merge_info from tb_nodes where id = 'NPU_0_0_Functional.gelu.0.forward'"
        ).fetchone()
        database.close()
        self.assertIn("on ranks 0, 1", info)

    def test_a_merged_graph_written_as_a_dump_compares_without_a_layout(self):
        output = self.new_folder()
        words = (
            "graph_visualize",
            "-tp",
            fixture("parallel/pp2-vpp2"),
            "-o",
            output,
            "--rank_size",
            "2",
            "--tp",
            "1",
            "--pp",
            "2",
            "--vpp",
            "2",
            "--file_type",
            "json",
        )
        run(*words, expect=0)
        self.assertTrue(read_json(output / "step0" / "rank0" / "dump.json")["is_merged"])
        result = summary("compare", output, fixture("parallel/single-micro4"))
        self.assertEqual(
            (result["verdict"], result["graphs"][0]["golden_matched"]), ("pass", result["graphs"][0]["golden_nodes"])
        )
        self.assertIn("exists", self.refused(*words))


class Shards(JobCase):
    def merged(self, *outputs, layout="tp=2"):
        job = self.job([chain(("Torch.exp", [1.0], [output])) for output in outputs])
        (fields,) = self.vis("build", job, "--target-layout", layout)["node"]["Torch.exp.0.forward"][
            "output_data"
        ].values()
        return [fields[key] for key in ("Max", "Min", "Mean", "Norm")]

    def test_the_mean_is_weighted_by_size(self):
        self.assertEqual(
            self.merged(tensor(3.0, (1,), Max=2.0, Min=-1.0, Mean=0.5), tensor(4.0, (3,), Max=5.0, Min=-0.5, Mean=1.5)),
            ["5.0", "-1.0", "1.25", "5.0"],
        )

    def test_a_nan_that_the_next_stage_receives_is_no_second_suspect(self):
        first = chain(("Torch.log", [1.0], [NAN]), ("Distributed.send", [NAN, (1,)], [None]))
        second = chain(("Distributed.recv", [2.0, (0,)], [NAN]), ("Torch.cos", [NAN], [NAN]))
        result = summary("build", self.job([first, second]), "--target-layout", "pp=2")
        self.assert_suspects(result, ("Torch.log.0.forward", "error", "non-finite"))

    def test_a_nan_on_any_shard_stays(self):
        for outputs in ((3.0, NAN), (NAN, 3.0), (3.0, NAN, 4.0)):
            self.assertEqual(self.merged(*outputs, layout=f"tp={len(outputs)}"), ["nan"] * 4)

    def test_null_statistics_stay_null_and_an_empty_shard_adds_nothing(self):
        self.assertEqual(
            self.merged(*[tensor(Max=most, Min=0, Mean=None, Norm=None) for most in (3, 9)]), ["9", "0", "null", "null"]
        )
        self.assertEqual(
            self.merged(tensor(0.0, (0, 4), Max=None, Min=None, Mean=None, Norm=None), 4.0),
            ["2.0", "-1.0", "0.25", "4.0"],
        )

    def against(self, ranks, whole):
        return summary("compare", self.job(ranks), self.job([whole]), "--target-layout", f"tp={len(ranks)}")

    def test_equal_shards_are_told_from_replicas_by_the_golden_size(self):
        half, whole = tensor(4.0), tensor(4.0, (8, 4), Norm=4 * math.sqrt(2))
        self.assertEqual(
            self.against([chain(("Torch.exp", [1.0], [half]))] * 2, chain(("Torch.exp", [1.0], [whole])))["verdict"],
            "pass",
        )

    def test_a_replica_that_has_diverged_is_blamed_with_its_rank(self):
        for faulty in (0, 1):
            ranks = [chain(("Torch.exp", [1.0], [4.4 if rank == faulty else 4.0])) for rank in (0, 1)]
            (suspect,) = self.against(ranks, chain(("Torch.exp", [1.0], [4.0])))["suspects"]
            self.assertEqual((suspect["verdict"], suspect["origin"]["rank_at_fault"]), ("error", faulty))

    def test_partial_sums_take_the_total_if_it_is_recorded_and_are_else_not_compared(self):
        def rank(part, total):
            summed = [("Distributed.all_reduce", [part], [total], {"group": group(0, 1)})] if total else []
            return chain(("Torch.sin", [1.0], [9.0]), ("Torch.matmul", [9.0], [part]), *summed)

        whole = rank(5.0, None)
        self.assertEqual(self.against([rank(3.0, 5.0), rank(4.0, 5.0)], whole)["coverage"], 1)
        self.assertEqual(self.against([rank(3.0, 5.5), rank(4.0, 5.5)], whole)["suspects"][0]["op"], "matmul")
        unsummed = self.against([rank(3.0, None), rank(4.0, None)], whole)
        self.assertEqual((unsummed["verdict"], unsummed["coverage"]), ("pass", 0.5))

    def test_a_wrong_total_of_right_parts_is_blamed_on_the_collective(self):
        def rank(part, total):
            summed = [("Distributed.all_reduce", [part], [total], {"group": group(0, 1)})] if part != total else []
            return chain(("Torch.matmul", [9.0], [part]), *summed, ("Torch.neg", [total], [total * 3]))

        whole = rank(5.0, 5.0)
        averaged = self.against([rank(2.0, 2.5), rank(3.0, 2.5)], whole)
        self.assert_suspects(averaged, ("Distributed.all_reduce.0.forward", "error", "sum-differs"))
        self.assertEqual(averaged["suspects"][0]["path"], ["Distributed.all_reduce.0.forward", "Torch.neg.0.forward"])
        self.assert_suspects(self.against([rank(2.0, 6.0), rank(4.0, 6.0)], whole),
                             ("Torch.matmul.0.forward", "error", "error-jumps"))

    def test_the_order_decides_which_ranks_go_together(self):
        job = self.job([chain(("Torch.exp", [1.0], [2.0 + rank])) for rank in range(4)])
        for order, ranks in (("tp-dp", [0, 2]), ("dp-tp", [0, 1])):
            self.assertEqual(
                [g["rank"] for g in summary("build", job, "--target-layout", f"tp=2,order={order}")["graphs"]], ranks
            )


class Stages(JobCase):
    def test_layers_are_numbered_by_place_even_if_their_values_are_equal(self):
        def stage(layers, given, result):
            model = Run()
            with model.module("net.Net", [given], [result]):
                for layer in range(layers):
                    model.linear(f"net.layers.{layer}", 1.0, 7.0, 1.0)
            return model

        job = self.job([stage(2, 2.0, 3.0), stage(2, 3.0, 4.0), stage(1, 4.0, 5.0)])
        net = self.vis("build", job, "--target-layout", "pp=3")["node"]["Module.net.Net.forward.0"]
        self.assertEqual(net["subnodes"], [f"Module.net.layers.{n}.Linear.forward.0" for n in range(5)])
        self.assertEqual(
            [slot["Norm"] for key in ("input_data", "output_data") for slot in net[key].values()], ["2.0", "5.0"]
        )
