"""Includes point down the layers, and what users include needs only the standard library."""

import re
import unittest

from tests.support.command_test_case import ROOT

# From the bottom. A file may include from its own layer and from those below.
LAYERS = [
    "proto",
    "phi",
    "framework",
    "operators",
    "compat",
    "tools",
    "benchmarks",
    "examples",
    "plugins",
    "python",
]

ENTRY_HEADERS = re.findall(
    r"^[^#\n]+", (ROOT / "cmake/entry_headers.txt").read_text(), re.MULTILINE
)


def includes(source):
    """What a file includes. Skiff's own files are given by their paths from the root."""
    found = re.findall(
        r'^\s*#\s*include\s*["<](.+?)[">]', (ROOT / source).read_text(), re.MULTILINE
    )
    return [resolve(name, source) for name in found]


def resolve(name, source):
    beside = ((ROOT / source).parent / name).resolve()
    return str(beside.relative_to(ROOT)) if beside.is_file() else name.removeprefix("skiff/")


def sources(*layers):
    paths = [path for layer in layers for path in (ROOT / layer).rglob("*")]
    return [str(path.relative_to(ROOT)) for path in paths if path.suffix in (".h", ".c", ".cc")]


def edges(*layers):
    return [(source, header) for source in sources(*layers) for header in includes(source)]


def layer_of(path):
    folder = path.partition("/")[0]
    return folder if folder in [*LAYERS, "tests"] else None


def public_headers():
    found, pending = set(), list(ENTRY_HEADERS)
    while pending:
        header = pending.pop()
        if header not in found:
            found.add(header)
            pending += filter(layer_of, includes(header))
    return found


class LayeringTest(unittest.TestCase):
    def assert_none(self, candidates, is_wrong):
        self.assertTrue(candidates)
        self.assertEqual([f"{a} includes {b}" for a, b in candidates if is_wrong(a, b)], [])

    def test_includes_point_down(self):
        order = [None, *LAYERS, "tests"]
        self.assert_none(
            edges(*LAYERS), lambda a, b: order.index(layer_of(b)) > order.index(layer_of(a))
        )

    def test_only_io_knows_protobuf(self):
        self.assert_none(
            edges(*LAYERS),
            lambda a, b: (
                ("protobuf" in b or layer_of(b) == "proto") and not a.startswith("framework/io/")
            ),
        )

    def test_examples_plugins_and_bindings_use_only_public_headers(self):
        public = public_headers()
        self.assert_none(
            edges("examples", "plugins", "python"),
            lambda a, b: layer_of(b) not in (None, layer_of(a)) and b not in public,
        )

    def test_public_headers_need_only_the_standard_library(self):
        candidates = [(a, b) for a in public_headers() for b in includes(a)]
        standard = re.compile(r"\w+|std\w+\.h|math\.h")
        self.assert_none(candidates, lambda _, b: not layer_of(b) and not standard.fullmatch(b))
