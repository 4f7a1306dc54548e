"""Jobs with many ranks and steps: links, one ranking, selection, reuse and shards."""
import math
import os
import shutil

from runs import Run, RunCase, chain
from support import fixture, read_json, run, summary, tensor

NAN = tensor(Max=math.nan, Min=math.nan, Mean=math.nan, Norm=math.nan)


def group(*ranks):
    return {"type": "torch.ProcessGroup", "group_ranks": list(ranks), "group_id": "-".join(map(str, ranks))}


def operation(op, peer, value):
    return {
        "class_type": "torch.distributed.P2POp",
        "tensor": tensor(value),
        "op": op,
        "peer": peer,
        "tag": 0,
        "group_id": "all",
    }


def first_suspect(result):
    return tuple(result["suspects"][0][key] for key in ("node", "step", "rank"))


class JobCase(RunCase):
    def job(self, *steps):
        """Each step is a list of runs, one a rank."""
        folder = self.new_folder()
        for step, ranks in enumerate(steps):
            for rank, model in enumerate(ranks):
                model.write(folder / f"step{step}" / f"rank{rank}")
        return folder


class Links(JobCase):
    def links(self, *ranks):
        """For each rank: node -> [(type, {peer rank: peer node})]."""
        output = self.new_folder()
        run("build", self.job(ranks), "-o", output, "--format", "vis", expect=0)
        found = []
        for rank in range(len(ranks)):
            found.append({})
            for name, node in read_json(output / f"build_step0_rank{rank}.vis")["node"].items():
                links = node.get("matched_distributed", [])
                for link in links if isinstance(links, list) else [links]:
                    peers = {int(peer): info[1].split(".", 1)[1] for peer, info in link["nodes_info"].items()}
                    found[-1].setdefault(name.split(".", 1)[1], []).append((link["communications_type"], peers))
        return found

    def test_transfers_meet_in_order_however_the_peer_is_named(self):
        sender = chain(
            ("Distributed.isend", [1.0, (1,)], [None]),
            ("Distributed.send", [2.0], [2.0], {"dst": (1,)}),
            ("MintDistributed.send", [3.0], [3.0], {"group": group(0, 1), "group_dst": (1,)}),
        )
        receiver = chain(
            ("Distributed.irecv", [None], [3.0], {"group": group(0, 1), "group_src": (0,)}),
            ("Distributed.recv", [None], [1.0], {"src": (0,)}),
            ("Distributed.irecv", [None, (0,)], [2.0]),
        )
        self.assertEqual(
            self.links(sender, receiver)[1],
            {
                "irecv.0.forward": [("receive", {0: "send.0.forward"})],
                "recv.0.forward": [("receive", {0: "isend.0.forward"})],
                "irecv.1.forward": [("receive", {0: "send.0.forward"})],
            },
        )

    def test_tags_are_queues_of_their_own(self):
        sender = chain(*[("Distributed.isend", [tag + 1.0], [None], {"dst": (1,), "tag": (tag,)}) for tag in (0, 1)])
        receiver = chain(*[("Distributed.recv", [None], [tag + 1.0], {"src": (0,), "tag": (tag,)}) for tag in (1, 0)])
        self.assertEqual(self.links(sender, receiver)[1]["recv.0.forward"], [("receive", {0: "isend.1.forward"})])

    def test_collectives_on_the_default_group_and_a_positional_one(self):
        def rank(*members):
            return chain(
                ("Distributed.all_reduce", [1.0, None, group(*members)], [2.0]),
                ("Distributed.all_reduce", [1.0], [3.0]),
            )

        links = self.links(rank(0, 1), rank(0, 1), rank(2))
        self.assertEqual(
            links[0],
            {
                "all_reduce.0.forward": [("send_receive", {1: "all_reduce.0.forward"})],
                "all_reduce.1.forward": [("send_receive", {1: "all_reduce.1.forward", 2: "all_reduce.1.forward"})],
            },
        )

    def test_a_root_lists_all_and_the_others_only_the_root(self):
        for op, keyword, own, others in (
            ("broadcast", "src", "send", "receive"),
            ("scatter", "src", "send", "receive"),
            ("reduce", "dst", "receive", "send"),
            ("gather", "dst", "receive", "send"),
        ):
            with self.subTest(op):
                name = f"{op}.0.forward"
                links = self.links(*[chain((f"Distributed.{op}", [1.0], [1.0], {keyword: (1,)})) for _ in range(3)])
                self.assertEqual(
                    [rank[name] for rank in links],
                    [[(others, {1: name})], [(own, {0: name, 2: name})], [(others, {1: name})]],
                )

    def test_a_batch_has_a_link_for_each_operation(self):
        def batch(*operations):
            model = Run()
            model.data[model.api("Distributed.batch_isend_irecv", [], [])].update(
                input_args=[operations], output=[operations]
            )
            return model

        name = "batch_isend_irecv.0.forward"
        links = self.links(
            batch(operation("isend", 1, 1.0), operation("irecv", 2, 0.0)),
            batch(operation("irecv", 0, 0.0)),
            batch(operation("isend", 0, 2.0)),
        )
        self.assertEqual(links[0][name], [("send", {1: name}), ("receive", {2: name})])


