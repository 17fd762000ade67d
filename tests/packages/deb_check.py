"""The Debian package in dist/, unpacked into a folder. `./dev test-packages` runs this."""

import subprocess

from tests import install_test
from tests.support.command_test_case import ROOT

(PACKAGE,) = (ROOT / "dist").glob("skiff_*.deb")


class DebTest(install_test.InstallTest):
    build_trees = ()
    has_opencl = True

    @classmethod
    def install(cls, home):
        subprocess.run(["dpkg-deb", "--extract", PACKAGE, home / "my root"], check=True)
        return home / "my root/usr", home / "my root/usr/bin"

    def test_only_suggests_the_libraries_of_its_modules(self):
        depends = self.run_here("dpkg-deb", "--field", PACKAGE, "Depends")
        suggests = self.run_here("dpkg-deb", "--field", PACKAGE, "Suggests")
        for library in ("libprotobuf", "libgoogle-glog", "libhwy", "libstdc++"):
            self.assertIn(library, depends)
        for library in ("libopenmpi", "libclblast", "libopencl"):
            self.assertIn(library, suggests)
            self.assertNotIn(library, depends)

    def test_its_files_are_roots_and_all_may_read_them(self):
        for line in self.run_here("dpkg-deb", "--contents", PACKAGE).splitlines():
            mode, owner, *_, path = line.split()
            self.assertRegex(path, r"^\./usr/")
            runs = mode.startswith("d") or path == "./usr/bin/skiff"
            self.assertEqual((mode[1:], owner), ("rwxr-xr-x" if runs else "rw-r--r--", "root/root"))
