"""What `cmake --install` and CPack make of the build that the binary lies in."""
import functools
import re
import shutil
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path

from support import BINARY, ENVIRONMENT, EXAMPLE_FAULT, ROOT, run

BUILD = BINARY.parent
# An interactive zsh on a terminal of its own, which prints each match on a line between marks.
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload -U compinit; compinit -u -D"
zpty -w shell 'compadd() { local -a m; [[ " $* " == *\ -[ODA]\ * ]] || { builtin compadd -O m "$@"; \
    print -l "" "<"${^m}">" }; builtin compadd "$@" }'
zpty -w shell 'finish() { print -l "" END$((0)) }; comppostfuncs=(finish)'
zpty -w -n shell "$2"$'\t'
while zpty -r shell line && [[ $line != END0* ]]; do print -r -- $line; done
zpty -d shell
"""
BASH = """
source "$1"; shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_precigraph
printf '%s\n' "${COMPREPLY[@]}"
"""


def output(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=300, check=False, **options)
    assert done.returncode == 0, f"{words} exited with {done.returncode}:\n{done.stderr}{done.stdout}"
    return done.stdout


def needs(*programs):
    return unittest.skipUnless(all(map(shutil.which, programs)), f"needs {' and '.join(programs)}")


@functools.lru_cache(maxsize=None)
def options_by_command():
    commands = re.findall(r"^  precigraph (\S+)", run("--help").stdout, re.M)
    return {name: set(re.findall(r"^  (?:-\w+, )?(--\S+)", run(name, "--help").stdout, re.M)) for name in commands}


@unittest.skipUnless((BUILD / "CPackConfig.cmake").exists(), "the binary is not in a build folder")
class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp(prefix="precigraph-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.prefix = cls.folder / "a prefix"
        cls.share = cls.prefix / "share"
        output("cmake", "--install", BUILD, "--prefix", cls.prefix)

    def assert_works(self, prefix):
        version = re.search(r"project\(precigraph VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
        program, examples = prefix / "bin/precigraph", prefix / "share/doc/precigraph/examples"
        self.assertEqual(output(program, "--version", env=ENVIRONMENT), f"precigraph {version}\n")
        self.assertIn(EXAMPLE_FAULT, output(program, "compare", "target", "golden", "--fail-on", "never",
                                            cwd=examples, env=ENVIRONMENT))

    def pack(self, generator, pattern):
        output("cpack", "-G", generator, "-B", self.folder / generator, cwd=BUILD, umask=0o077)
        (package,) = (self.folder / generator).glob(pattern)
        return package

    def assert_completes(self, offered):
        self.assertLessEqual(set(options_by_command()), offered(""))
        for command, options in options_by_command().items():
            self.assertEqual(offered(command, "--"), options | {"--help"}, command)
        self.assertEqual(offered("compare", "a", "--match", ""), {"auto", "exact", "fuzzy"})
        self.assertEqual(offered("export", "--format", "vi"), {"vis", "vis.db"})

    def test_the_program_finds_the_fault_in_its_example(self):
        self.assert_works(self.prefix)

    @needs("groff")
    def test_the_man_page_has_each_option_under_its_command(self):
        page = output("groff", "-man", "-ww", "-Tascii", "-P-cbou", self.share / "man/man1/precigraph.1")
        parts = dict(re.findall(r"^   (\w+).*\n((?:(?: {4}.*)?\n)*)", page, re.M))
        found = {name: set(re.findall(r"^ {7}(?:-\w+, )?(--\S+)", part, re.M)) for name, part in parts.items()}
        self.assertIn("--match", found["compare"])
        self.assertEqual(found, options_by_command())

    def test_bash_completes(self):
        def offered(*words):
            script = self.share / "bash-completion/completions/precigraph"
            return set(output("bash", "-c", BASH, "bash", script, "precigraph", *words).split())

        self.assert_completes(offered)
        self.assertEqual(offered("compare", "--match", "=", "f"), {"fuzzy"})
        self.assertEqual(offered("compare", "exa"), set())  # left to bash, which offers paths

    @needs("zsh")
    def test_zsh_completes(self):
        def offered(*words):
            text = output("zsh", "-fc", ZSH, "zsh", self.share / "zsh/site-functions", " ".join(["precigraph", *words]),
                          cwd=self.prefix)
            return set(re.findall(r"^<(.+)>$", text, re.M))

        self.assert_completes(offered)
        self.assertEqual(offered("compare", "sha"), {"share"})

    @needs("fish")
    def test_fish_completes(self):
        def offered(*words):
            text = output("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]",
                          self.share / "fish/vendor_completions.d/precigraph.fish", " ".join(["precigraph", *words]),
                          cwd=self.prefix, env={**ENVIRONMENT, "HOME": str(self.folder)})
            return {line.split("\t")[0] for line in text.splitlines()}

        self.assert_completes(offered)
        self.assertEqual(offered("compare", "sha"), {"share/"})

    def test_the_tarball_works_wherever_it_is_unpacked(self):
        package = self.pack("TGZ", "precigraph-*.tar.gz")
        with tarfile.open(package) as archive:
            (top,) = {name.split("/")[0] for name in archive.getnames()}
        output("tar", "-xf", package, "-C", self.folder)
        self.assert_works(self.folder / top)

    @needs("dpkg-shlibdeps", "file")
    def test_the_deb_names_its_libraries_and_follows_debians_layout(self):
        package = self.pack("DEB", "precigraph_*.deb")
        depends = output("dpkg-deb", "--field", package, "Depends")
        for library in "archive", "c6", "curl", "jansson", "microhttpd", "pcre2", "sqlite3", "ssl", "yaml":
            self.assertIn(f"lib{library}", depends)
        listing = output("dpkg-deb", "--contents", package)
        for path in "man/man1/precigraph.1.gz", "zsh/vendor-completions/_precigraph":
            self.assertIn(f"./usr/share/{path}\n", listing)
        self.assertEqual({tuple(line.split()[:2]) for line in listing.splitlines()},
                         {(mode, "root/root") for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--")})
        output("dpkg-deb", "--extract", package, self.folder / "root")
        self.assert_works(self.folder / "root/usr")