class OneRanking(JobCase):
    @staticmethod
    def reducing(own, total):
        return chain(
            ("Torch.sin", [1.0], [own]),
            ("Distributed.all_reduce", [own], [total]),
            ("Torch.cos", [total], [total * 2 if total is not NAN else NAN]),
        )

    def test_what_a_collective_spreads_is_inherited(self):
        golden = self.job([self.reducing(2.0, 5.0), self.reducing(3.0, 5.0)])
        target, output = self.job([self.reducing(2.0, 5.3), self.reducing(3.3, 5.3)]), self.new_folder()
        result = summary("compare", target, golden, "-o", output, "--format", "vis")
        self.assertEqual((len(result["suspects"]), first_suspect(result)), (1, ("Torch.sin.0.forward", 0, 1)))
        self.assertEqual([graph["verdict"] for graph in result["graphs"]], ["pass", "error"])
        node = read_json(output / "compare_step0_rank0.vis")["NPU"]["node"]["Distributed.all_reduce.0.forward"]
        self.assertEqual(node["data"]["verdict"], "inherited")

    def test_without_its_peer_a_rank_cannot_pass(self):
        golden = self.job([self.reducing(2.0, 5.0), self.reducing(3.0, 5.0)])
        target = self.job([self.reducing(2.0, 5.3), self.reducing(3.3, 5.3)])
        (suspect,) = summary("compare", target, golden, "--ranks", "0", expect=1)["suspects"]
        self.assertIn("not in this job", suspect["reason"])

    def test_a_collective_that_is_wrong_on_right_inputs_is_the_cause(self):
        for words in ((), ("-o", self.new_folder())):
            result = summary(
                "compare", fixture("parallel/dp2-fp32-b-allreduce"), fixture("parallel/dp2-fp32-a"), *words
            )
            self.assertEqual(
                [(s["node"], s["step"]) for s in result["suspects"]], [("Distributed.all_reduce.7.forward", 1)] * 2
            )

    def test_a_transfer_whose_ends_differ_is_flagged_in_one_run(self):
        job = self.job(
            [chain(("Distributed.send", [1.0, (1,)], [1.0])), chain(("Distributed.recv", [None, (0,)], [1.5]))]
        )
        self.assert_suspects(summary("build", job), ("Distributed.recv.0.forward", "error", "transfer-differs"))

    def test_the_first_nan_is_on_the_rank_that_made_it(self):
        result = summary("build", self.job([self.reducing(2.0, NAN), self.reducing(NAN, NAN)]))
        self.assertEqual((len(result["suspects"]), first_suspect(result)), (1, ("Torch.sin.0.forward", 0, 1)))

    def test_weights_after_a_fault_are_inherited_but_not_after_a_clean_step(self):
        def step(activation, weight):
            model = Run()
            model.linear("fc", 1.0, weight, weight / 2)
            model.api("Torch.sin", [9.0], [activation])
            return [model]

        golden = self.job(step(2.0, 7.0), step(2.0, 8.0))
        self.assert_suspects(
            summary("compare", self.job(step(2.2, 7.0), step(2.0, 8.5)), golden),
            ("Torch.sin.0.forward", "error", "error-jumps"),
        )
        self.assert_suspects(
            summary("compare", self.job(step(2.0, 7.0), step(2.0, 8.5)), golden),
            ("Functional.linear.0.forward", "error", "weight-differs"),
        )

    def test_a_faint_difference_after_a_fault_is_inherited_and_a_plain_one_is_not(self):
        def job(*results):
            return self.job(*([chain(("Torch.abs", [9.0], [result]))] for result in results))

        for results, expected in (((2.0, 2.00003), [(1, "warning")]), ((2.2, 2.00003), [(0, "error")]),
                                  ((2.2, 2.2), [(0, "error"), (1, "error")])):
            suspects = summary("compare", job(*results), job(2.0, 2.0))["suspects"]
            self.assertEqual([(suspect["step"], suspect["verdict"]) for suspect in suspects], expected)

    def test_recorded_faults_are_traced_to_their_rank_and_step(self):
        for target, golden, expected in (
            ("dp2-fp32-b-scale", "dp2-fp32-a", ("Functional.gelu.1.forward", 1, 1)),
            ("pp2-vpp2-scale", "pp2-vpp2", ("Functional.gelu.2.forward", 0, 1)),
            ("tp2-sp-scale", "tp2-sp", ("Functional.gelu.2.forward", 0, 1)),
            ("ep2-scale", "ep2", ("Functional.gelu.3.forward", 0, 1)),
        ):
            with self.subTest(target):
                result = summary("compare", fixture(f"parallel/{target}"), fixture(f"parallel/{golden}"))
                self.assertEqual(first_suspect(result), expected)
                self.assertEqual(sum(s["verdict"] == "error" for s in result["suspects"]), 1)

    def test_steps_of_adam_in_bfloat16_do_not_fail_on_noise(self):
        summary("compare", fixture("parallel/dp2-bf16-b"), fixture("parallel/dp2-bf16-a"), expect=0)

    def test_replicas_whose_weights_disagree_are_reported(self):
        suspect = summary("build", fixture("parallel/dp2-fp32-b-weight"))["suspects"][0]
        self.assertEqual((suspect["finding"], suspect["step"], suspect["rank"]), ("replicas-disagree", 1, 1))
        self.assertIn("layers.1.mlp.linear_fc1", suspect["node"])
        for healthy in ("dp2-fp32-a", "tp2-sp", "ep2", "pp2-vpp2"):
            self.assertEqual(summary("build", fixture(f"parallel/{healthy}"))["verdict"], "pass")


