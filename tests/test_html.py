"""--format html: one file that holds the page and as much of the result as fits."""

import base64
import hashlib
import json
import zlib
from html.parser import HTMLParser

from serving import ROOT, ViewerCase, address, api, module, write_toy
from support import run

MODEL = [(module("a"), [api("mul"), api("silu"), api("add")]), (module("b"), [api("exp")])]


class Export(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.style, data, self.script = self.texts
        self.data = json.loads(zlib.decompress(base64.b64decode(data)))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.cdata_elem in ("style", "script"):
            self.texts.append(data)


def key(row):
    return "{side}:{node}".format(**address(row))


class HtmlTest(ViewerCase):
    def export(self, command, *dumps):
        self.out = self.folder / "out"
        run(command, *dumps, "-o", self.out, "--format", "html", expect=(0, 1))
        return Export(self.out / "report.html")

    def assert_connected(self, graph):
        """Every kept row hangs from the root and has its detail."""
        reached = [f"target:{ROOT}"]
        for parent in reached:
            reached.extend(map(key, graph["children"].get(parent, [])))
        self.assertEqual((sorted(reached), len(reached)), (sorted(graph["nodes"]), graph["rows_kept"]))

    def test_a_small_result_is_whole_and_agrees_with_the_server(self):
        export = self.export("compare", *self.toys(MODEL, [*MODEL, (module("c"), [api("neg")])], fault=api("silu")))
        [graph], viewer = export.data["graphs"], self.view(self.out)
        self.assertEqual(export.data["summary"], json.loads((self.out / "summary.json").read_text()))
        self.assertEqual((graph["rows_kept"], graph["rows_total"]), (9, 9))
        self.assert_connected(graph)
        self.assertEqual(graph["chart"], viewer.ask("chart"))
        for part, route in (("nodes", "node"), ("children", "children"), ("flows", "flow")):
            for name, exported in graph[part].items():
                side, node = name.split(":")
                served = viewer.ask(route, side=side, node=node)
                served.pop("path", None)
                self.assertEqual(exported, served["items"] if part == "children" else served)
        self.assertEqual(len(graph["flows"]), 7)

    def test_only_its_own_script_and_style_may_run(self):
        export = self.export("build", write_toy(self.folder / "run", MODEL))
        [policy] = [attributes["content"] for _, attributes in export.elements if "http-equiv" in attributes]
        self.assertIn("default-src 'none'", policy)
        for directive, source in (("script-src", export.script), ("style-src", export.style)):
            digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
            self.assertIn(f"{directive} 'sha256-{digest}'", policy.split("; "))

    def test_names_stacks_and_paths_stay_text(self):
        markup = "</script><!--<script><img src=x>"
        model = [(module(markup), [api("silu")])]
        export = self.export("compare", write_toy(self.folder / markup, model, fault=api("silu"), code=markup),
                             write_toy(self.folder / "golden", model))
        self.assertEqual([tag for tag, _ in export.elements if tag in ("script", "img")], ["script", "script"])
        self.assertEqual(export.data["summary"]["suspects"][0]["code"], markup)
        self.assertIn(f"target:{module(markup)}", export.data["graphs"][0]["nodes"])

    def test_a_large_result_keeps_the_suspect_and_its_surroundings(self):
        model = [(module(f"m{i}"), [api("mul", 100 * i + j) for j in range(100)]) for i in range(80)]
        export = self.export("compare", *self.toys(model, fault=api("mul", 7050)), "--match", "exact")
        [graph], [suspect] = export.data["graphs"], export.data["summary"]["suspects"]
        self.assertLess((self.out / "report.html").stat().st_size, 10_000_000)
        self.assertLess(graph["rows_kept"], graph["rows_total"])
        self.assert_connected(graph)
        for name in (*suspect["path"], api("mul", 7045), api("mul", 7055), module("m70"), module("m69")):
            self.assertIn(f"target:{name}", graph["nodes"])
        self.assertIn(f"golden:{module('m70')}", graph["flows"])

    def test_among_many_ranks_the_suspects_rank_comes_first(self):
        model = [(module("a"), [api("mul", call) for call in range(300)])]
        for rank in range(40):
            write_toy(self.folder / f"target/step0/rank{rank}", model, fault=api("mul", 250) if rank == 37 else None)
            write_toy(self.folder / f"golden/step0/rank{rank}", model)
        graphs = self.export("compare", self.folder / "target", self.folder / "golden", "--match",
                             "exact").data["graphs"]
        self.assertEqual(graphs[0]["rank"], 37)
        self.assertIn(f"target:{api('mul', 250)}", graphs[0]["nodes"])
        self.assertLess((self.out / "report.html").stat().st_size, 10_000_000)
