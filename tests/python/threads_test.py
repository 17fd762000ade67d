"""One model among threads, signals and child processes."""

import time
import unittest
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import skiff
from numpy.testing import assert_array_equal
from skiff import errors

from tests.support.command_test_case import DIGITS
from tests.support.python_programs import FOREVER, counter, run_script

PRELUDE = """
            import multiprocessing, os, signal, threading, time
            import numpy as np, skiff
            from tests.support.python_programs import FOREVER, counter, product
"""


def wait_for_calls(model, running, waiting=0):
    while (len(model._pool._running), len(model._pool._waiting)) != (running, waiting):
        time.sleep(0.001)


class ThreadsTest(unittest.TestCase):
    def test_shared_calls_equal_serial_ones_and_clones_are_bounded(self):
        rng = np.random.default_rng(0)
        batches = [rng.random((size, 1, 8, 8), np.float32) for size in rng.integers(1, 40, 200)]
        model = skiff.load(DIGITS, threads=1, concurrency=3)
        expected = [model(batch)[0] for batch in batches]
        self.assertEqual(len(model._pool._idle), 1)

        def call(batch):
            self.assertRaises(errors.InvalidArgument, model, batch[:, :, :3])
            return model(batch)[0]

        with ThreadPoolExecutor(8) as pool:
            for got, want in zip(pool.map(call, batches), expected, strict=True):
                assert_array_equal(got, want)
        self.assertLessEqual(len(model._pool._idle), 3)

    def test_a_long_call_holds_up_neither_python_nor_another_clone(self):
        model = skiff.load(counter(), concurrency=2)
        with ThreadPoolExecutor(1) as pool:
            endless = pool.submit(model, FOREVER)
            wait_for_calls(model, running=1)
            assert_array_equal(model([3]), [[3]])
            model.cancel()
            self.assertIsInstance(endless.exception(), errors.Cancelled)

    def test_cancel_ends_running_and_waiting_calls_and_no_later_one(self):
        model = skiff.load(counter(), concurrency=2)
        model.cancel()
        with ThreadPoolExecutor(4) as pool:
            for _ in range(10):
                calls = [pool.submit(model, FOREVER) for _ in range(4)]
                wait_for_calls(model, running=2, waiting=2)
                model.cancel()
                for call in calls:
                    self.assertIsInstance(call.exception(), errors.Cancelled)
                assert_array_equal(model([3]), [[3]])

    def test_two_threads_in_one_program_get_an_error(self):
        program, executor = counter(), skiff.Executor(timeout=1)
        with ThreadPoolExecutor(2) as pool:
            calls = wait([pool.submit(executor.run, program, {"end": FOREVER}) for _ in range(2)])
        categories = {call.exception().category for call in calls.done}
        self.assertEqual(categories, {"ExecutionTimeout", "PreconditionNotMet"})


class ProcessTest(unittest.TestCase):
    def check(self, script):
        self.assertEqual(run_script(PRELUDE + script), "good\n")

    def test_ctrl_c_ends_a_run(self):
        self.check("""
            signal.signal(signal.SIGINT, signal.default_int_handler)
            model = skiff.load(counter())
            for _ in range(2):
                try:
                    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
                    model(FOREVER)
                except KeyboardInterrupt:
                    assert model([3])[0] == 3
            print("good")
        """)

    def test_a_handler_of_the_hosts_own_lets_the_run_go_on(self):
        self.check("""
            signal.signal(signal.SIGINT, lambda *_: print("good"))
            model = skiff.load(counter(), timeout=1)
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                model(FOREVER)
            except TimeoutError:
                pass
        """)

    def test_children_use_a_model_whose_threads_have_started(self):
        self.check("""
            model = skiff.load(product())
            def total(rows):
                return model(np.ones((rows, 256), np.float32))[0].sum()
            total(512)
            with multiprocessing.get_context("fork").Pool(2) as pool:
                assert pool.map(total, [256, 512]) == [256**3, 2 * 256**3]
            assert total(256) == 256**3
            print("good")
        """)

    def test_a_child_does_not_wait_for_its_parents_calls(self):
        self.check("""
            model = skiff.load(counter(), concurrency=1)
            for _ in range(2):
                threading.Thread(target=model, args=[FOREVER], daemon=True).start()
            time.sleep(0.2)
            if os.fork() == 0:
                assert model([3])[0] == 3
                print("good")
            else:
                assert os.wait()[1] == 0
        """)

    def test_python_exits_while_daemon_threads_load_and_run(self):
        for _ in range(3):
            self.check("""
            model, x = skiff.load(product(), threads=1), np.ones((1024, 256), np.float32)
            def repeat(work):
                while True:
                    work()
            for work in lambda: model(x), lambda: skiff.load("examples/digits"):
                threading.Thread(target=repeat, args=[work], daemon=True).start()
            class Slow:
                def __del__(self, sleep=time.sleep):
                    sleep(0.1)
            # It goes while Python is ending, when the threads ask for the GIL in vain.
            os.slow = Slow()
            time.sleep(0.1)
            print("good")
            """)
