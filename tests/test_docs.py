"""The manual's commands run, print what it shows, and its links lead somewhere.

A page's `sh` and `console` blocks run in order, in one folder. docs_inputs.py makes the files that they name.
"""
import os
import re
import signal
import subprocess
import unittest
from urllib.parse import unquote

from docs_inputs import provide
from support import BINARY, ENVIRONMENT, ROOT, Case

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
CALL = r"(^|[\s(])(build/)?precigraph "
# What is run beside precigraph itself.
HELPERS = r"(echo|cat|mkdir|export|curl) "
NOT_RUN = {
    "builds or tests the project": r"\./dev |cmake |tests/|unittest",
    "installs on this machine; see test_install.py": r"apt-get |dnf |~/\.local",
    "changes this machine": r"sudo ",
    "is a curl script for the service, whose own tests cover its routes": r"^api\(\) ",
    "is a benchmark": r"bench/",
    "needs the corpus": r"\.\./shared/",
    "needs Slurm": r"deploy/slurm/",
    "needs Kubernetes": r"kubectl ",
    "needs Docker": r"docker ",
    "needs GitHub": r"\bgh |GITHUB_",
}
# Every address becomes that of the test's own server, and every absolute path lies in its folder.
ADDRESS = r"https?://[\w.:-]+|\$(PRECIGRAPH_)?URL\b"
ABSOLUTE = r"(?<=[\s=>])/(?=\w)(?!dev/)"


def is_complete(command):
    if re.search(r"\\\n$", command):
        return False
    done = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True, check=False)
    return done.returncode == 0 and not done.stderr


def commands_of(page):
    """Each command, with what it prints if the page shows that."""
    for language, block in FENCE.findall(page.read_text(encoding="utf-8")):
        if language == "console":
            yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M)
        elif language == "sh" and re.match(r"\w+\(\) ", block):
            yield block, None  # a script, whose lines need each other
        elif language == "sh":
            command = ""
            for line in block.splitlines(keepends=True):
                command += line
                if is_complete(command):
                    if command := re.sub(r"(^|\s+)# .*", "", command).strip():
                        yield command, None
                    command = ""
            assert not command, f"{page.name} ends a block inside a command: {command}"


class Commands(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "build").mkdir()
        (self.folder / "build" / "precigraph").symlink_to(BINARY)
        self.environment = {name: value for name, value in ENVIRONMENT.items() if not name.endswith("DISPLAY")}
        self.environment.update(PATH=f"{self.folder / 'build'}:{os.environ['PATH']}", TMPDIR=str(self.folder))
        self.environment.update(PRECIGRAPH_TOKEN="the-token-of-the-manual")
        self.server = self.address = self.token = None
        self.addCleanup(self.stop_server)

    def start(self, command):
        return subprocess.Popen(["bash", "-o", "pipefail", "-c", command], cwd=self.folder, env=self.environment,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                encoding="utf-8")

    def start_server(self, command):
        """On a free port, in place of the page's."""
        self.stop_server()
        self.assertNotIn("--listen", command, "a test's server stays on loopback")
        self.server, printed = self.start(f"exec {re.sub(r'--port [0-9]+', '', command)} --port 0"), ""
        for line in self.server.stdout:
            printed += line
            if found := re.search(r"(http://127\.0\.0\.1:\d+)(?:/#token=(\w+))?", line):
                self.address, self.token = found.groups()
                return
        self.fail(f"it gave no address:\n{printed}")

    def stop_server(self):
        server, self.server, self.address = self.server, None, None
        if server:
            server.send_signal(signal.SIGTERM)
            printed = server.communicate(timeout=120)[0]
            self.assertEqual(server.returncode, 0, printed)

    def execute(self, command, shown):
        if re.search(ADDRESS, command):
            if not self.address:
                self.start_server("precigraph serve --data service")
            command = re.sub(ADDRESS, self.address, command).replace("Bearer TOKEN", f"Bearer {self.token}")
        process = self.start(re.sub(r"\bcurl ", "curl --fail ", command))
        printed = process.communicate(timeout=300)[0]
        # 1 is the verdict "error", which the example earns.
        fails = re.search(r'^verdict: error|"verdict": ?"error"', printed, re.M)
        self.assertIn(process.returncode, (0, 1) if fails else (0,), printed)
        if shown:
            self.assertEqual(printed, shown)

    def run_page(self, page):
        for command, shown in commands_of(page):
            with self.subTest(command):
                if any(re.search(pattern, command) for pattern in NOT_RUN.values()):
                    continue
                self.assertRegex(command, f"{CALL}|^{HELPERS}", "add it to HELPERS, or to NOT_RUN with a reason")
                command = command.replace("TARGET GOLDEN", "examples/target examples/golden")
                command = re.sub(ABSOLUTE, "", command)
                provide(self.folder, command)
                if re.match(r"(build/)?precigraph (view|serve) ", command):
                    self.start_server(command)
                else:
                    self.execute(command, shown)

    def test_the_commands_are_found(self):
        self.assertIn(("precigraph view result", None), commands_of(ROOT / "docs" / "walkthrough.md"))
        self.assertTrue(any(shown for _, shown in commands_of(ROOT / "README.md")))


for _page in PAGES:
    setattr(Commands, f"test_{re.sub(r'[^A-Za-z]', '_', _page.stem)}", lambda self, page=_page: self.run_page(page))


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_relative_links_and_their_anchors_resolve(self):
        links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))]
        self.assertIn((ROOT / "README.md", "docs/method.md#scores"), links)
        broken = []
        for page, link in links:
            path, _, anchor = unquote(link).partition("#")
            goal = page.parent / path if path else page
            if not goal.exists() or anchor and anchor not in anchors(goal):
                broken.append(f"{page.name}: {link}")
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self):
        readme = prose(ROOT / "README.md")
        self.assertEqual([page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme], [])
