"""The library exports what its installed headers declare, and keeps its state to itself."""

import re
import subprocess
import unittest

from tests.layering_test import public_headers, sources
from tests.support.command_test_case import BIN, ROOT

LIBRARY = BIN.parent / "lib/libskiff.so"
HEADERS = [
    re.sub(r"//[^\n]*|/\*.*?\*/", "", (ROOT / path).read_text(), flags=re.DOTALL)
    for path in public_headers()
]
NAMESPACES = {
    name
    for text in HEADERS
    for path in re.findall(r"namespace ([\w:]+) {", text)
    for name in path.split("::")
}
ENUMS = {
    name
    for path in sources("phi")
    for name in re.findall(r"enum class (\w+)", (ROOT / path).read_text())
}


def symbols(binary, *options):
    """Each that it defines, as nm's letter and the mangled name."""
    words = ["nm", "--defined-only", *options, binary]
    lines = subprocess.run(words, check=True, capture_output=True, text=True).stdout.splitlines()
    return {tuple(line.split()[1:]) for line in lines}


def qualified_name(symbol):
    """Its parts, up to a constructor, an operator or template arguments; and what follows."""
    rest = re.sub(r"^_Z(T[ISV])?NK?", "", symbol)
    parts = []
    while digits := re.match(r"\d+", rest):
        end = digits.end() + int(digits[0])
        parts.append(rest[digits.end() : end])
        rest = rest[end:]
    return parts, rest


def is_declared(symbol):
    if symbol.startswith("Skiff"):
        return any(f"{symbol}(" in text for text in HEADERS)
    parts, rest = qualified_name(symbol)
    if symbol.startswith(("_ZTI", "_ZTS")) and parts and parts[-1] in ENUMS:
        return True  # GCC cannot hide the type information of a kernel's enum.
    if parts[:1] != ["skiff"]:
        return False
    names = [part for part in parts if part not in NAMESPACES]
    if not names:  # A free operator.
        return True
    classes = names if re.match(r"[CD]\d", rest) or symbol.startswith("_ZT") else names[:-1]
    wanted = [rf"(class|struct) {name}\b[^;]*{{" for name in classes] + [rf"\b{names[-1]}\b"]
    return any(all(re.search(pattern, text) for pattern in wanted) for text in HEADERS)


def state_of(binary):
    """Skiff's variables that start as zeros, which is to say those that are set at run time."""
    return {name for kind, name in symbols(binary) if kind in "bB" and "5skiff" in name}


class ExportsTest(unittest.TestCase):
    def test_every_export_is_declared_in_an_installed_header(self):
        exports = {name for _, name in symbols(LIBRARY, "--dynamic")}
        self.assertEqual(sorted(name for name in exports if not is_declared(name)), [])

    def test_that_check_knows_what_is_not(self):
        for symbol in (
            "_ZN5skiff3phi10ThreadPool4RestEv",  # Headers name this class, and do not define it.
            "_ZN5skiff9Predictor6SharedD1Ev",
            "_ZN5skiff3phi11UsableCoresEv",
            "_ZNSt6vectorIiSaIiEED2Ev",
            "SkiffSecret",
        ):
            self.assertFalse(is_declared(symbol), symbol)

    def test_the_whole_c_api_is_exported(self):
        header = (ROOT / "framework/inference/c_api.h").read_text()
        declared = set(re.findall(r"\b(Skiff\w+)\(", header))
        exports = {name for _, name in symbols(LIBRARY, "--dynamic") if name.startswith("Skiff")}
        self.assertEqual(exports, declared)

    def test_the_command_has_no_copy_of_its_state(self):
        state = state_of(LIBRARY)
        self.assertTrue(state)
        self.assertEqual(sorted(state & state_of(BIN / "skiff")), [])
