"""The inputs that each fuzz target starts from, and those that several take as given."""
import io
import json
import math
import shutil
import sqlite3
import sys
import tarfile
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import kernels  # noqa: E402
from runs import Run  # noqa: E402
from support import backward, fixture, forward, frame, run, scalar, tensor, write_dump  # noqa: E402

WORDS = ["NaN", "-Infinity", "null", "1e308", "0", "[]", "{}", "forward", "backward", "parameters_grad", "optimizer",
         "DefaultModel", "Apis_Between_Modules.0", "Module.", "Cell.", "Torch.", "Tensor.", "Distributed.", "empty",
         "topk", "add", "recv", "dropout", "npu_rms_norm", "mindspore", "structure", "tensor", "bfloat16", "int64",
         '"is_recompute":true,', '"is_nan":1,', '"md5":"1",', '"data_name":"a.pt",', '"class_type":"P",', "\\ud83d",
         '"megatron_micro_step_number":1,', "[null,1]", "&a ", "*a", "<<: ", "---\n", "ignore: true", "TopLayer: ",
         "../", "%00", "4294967295", "9223372036854775807", "-1", "Distributed.broadcast", "Distributed.all_gather"]
OVERRIDES = ["TopLayer: {a: b}\nNet: &net\n  fc: proj\nOther: {<<: *net}\n",
             "tolerance: 1%\nrules:\n  - match: 'fc\\.'\n    tolerance: 1e-2\n  - {match: silu, ignore: true}\n",
             '{"Module.a.Net.forward.0": "Module.b.Net.forward.0", "Functional.silu.0.forward": null}']
COMMANDS = ["compare a b --steps 0,4-7 --ranks=0-1 --min-coverage 80% --match fuzzy --format vis,csv -cs",
            "compare a b --target-layout tp=2,cp=1,order=tp-cp-ep-dp-pp --golden-layout=pp=2,vpp=2 --fail-on never",
            "build a --op-name name-regex(.*fc[,.].*),Torch* --op-type linear,silu --task-class ai-core --top 3",
            "submit a --label a=b --wait -- b", "view a --threads 2", "serve a --host h --jobs 2",
            "graph_visualize -tp a -gp b -o c -fm -lm --rank_size 2 2 --tp 2 1 --pp 1 2 --vpp 1 --order tp-pp",
            "graph_visualize -tp a -o c --file_type json -progress_log",
            '{"npu_path":"a","bench_path":"b","stack_path":null,"is_print_compare_log":true}']
NODE, GRAPH = "Module.a.fc.Linear.forward.0", "comparisons/a/graphs/0/0"
REQUESTS = [f"GET {GRAPH}/node?node={NODE}&side=golden&differences=true&slot_offset=1&slot_limit=2",
            f"GET {GRAPH}/children?offset=1&limit=2&micro_step=0&op_type=linear&op_name=name-regex(f)&task_class=other",
            f"GET {GRAPH}/flow?around={NODE}", f"GET {GRAPH}/trace?node={NODE}", f"GET {GRAPH}/ops",
            f"GET {GRAPH}/trend?node={NODE}&slot=output.0&along=ranks", f"GET {GRAPH}/sifting?op_name=a,b*",
            f"GET {GRAPH}/pictures?node={NODE}&rows=0&columns=1", f"GET {GRAPH}/chart?from=0&to=9&buckets=3",
            f"GET {GRAPH}/search?q=%5Ba-f%5D&regex=true&state=error,pass&overflow=critical&direction=forward&op=linear",
            f"GET {GRAPH}/vis.config", f"DELETE {GRAPH}/edits/last", f"HEAD {GRAPH}?complete_stack=1",
            f'POST {GRAPH}/edits {{"target":"{NODE}","golden":"Module.a.Net.forward.0","descendants":true}}',
            f'POST {GRAPH}/vis.config {{"{NODE}":null}}', "GET comparisons/a/search?q=fc&side=target",
            f"GET comparisons/a/redump?node={NODE}&task=statistics&range=true&dump-step=0|3-5&dump-path=p&top=2",
            "GET comparisons?label=a=b&state=done,queued&verdict=error&since=2020-01-01&until=2999-01-01T00:00Z&q=x",
            "GET comparisons/a?wait=1", "GET comparisons/a/changes?since=a", "GET history?label=a=b", "GET labels",
            "GET badge.svg", "GET folders?path=target/step0", 'PUT baselines/b {"source":{"path":"golden"}}',
            'POST tokens {"name":"n","role":"reader"}', 'POST comparisons {"result":{"upload":"9f","path":"p"}}',
            'POST comparisons {"target":"target","golden":{"baseline":"b"},"labels":{"a":"b","n":1},'
            '"options":{"min-coverage":0.8,"policy":"pair","op-name":["a","b"],"steps":"0","complete-stack":true}}']


