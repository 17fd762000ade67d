"""`skiff build-op` and `skiff new-op`, from the build tree. install_test.py runs what they make."""

import os
from unittest import mock

from tests.support.command_test_case import CommandTestCase


class KitTest(CommandTestCase):
    def write(self, name, text):
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def files(self):
        return sorted(str(path.relative_to(self.scratch)) for path in self.scratch.rglob("*"))


class BuildOpTest(KitTest):
    def test_links_several_sources_whose_names_stay_text_with_the_flags_given(self):
        self.write("@a; touch $x.cc", "int Other(); int One() { return Other() + WANTED; }")
        self.write("b b.cc", "int Other() { return 1; }")
        self.call("build-op", "@a; touch $x.cc", "b b.cc", "-o", "-new/c c.so", "--", "-DWANTED=1")
        self.assertEqual(self.files(), ["-new", "-new/c c.so", "@a; touch $x.cc", "b b.cc"])
        self.assert_refused("no device, kernel or operator", "ops", "--plugin=-new/c c.so")

    def test_a_failed_build_shows_why_and_leaves_the_old_library(self):
        old = self.write("op.so", "old")
        for source, cause in {
            "int f() { return nonsense; }": "op.cc:1.*nonsense",
            "int Absent(); int f() { return Absent(); }": "undefined.*Absent",
        }.items():
            self.write("op.cc", source)
            self.assert_refused(f"{cause}.*compiler .* failed", "build-op", "op.cc", "-o", "op.so")
            self.assertEqual((self.files(), old.read_text()), (["op.cc", "op.so"], "old"))

    def test_runs_the_compiler_that_cxx_names_and_keeps_nothing_that_it_left_unfinished(self):
        self.write("op.cc", "")
        script = '#!/bin/sh\nfor last; do :; done\necho half > "$last"\necho "$1" >&2\nkill $$\n'
        for name in ("my c++", "mine"):
            self.write(name, script).chmod(0o755)
        for compiler, pattern in {
            "./my c++": "-std=c.*my c.. was stopped",
            "./mine --first": "--first.*mine was stopped",
            "absent++": "cannot run the compiler absent.*set CXX",
            "true": "wrote no library",
        }.items():
            with self.subTest(compiler), mock.patch.dict(os.environ, CXX=compiler):
                self.assert_refused(pattern, "build-op", "op.cc", "-o", "op.so")
                self.assertEqual(self.files(), ["mine", "my c++", "op.cc"])

    def test_bad_command_lines_are_refused(self):
        source = self.write("op.cc", "int x;")
        for pattern, *words in [
            ("SOURCE... is missing", "-o", "op.so"),
            ("-o, --output FILE.so is required", "op.cc"),
            ("-o needs a value", "op.cc", "-o"),
            ("cannot read absent.cc", "op.cc", "absent.cc", "-o", "op.so"),
            ("would overwrite the source op.cc", "op.cc", "-o", "./op.cc"),
            ("must be a file", "op.cc", "-o", "."),
        ]:
            with self.subTest(words):
                self.assert_refused(pattern, "build-op", *words)
        self.assertEqual((self.files(), source.read_text()), (["op.cc"], "int x;"))

    def test_a_library_for_another_skiff_is_refused_with_both_versions_though_it_cannot_link(self):
        self.write("other/skiff/phi/common/version.h", '#define SKIFF_VERSION "99.0.0"')
        self.write(
            "op.cc",
            '#include "skiff/phi/common/version_note.h"\n'
            "namespace skiff { int Newer(); }\n"
            "int used = skiff::Newer();",
        )
        self.call("build-op", "op.cc", "-o", "op.so", "--", "-iquote", "other", "-Wl,-z,undefs")
        own = self.output("--version").split()[1]
        self.assert_refused(
            f"op.so.* Skiff 99.0.0 cannot join Skiff {own}", "ops", "--plugin=op.so"
        )


class NewOpTest(KitTest):
    def test_names_everything_after_the_operator(self):
        self.call("new-op", "my_op2", "--output-dir=there")
        source = (self.scratch / "there/my_op2_op.cc").read_text()
        self.assertIn("REGISTER_OPERATOR(my_op2, MyOp2OpMaker)", source)
        self.assertLess(len(source.splitlines()), 60)
        for path in filter(lambda path: path.is_file(), self.scratch.rglob("*")):
            self.assertNotRegex(path.read_text(), "(?i)scaled_?tanh", path)

    def test_a_bad_or_taken_name_is_refused(self):
        for name in ("2x", "my-op", "../up", "a b", "é", "_x", "x" * 65, "mine_grad"):
            self.assert_refused("cannot name an operator", "new-op", name)
        self.assert_refused("taken: there is an operator relu", "new-op", "relu")
        self.assert_refused("taken: there is a kernel grid_sample", "new-op", "grid_sample")
        self.assertEqual(self.files(), [])

    def test_overwrites_nothing(self):
        mine = self.write("folder/CMakeLists.txt", "mine")
        self.write("file", "mine")
        for name in ("folder", "file"):
            self.assert_refused(f"{name}: it exists already", "new-op", name)
        self.assertEqual(self.files(), ["file", "folder", "folder/CMakeLists.txt"])
        self.assertEqual(mine.read_text(), "mine")
