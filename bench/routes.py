#!/usr/bin/env python3
"""Times each REST route that reads a comparison, on inputs of awkward shapes at two sizes, a factor of ten apart.

A cell is the milliseconds for a request at the larger size, then how many times the smaller's time that is. It is the
best of five, but for opening the graph, the exports (to their first byte) and the edits, which run once.
"""
import itertools
import time
from pathlib import Path
from typing import Optional
from urllib.parse import quote

from generate import AWKWARD_PAIRS, write_awkward_pair
from service import Client, serving
from timing import new_parser, scratch_folder

REPEATS = 5
# B is the comparison, G its graph, and N a node in the middle of that, which lies in P. {n} counts the requests.
PAGES = {"summary": "{B}", "children": "{G}/children?node={P}&limit=100",
         "differing": "{G}/children?node={P}&limit=100&differences=true", "node": "{G}/node?node={N}",
         "flow": "{G}/flow?node={P}&around={N}&limit=60", "trace": "{G}/trace?node={N}&limit=100",
         "children towards": "{G}/children/towards?node={N}&limit=100",
         "flow towards": "{G}/flow/towards?node={N}&limit=60",
         "chart": "{G}/chart", "ops": "{G}/ops", "trend": "{G}/trend?node={N}&slot=output.0&along=ranks",
         "edits": "{G}/edits", "vis.config": "{G}/vis.config", "redump": "{B}/redump",
         "redump node": "{B}/redump?node={N}",
         **{f"search {name}": "{G}/search?limit=100&" + terms for name, terms in {
             "text": "q=.{n}.forward", "pattern": "regex=true&q=u.*{n}%5C.f", "state": "state=error,warning",
             "unmatched": "state=unmatched&side=golden", "overflow": "overflow=critical", "op": "op=silu",
             "direction": "direction=forward", "micro step": "micro_step={n}"}.items()},
         "search all": "{B}/search?limit=100&q={n}.forward",
         "search next page": "{B}/search?limit=100&q={n}.forward&offset=100",
         "new op type": "{G}/sifting?op_type=silu,{n}", "new op name": "{G}/sifting?op_name={N},{n}",
         "new op pattern": "{G}/sifting?op_name=name-regex(.*silu.*{n}.*)",
         "filtered children": "{G}/children?node={P}&limit=100&op_type=silu",
         "filtered node": "{G}/node?node={N}&op_type=silu",
         "filtered flow": "{G}/flow?node={P}&around={N}&limit=60&op_type=silu",
         "filtered search": "{G}/search?limit=100&q=.{n}.forward&op_type=silu"}
EXPORTS = ("markdown", "html", "csv")  # bench/paths.py times the making of every format


def milliseconds(client: Client, path: str, body: object = None, method: Optional[str] = None) -> float:
    start = time.perf_counter()
    client.fetch(path, body, method)
    return (time.perf_counter() - start) * 1000


def time_routes(binary: Path, pair: Path) -> dict[str, float]:
    with serving(binary, pair) as client:
        job, summary = client.compare()
        first = summary["graphs"][0]
        graph = f"{job}/graphs/{first['step']}/{first['rank']}"
        times = {"open": milliseconds(client, f"{graph}/children?limit=1")}
        hit = client.ask(f"{graph}/search?side=target&limit=1&offset={first['nodes'] // 2}")["items"][0]
        node = hit["row"]["target"]["name"]
        parent = ["", *client.ask(f"{graph}/node?node={quote(node)}")["target"]["ancestors"]][-1]
        # In rounds, so that the server has forgotten a search by the time it is asked again.
        for n, (name, path) in itertools.product(range(REPEATS), PAGES.items()):
            if summary["suspects"] or name != "redump":
                taken = milliseconds(client, path.format(B=job, G=graph, N=quote(node), P=quote(parent), n=n))
                times[name] = min(times.get(name, taken), taken)
        for name, again in itertools.product(EXPORTS, ("", " again")):
            times[name + again] = milliseconds(client, f"{job}/exports/{name}", method="HEAD")
        times["unmatch"] = milliseconds(client, f"{graph}/edits", {"target": node, "golden": None})
        times["undo"] = milliseconds(client, f"{graph}/edits/last", method="DELETE")
    return times


def time_input(binary: Path, name: str, nodes: int) -> dict[str, float]:
    with scratch_folder() as folder:
        write_awkward_pair(folder, name, nodes)
        return time_routes(binary, folder)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--nodes", type=int, default=200_000, help="at the larger size (200000)")
    parser.add_argument("--inputs", nargs="+", choices=AWKWARD_PAIRS, default=AWKWARD_PAIRS)
    options = parser.parse_args()
    columns = [[time_input(options.bin, name, nodes) for nodes in (options.nodes // 10, options.nodes)]
               for name in options.inputs]
    print(f"{'':18}", *(f"{name:>11}" for name in options.inputs))
    for route in max((large for _, large in columns), key=len):
        print(f"{route:18}", *(f"{large[route]:7.1f} x{large[route] / small[route]:<2.0f}"
                               if route in small and route in large else f"{'-':>11}" for small, large in columns))


if __name__ == "__main__":
    main()