def sample(name, error, **fields):
    net, fc, linear = f"Module.{name}.Net", f"Module.{name}.fc.Linear", "Functional.linear.0"
    data = {f"{linear}.forward": forward([tensor(1.0, **fields), None], [2.0], {"k": scalar(1)}),
            f"{fc}.forward.0": forward([1.0], [2.0], parameters={"weight": tensor(3.0)}),
            "Functional.silu.0.forward": forward([2.0], [error]),
            f"{linear}.backward": backward([error], [[tensor(math.nan)]]),
            f"{fc}.parameters_grad.0": {"weight": [tensor(error)]}}
    construct = {f"{net}.forward.0": None, f"{fc}.forward.0": f"{net}.forward.0",
                 f"{linear}.forward": f"{fc}.forward.0", "Functional.silu.0.forward": None,
                 "Torch.abs.0.forward": None, f"{net}.backward.0": None, f"{fc}.forward.1": None,
                 f"{fc}.backward.0": None, f"{linear}.backward": None}
    stack = {"0": [[f"{linear}.forward"], [frame(code="fc(x)")]],
             f"{fc}.forward.1": [frame("torch/utils/checkpoint.py", function="recompute_fn")]}
    return data, construct, stack


def compact(path):
    return json.dumps(json.loads(path.read_text()), separators=(",", ":"))


def joined(mode, *folders):
    files = [compact(folder / f"{name}.json") for folder in folders for name in ("construct", "dump", "stack")]
    return bytes([mode]) + "\x1e".join(files).encode()


def vis_seeds(work):
    seeds = [path.read_bytes() for path in sorted(work.glob("result-*/*.vis"))]
    with_tensors = seeds[-1].replace(b'"summary"', b'"all"').replace(b"Max diff", b"MaxAbsErr")
    return [*seeds, with_tensors, with_tensors.replace(b"Min diff", b"EucDist").replace(b"same-name", b"manual")]


def kernel_seeds(work):
    """The files of fuzz_kernels.c, in its order."""
    target, _, _, ge_graph, _, profile = kernels.write_story(work / "story")
    (table,), (record,) = target.rglob("statistic.csv"), target.rglob("*.json")
    small = kernels.Kernel("Add", "raw", [kernels.noise(1, (2, 2))], [kernels.noise(2, (2, 2))])
    (own,) = kernels.write_acl(work / "acl", [small]).iterdir()
    golden = kernels.write_mindspore(work / "golden", kernels.chain(kernels.MODEL)) / "statistic.csv"
    files = [table.read_bytes(), golden.read_bytes(), kernels.raw(small), kernels.raw(small), own.read_bytes(),
             record.read_bytes(), kernels.npy(small.inputs[0]), b"123456789.npy,T.k.1.2.3.output.0.ND.FLOAT.npy\n",
             ge_graph.read_bytes(), profile.read_bytes()]
    files = [content.replace(b"\x1e", b"\x1f") for content in files]
    return [b"\x1e".join(parts) for parts in (files, files[:8], [*files, b"name-regex(.*Mul.*),raw"],
                                              [b"", b"", *files[2:4]], [files[0].replace(b",", b";")])]


def vis_db_seeds(work):
    """The bytes of a small file, and the cells in the order of fuzz_vis_db.c."""
    seeds = []
    for path in sorted(work.glob("result-*/*.vis.db")):
        database = sqlite3.connect(path)
        rows = [row for query in ("graph_type, task FROM tb_config", "* FROM tb_stack LIMIT 1",
                                  "step, rank, data_source, node_order, node_name, node_type, up_node, micro_step_id, "
                                  "modified, stack_id, sub_nodes, matched_node_link, input_data, output_data "
                                  "FROM tb_nodes") for row in database.execute(f"SELECT {query}")]
        cells = [OVERRIDES[2], *("" if cell is None else str(cell) for row in rows for cell in row)]
        seeds.append("\x1e".join(cells).encode())
        database.executescript("".join(f"DROP INDEX IF EXISTS index{n};" for n in (1, 2, 4, 5, 6, 7)) +
                               "UPDATE tb_nodes SET input_data = ''; PRAGMA page_size = 512; VACUUM")
        database.close()
        seeds.append(path.read_bytes())
    return seeds