class Scale(JobCase):
    def setUp(self):
        super().setUp()
        self.target, self.golden = (
            shutil.copytree(fixture(f"parallel/dp2-fp32-{name}"), self.folder / name) for name in ("b-scale", "a")
        )
        self.output = self.folder / "out"

    def compare_job(self, *words):
        return summary("compare", self.target, self.golden, *words)

    def inodes(self):
        return {path.name.split(".")[0]: path.stat().st_ino for path in self.output.glob("*.graph")}

    def test_steps_and_ranks_select(self):
        result = self.compare_job("--steps", "0,2", "--ranks", "1-1")
        self.assertEqual(
            ([(g["step"], g["rank"]) for g in result["graphs"]], result["problems"]), ([(0, 1), (2, 1)], [])
        )
        self.assertIn("step 3 was asked for", self.compare_job("--steps", "2-9")["problems"][0])
        self.assertIn("0,4-7", self.refused("compare", self.target, self.golden, "--ranks", "one"))

    def test_a_rank_that_drops_out_of_both_runs_is_named(self):
        for folder in (self.target, self.golden):
            shutil.rmtree(folder / "step2" / "rank1")
        for words in (("compare", self.golden, self.golden), ("build", self.golden)):
            (problem,) = summary(*words, expect=1)["problems"]
            self.assertIn(f"step 2 of {self.golden} has no rank 1", problem)
            self.assertEqual(summary(*words, "--steps", "0-1")["problems"], [])

    def test_only_what_has_changed_or_is_new_is_done_again(self):
        self.compare_job("-o", self.output, "--steps", "0-1")
        before = self.inodes()
        dump = self.target / "step0" / "rank1" / "dump.json"
        times = dump.stat()
        dump.write_text(dump.read_text().replace('"Norm": 3', '"Norm": 4', 1))
        os.utime(dump, ns=(times.st_atime_ns, times.st_mtime_ns))
        grown = self.compare_job("-o", self.output)
        self.assertEqual(
            {name for name, inode in self.inodes().items() if before.get(name) == inode},
            {"step0-rank0", "step1-rank0", "step1-rank1"},
        )
        self.assertEqual(grown, self.compare_job("-o", self.new_folder()))
        self.assertEqual(first_suspect(grown)[1:], (0, 1))

    def test_shards_give_the_result_of_one_process(self):
        policy = self.file("p.yaml", "rules:\n- {match: gelu.0, tolerance: 0}\n- {match: nothing, ignore: true}\n")
        words, whole = ("--format", "vis", "--policy", policy), self.new_folder()
        expected = self.compare_job("-o", whole, *words)
        for shard in range(4):
            run("compare", self.target, self.golden, "-o", self.output, "--shard", f"{shard}/4", *words, expect=0)
        self.assertEqual(summary("collect", self.output, expect=1), expected)
        for path in whole.glob("*.vis"):
            self.assertEqual((self.output / path.name).read_bytes(), path.read_bytes())

    def test_a_missing_shard_is_named(self):
        self.assertIn("no shard", self.refused("collect", self.folder))
        for shard in (0, 2):
            run("compare", "a", "a", "-o", "out", "--shard", f"{shard}/3", cwd=self.folder, expect=0)
        self.assertIn("step 0 rank 1 is missing: shard 1/3", summary("collect", self.output, expect=1)["problems"][0])
        run("compare", "a", "a", "-o", "out", "--shard", "1/3", cwd=self.folder, expect=0)
        self.assertEqual(summary("collect", self.output)["verdict"], "pass")
        self.assertIn("from 0 to N - 1", self.refused("build", self.target, "-o", self.output, "--shard", "3/3"))
