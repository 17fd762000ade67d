"""`skiff run` under mpirun: its outputs, and how each failure ends the job."""

import os
import shutil
import subprocess

import numpy as np

from tests.support.command_test_case import BIN, MPIRUN, CommandTestCase, op, var

LARGE = 100_003


class RanksCommandTest(CommandTestCase):
    def setUp(self):
        super().setUp()
        self.need_module("mpi")

    def rank(self, *ops, x=(1, 2), dtype="float32"):
        """The words of a rank that runs `ops` on x, and fetches `out` if they write it."""
        fetches = ["out"] if any('"out"' in each for each in ops) else []
        model = self.model(["x"], fetches, [var("x", dtype=dtype), var("out"), *ops])
        return ["run", model, self.input("x", np.array(x, dtype))]

    def loner(self):
        return self.rank(op("relu", {"X": "x"}, {"Out": "out"}))

    def sender(self, peer, dynamic_shape=True, **x):
        send = op("p_send", {"x": "x"}, {}, peer=peer, dynamic_shape=dynamic_shape)
        return self.rank(send, **x)

    def receiver(self, peer, dynamic_shape=True):
        attributes = {"peer": peer, "dynamic_shape": dynamic_shape, "out_shape": [2]}
        return self.rank(op("recv_v2", {}, {"Out": "out"}, **attributes))

    def summer(self, ring_id=0, **x):
        return self.rank(op("all_reduce", {"x": "x"}, {"out": "out"}, ring_id=ring_id), **x)

    def assert_job_fails(self, pattern, *ranks, link="shm"):
        ranks = [[*words, "--output-dir=out"] for words in ranks]
        self.assertRegex(self.call_ranks(*ranks, link=link, status=1).stderr, f"(?s){pattern}")
        self.assertEqual(list(self.scratch.glob("out/**/*.npy")), [])

    def test_the_lowest_rank_with_outputs_gets_a_folder_that_several_name(self):
        done = self.call_ranks(
            [*self.sender(3, x=[7, 8, 9]), "--output-dir=out"],
            [*self.summer(5, x=[1, 2]), "--output-dir=./out/", "--ring=5=2,1"],
            [*self.summer(5, x=[3, 4]), "--output-dir=out", "--ring=5=2,1"],
            [*self.receiver(0), "--output-dir=own", "--ring=5=2,1"],
            link="tcp",
        )
        written = {
            str(path.relative_to(self.scratch)): np.load(path).tolist()
            for path in self.scratch.glob("o*/**/*.npy")
        }
        expected = {"out/0.npy": [4, 6], "out/rank2/0.npy": [4, 6], "own/0.npy": [7, 8, 9]}
        self.assertEqual(written, expected)
        self.assertIn("rank 3: 0  out  float32[3]  [7, 8, 9]", done.stdout)

    def test_without_a_launcher_the_job_is_this_process(self):
        self.assertEqual(self.output(*self.summer()), "0  out  float32[2]  [1, 2]\n")
        self.assert_refused("InvalidArgument.*p_send on rank 0 has rank 1", *self.sender(1))
        self.assert_refused("Unavailable.*ring_id 3", *self.summer(3))
        self.assert_refused("--ring names rank 1", *self.summer(), "--ring=3=0,1")
        self.assert_refused("--comm-timeout takes a number", *self.summer(), "--comm-timeout=soon")

    def test_a_build_without_the_module_says_what_to_install(self):
        folder = self.scratch / "lib"
        folder.mkdir()
        for library in (BIN.parent / "lib").glob("libskiff.so*"):
            shutil.copy(library, folder)
        without = ["env", f"LD_PRELOAD={folder / 'libskiff.so'}", BIN / "skiff"]
        pattern = "PreconditionNotMet.*libopenmpi-dev and openmpi-bin"
        for words in (self.sender(0), self.receiver(0), self.summer()):
            self.assertRegex(self.execute([*without, *words], 1).stderr, pattern)
        launched = [MPIRUN, "shm", "-n", "2", *without, *self.summer()]
        self.assertRegex(self.execute(launched, 1).stderr, pattern)
        self.execute([*without, *self.loner()], 0)

    def test_mpi_is_not_loaded_without_a_launcher(self):
        command = [BIN / "skiff", *self.loner()]
        environment = {**os.environ, "LD_DEBUG": "files"}
        loaded = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
        self.assertIn("libskiff", loaded)
        self.assertNotIn("libmpi", loaded)

    def test_a_dtype_mismatch_ends_the_job(self):
        self.assert_job_fails(
            "dtype mismatch: recv_v2 on rank 1 expects float32.*rank 0 calls p_send of int32",
            self.sender(1, dtype="int32"),
            self.receiver(0),
        )

    def test_a_size_mismatch_ends_the_job(self):
        self.assert_job_fails(
            rf"size mismatch: recv_v2 on rank 0.*\[2\].*rank 2 calls p_send.*\[{LARGE}\]",
            self.receiver(2, dynamic_shape=False),
            self.loner(),
            self.sender(0, dynamic_shape=False, x=range(LARGE)),
            link="tcp",
        )

    def test_a_dynamic_shape_mismatch_ends_the_job(self):
        self.assert_job_fails(
            "dynamic_shape mismatch: recv_v2 on rank 1.*rank 0",
            self.sender(1),
            self.receiver(0, dynamic_shape=False),
        )

    def test_a_mismatch_in_a_collective_ends_the_job(self):
        self.assert_job_fails(
            r"size mismatch in all_reduce: rank \d calls.*but rank \d calls",
            *[self.summer()] * 3,
            self.summer(x=[1, 2, 3]),
        )

    def test_a_bad_peer_ends_the_job(self):
        self.assert_job_fails(
            "InvalidArgument.*p_send on rank 0 has rank 2 as its peer",
            self.sender(2),
            self.receiver(0),
            link="tcp",
        )

    def test_a_message_that_never_comes_ends_the_job(self):
        self.assert_job_fails(
            "recv_v2 on rank 1 timed out waiting for rank 0.*--comm-timeout.* 0.5 s",
            self.receiver(1),
            [*self.receiver(0), "--comm-timeout=0.5"],
        )

    def test_a_message_that_is_never_taken_ends_the_job(self):
        self.assert_job_fails(
            "p_send on rank 0 timed out waiting for rank 1",
            [*self.sender(1, x=range(LARGE)), "--comm-timeout=0.5"],
            self.summer(),
            link="tcp",
        )

    def test_a_collective_names_the_rank_that_does_not_come(self):
        self.assert_job_fails(
            "all_reduce on rank 0 timed out waiting for rank 2:",
            [*self.summer(), "--comm-timeout=3"],
            self.summer(),
            self.receiver(0),
        )

    def test_a_rank_that_ends_without_receiving_ends_the_job(self):
        self.assert_job_fails(
            "rank 1 has left the job, but rank 0 calls p_send", self.sender(1), self.loner()
        )

    def test_a_rank_that_is_lost_ends_the_job(self):
        for word, link, pattern in (
            ("--return", "shm", "recv_v2 on rank 0 waits for rank 1, which has left"),
            ("--vanish", "shm", "rank 1"),
            ("--die", "tcp", "rank 1.*signal 9"),
        ):
            with self.subTest(word):
                lost = [":", "-n", "1", BIN / "skiff_rank_tests", word]
                waiting = ["-n", "1", BIN / "skiff", *self.receiver(1), "--comm-timeout=0"]
                done = self.execute([MPIRUN, link, *waiting, *lost], 137 if word == "--die" else 1)
                self.assertRegex(done.stdout + done.stderr, f"(?s){pattern}")