def archive_seeds():
    seeds = []
    for mode, dialect in (("w", tarfile.USTAR_FORMAT), ("w", tarfile.GNU_FORMAT), ("w", tarfile.PAX_FORMAT),
                          ("w:gz", tarfile.PAX_FORMAT)):
        with tarfile.open(mode=mode, fileobj=(packed := io.BytesIO()), format=dialect) as archive:
            for name, kind, size in (("a", tarfile.DIRTYPE, 0), ("a/b/dump.json", tarfile.REGTYPE, 2),
                                     ("a/é/" + "n" * 99, tarfile.LNKTYPE, 0), ("a/._b", tarfile.REGTYPE, 2)):
                member = tarfile.TarInfo(name)
                member.type, member.size, member.linkname = kind, size, "a/b/dump.json" * (kind == tarfile.LNKTYPE)
                archive.addfile(member, io.BytesIO(b"{}"))
        seeds.append(packed.getvalue()[:5120])
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, method in (("a/", 0), ("a/é.json", zipfile.ZIP_DEFLATED), ("__MACOSX/a", 0), ("a/b", 0)):
            archive.writestr(zipfile.ZipInfo(name), "{}" * 20 * (name[-1] != "/"), method)
    return [*seeds, packed.getvalue()]


def write_ranks(folder, error):
    group = {"type": "torch.ProcessGroup", "group_ranks": [0, 1], "group_id": "g"}
    for rank in range(2):
        model = Run()
        with model.module("a.Net", [1.0], [error]):
            linear = model.linear("a.fc", 1.0, 3.0 + rank, error)
            with model.module("a.layers.0.Layer", [error], [error]):
                model.api("Distributed.all_reduce", [error], [error], group=group)
        model.api(f"Distributed.{('isend', 'irecv')[rank]}", [error, (1 - rank,)], [error], tag=(0,))
        model.api("Distributed.batch_isend_irecv", [[{"class_type": "torch.distributed.P2POp", "tensor": None,
                                                      "op": ("isend", "irecv")[rank], "peer": 1 - rank}]], [])
        model.backward(linear, [], [error])
        model.write(folder / "step0" / f"rank{rank}")
    return folder


def job_seeds(work):
    """Leaves a target, a golden run and one graph of their result in `work`."""
    target = write_ranks(work / "target", 9.0)
    run("compare", target, write_ranks(work / "golden", 5.0), "-o", work / "linked")
    summary = json.loads((work / "linked" / "summary.json").read_text())
    graph = shutil.copy(work / "linked" / summary["graphs"][0]["file"], work / "a.graph")
    (links,) = (work / "linked").glob(summary["graphs"][0]["file"] + "?*")
    summary["graphs"] = [dict(summary["graphs"][0], file=graph.name)]
    steps = [[{"target": NODE, "golden": golden, "descendants": True}] for golden in (None, "Module.a.Net.forward.0")]
    ranks = [compact(target / "step0" / f"rank{rank}" / f"{name}.json")
             for rank in range(2) for name in ("construct", "dump")]
    requests = [(*request.split(" "), "")[:3] for request in REQUESTS]
    return {"fuzz_folder": [f"{json.dumps(summary)}\x1e{json.dumps({'schema': 1, 'steps': steps[:count]})}\x1e".encode()
                            + links.read_bytes() for count in range(3)],
            "fuzz_ranks": ["\x1e".join([layout, *ranks]).encode()
                           for layout in ("", "tp=2", "pp=2", "pp=2,vpp=2", "cp=2", "ep=2", "dp=2")],
            "fuzz_words": [command.replace(" ", "\n").encode() for command in COMMANDS],
            "fuzz_request": [f"{method} /api/v1/{path}\x1e[::1]:1\x1ehttp://[::1]:1\x1eBearer fuzz\x1e{body}".encode()
                             for method, path, body in requests]}


def make_seeds(work):
    """By target. `work` becomes $PRECIGRAPH_FUZZ_INPUTS."""
    samples = sample("a", 9.0), sample("a", 5.0), sample("b", 5.0), sample("a", 9.0, md5="1"), sample("a", 5.0, md5="2")
    a, b, renamed, *checksums = (write_dump(work / f"dump{i}", *parts) for i, parts in enumerate(samples))
    run("compare", a, b, "-o", work / "result-compare", "--format", "vis,vis.db")
    run("compare", *kernels.write_story(work / "kernels"), "-o", work / "result-kernels")
    run("build", a, "-o", work / "result-build", "--format", "vis,vis.db")
    (work / "pair").write_bytes(joined(0, a, renamed))
    return {"fuzz_dump": [joined(0, a, renamed), joined(0, a), joined(0, *checksums),
                          *(joined(mode, a, b) for mode in range(3))],
            "fuzz_result": [path.read_bytes() for path in sorted(work.glob("result-*/*.graph"))],
            "fuzz_tensor": [path.read_bytes() for path in sorted(fixture("tensors/torch").iterdir())],
            "fuzz_vis": vis_seeds(work),
            "fuzz_kernels": kernel_seeds(work),
            "fuzz_overrides": [text.encode() for text in OVERRIDES],
            "fuzz_vis_db": vis_db_seeds(work),
            "fuzz_archive": archive_seeds(),
            **job_seeds(work)}
