"""Nothing that was acknowledged is lost, and one job's trouble is its own."""

import contextlib
import os
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from servicing import API, PAIR, TOKEN, ServiceCase, tar, until
from support import EXAMPLE_FAULT, FIXTURES, run


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Durability(ServiceCase):
    def change_catalogue(self, sql):
        with contextlib.closing(sqlite3.connect(self.data / "catalogue.db")) as catalogue:
            catalogue.executescript(sql)

    def test_kill_9_during_a_job(self):
        self.make_long_run()
        service = self.serve("--jobs", 1)
        running, worker = service.held_job()
        waiting = service.submit()
        service.stop(signal.SIGKILL)
        until(lambda: not is_alive(worker))
        service = self.serve()
        self.assertEqual(service.finished(waiting)["first_suspect"], EXAMPLE_FAULT)
        self.assertEqual(len(until(lambda: service.finished(running)["summary"])["graphs"]), 150)

    def test_kill_9_during_an_upload(self):
        service = self.serve()
        kept, archive = service.upload(tar(("golden", self.root / "golden"))), tar(("target", self.root / "target"))
        with contextlib.closing(service.connect()) as connection:
            connection.request("POST", f"{API}/uploads", archive[:100_000],
                               {"Authorization": f"Bearer {TOKEN}", "Content-Length": str(len(archive))})
            until(lambda: any(path.stat().st_size for path in self.data.glob("scratch/*/upload")))
            service.stop(signal.SIGKILL)
        service = self.serve()
        self.assertEqual((self.stored("scratch"), self.stored("uploads")), ([], [kept["upload"]]))
        self.assertEqual(service.compare(target=service.upload(archive), golden=kept)["first_suspect"], EXAMPLE_FAULT)

    def test_sigterm_finishes_the_running_job_and_keeps_the_queued(self):
        self.make_long_run()
        service = self.serve("--jobs", 1, "--drain-seconds", 100)
        running, worker = service.held_job()
        waiting = service.submit()
        service.process.terminate()
        until(lambda: service.exchange("GET", "/healthz").status == 503)
        service.refusal(503, "POST", "comparisons", PAIR)
        self.assertEqual(service.get(f"comparisons/{waiting}")["state"], "queued")
        os.kill(worker, signal.SIGCONT)
        service.wait()
        self.assertEqual(self.stored("results"), [running])
        self.assertEqual(self.serve().finished(waiting)["state"], "done")

    def test_a_bad_dump_or_a_killed_process_fails_one_job(self):
        self.make_long_run()
        (self.root / "bad").mkdir()
        (self.root / "bad" / "dump.json").write_bytes(b"\xff[")
        service = self.serve()
        id, worker = service.held_job()
        os.kill(worker, signal.SIGKILL)
        self.assertIn("signal 9", service.finished(id)["error"])
        self.assertIn("bad/dump.json", service.compare(target="bad")["error"])
        self.assertIn(b"failed", service.send("GET", "badge.svg").data)
        self.assertEqual(service.compare()["state"], "done")

    def test_a_full_disk(self):
        self.make_long_run()
        self.data.mkdir()
        small = ("unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=6m none "$0" && exec "$@"', self.data)
        if subprocess.run([*small, "true"], capture_output=True, check=False).returncode:
            self.skipTest("this system lets no user mount a small tmpfs in a namespace")
        service = self.serve(through=small)
        first = service.compare()["id"]
        self.assertIn("No space left", service.compare({"target": "long", "golden": "long"})["error"])
        for mode in ("w", "w:gz"):
            self.assertIn("No space left",
                          service.refusal(507, "POST", "uploads", tar(("big", bytes(8 << 20)), mode=mode)))
        filler = Path(f"/proc/{service.process.pid}/root{self.data}/filler")
        self.assertRaises(OSError, filler.write_bytes, bytes(8 << 20))
        self.assertIn("No space left", service.compare()["error"])
        service.send("DELETE", f"comparisons/{first}", expect=204)
        filler.unlink()
        self.assertEqual(service.compare()["state"], "done")

    def test_retention_is_opt_in_and_spares_baselines_and_the_latest(self):
        service = self.serve()
        golden, target = (service.upload(tar((side, self.root / side))) for side in ("golden", "target"))
        service.send("PUT", "baselines/main", {"source": golden})
        old = service.compare(target=target, golden=golden)["id"]
        service.stop()
        self.change_catalogue("UPDATE comparisons SET finished = '2001-01-01'; UPDATE uploads SET used = '2001-01-01'")
        service = self.serve()
        recent = [service.compare()["id"] for _ in range(2)]
        self.assertEqual(self.stored("results"), sorted([old, *recent]))
        service.stop()
        service = self.serve("--keep-days", 30)
        until(lambda: (self.stored("results"), self.stored("uploads")) == (sorted(recent), [golden["upload"]]))
        service.stop()
        self.serve("--keep-size", "1K")
        until(lambda: self.stored("results") == recent[1:])
        self.assertEqual(self.stored("uploads"), [golden["upload"]])

    def test_the_data_folder_of_version_1_opens(self):
        """Never remake the fixture: it is what users have."""
        self.data.mkdir()
        subprocess.run(["tar", "-xf", FIXTURES / "service-1.tar.xz", "-C", self.data], check=True)
        reader = (self.data / "reader-token").read_text().strip()
        service = self.serve()
        queued, done = service.get("comparisons?label=project=toy", token=reader)["items"]
        self.assertEqual((done["verdict"], done["labels"]["branch"]), ("error", "main"))
        self.assertEqual(service.get(f"comparisons/{done['id']}/graphs/0/0/node?node=Torch.relu.0.forward")
                         ["row"]["state"], "error")
        self.assertEqual(service.finished(queued["id"])["first_suspect"], "Torch.relu.0.forward")
        self.assertEqual(service.get("baselines/main")["upload"], done["request"]["golden"]["upload"])
        service.stop()
        self.change_catalogue("PRAGMA user_version = 999")
        self.assertIn("newer precigraph", run("serve", "--data", self.data, "--port", 0, expect=2).stderr)


class Concurrency(ServiceCase):
    """`./dev test threads` runs this under ThreadSanitizer."""

    def test_clients_at_once_within_a_small_cache(self):
        service = self.serve("--cache", "1M", "--jobs", 3)
        archive = tar(("target", self.root / "target"))
        shared = f"comparisons/{service.compare()['id']}"

        def client(index):
            token = service.send("POST", "tokens", {"name": "t", "role": "writer"}, expect=201).json
            upload = service.exchange("POST", f"{API}/uploads", archive, token["token"]).json["id"]
            own = f"comparisons/{service.compare(target={'upload': upload}, labels={'client': index})['id']}"
            service.send("POST", f"{shared}/graphs/0/0/edits",
                         {"target": f"Functional.linear.{index}.forward", "golden": None, "descendants": False})
            for base in (own, shared) * 2:
                self.assertEqual(service.get(f"{base}/graphs/0/0/node?node={EXAMPLE_FAULT}")["row"]["target"]["name"],
                                 EXAMPLE_FAULT)
                self.assertTrue(service.get(f"{base}/search?q=silu&limit=1")["total"])
                self.assertTrue(service.get(f"{base}/graphs/0/0/children?op_type=silu,{index % 5}")["total"])
            for path in ("/metrics", "history", f"{own}/exports/markdown", f"{shared}/exports/markdown"):
                service.send("GET", path)
            for path in (own, f"comparisons/{service.submit()}", f"tokens/{token['id']}"):
                service.send("DELETE", path, expect=204)

        with ThreadPoolExecutor(6) as pool:
            list(pool.map(client, range(6)))
        self.assertEqual(len(service.get(f"{shared}/graphs/0/0/edits")["edits"]), 6)
        self.assertEqual((service.get("comparisons")["total"], len(self.stored("uploads"))), (1, 1))
        self.assertLess(int(service.send("GET", "/metrics").data.split(b"\nprecigraph_cache_bytes ")[1].split()[0]),
                        2 << 20)
