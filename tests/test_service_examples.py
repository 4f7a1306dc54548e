"""The files in deploy/ and examples/ci/, as far as they can be run here."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import urllib.request

from servicing import TOKEN, ServiceCase, make_certificate, until
from support import BINARY, ENVIRONMENT, EXAMPLE_FAULT, ROOT, run


class Examples(ServiceCase):
    def shell(self, script, service, **variables):
        path = f"{BINARY.parent}:{os.environ['PATH']}"
        return subprocess.run(["sh", "-ec", script], cwd=self.root, capture_output=True, text=True, check=False,
                              env={**ENVIRONMENT, "PATH": path, "PRECIGRAPH_URL": service.url,
                                   "PRECIGRAPH_TOKEN": TOKEN, **variables})

    def test_each_pipeline_s_command_fails_the_build_and_leaves_reports(self):
        service = self.serve()
        service.send("PUT", "baselines/golden", {"source": "golden"})
        (self.root / "target").rename(self.root / "dump")
        for name, variables in (("github-actions.yml", ("GITHUB_REPOSITORY", "BRANCH", "GITHUB_SHA")),
                                ("gitlab-ci.yml", ("CI_PROJECT_PATH", "CI_COMMIT_REF_NAME", "CI_COMMIT_SHA")),
                                ("Jenkinsfile", ("JOB_NAME", "BRANCH_NAME", "GIT_COMMIT"))):
            command = re.search(r"precigraph submit.*?--format \S+", (ROOT / "examples/ci" / name).read_text(), re.S)
            done = self.shell(re.sub(r"\\?\n", " ", command[0]), service, **dict(zip(variables, ("toy", name, "c0"))))
            self.assertEqual(done.returncode, 1, done.stderr)
            self.assertEqual(service.get("comparisons")["items"][0]["labels"],
                             {"project": "toy", "branch": name, "commit": "c0"})
            self.assertIn(EXAMPLE_FAULT, (self.root / "precision" / "junit.xml").read_text())
            shutil.rmtree(self.root / "precision")

    def test_the_curl_equivalent_in_the_manual(self):
        service = self.serve()
        service.send("PUT", "baselines/golden", {"source": "golden"})
        script = re.search(r"## With curl alone.*?```sh\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)[1]
        for dump, status in (("target", 1), ("golden", 0), ("target/step0/rank0/stack.json", 2)):
            done = self.shell(script, service, DUMP=dump)
            self.assertEqual(done.returncode, status, done.stderr)

    def test_behind_nginx(self):
        nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
        if not nginx:
            self.skipTest("nginx is not installed")
        service = self.serve("--host", "precigraph.example.com")
        certificate, _ = make_certificate(self.folder)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        site = (ROOT / "deploy/nginx.conf").read_text()
        for old, new in (("8642", service.port), ("listen 443", f"listen 127.0.0.1:{port}"),
                         ("/etc/ssl/precigraph", self.folder), ("/var/log/nginx", self.folder)):
            site = site.replace(old, str(new))
        spools = "".join(f"{kind}_temp_path spool;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}} "
            f"http {{ access_log off; {spools}\n{site} }}")
        proxy = subprocess.Popen([nginx, "-p", self.folder, "-c", "nginx.conf"])
        self.addCleanup(proxy.wait)
        self.addCleanup(proxy.terminate)
        until((self.folder / "nginx.pid").exists)
        done = run("submit", f"https://127.0.0.1:{port}", self.root / "target", self.root / "golden", "--wait",
                   "--ca-file", certificate, env={"PRECIGRAPH_TOKEN": TOKEN}, expect=1)
        self.assertIn(EXAMPLE_FAULT, done.stdout)
        as_browser = urllib.request.Request(f"https://127.0.0.1:{port}/api/v1/labels", headers={
            "Authorization": f"Bearer {TOKEN}", "Host": "precigraph.example.com:8443",
            "Origin": "https://precigraph.example.com:8443"})
        with urllib.request.urlopen(as_browser, context=ssl.create_default_context(cafile=certificate)) as reply:
            self.assertEqual(reply.read(), b"[]")
