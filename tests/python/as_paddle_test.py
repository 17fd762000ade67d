import sys
import textwrap
import zipfile

from tests.support.command_test_case import DIGITS, CommandTestCase

AS_PADDLE = [sys.executable, "-m", "skiff.as_paddle"]

DESCRIBE = """
import atexit, pickle, sys
import __main__

class Own:
    pass

print(sys.argv, sys.path[0], __name__, __file__, __package__, __spec__ and __spec__.name)
print("numpy" in sys.modules, sorted(globals()))
print(vars(__main__) is globals(), type(__loader__), type(__builtins__))
atexit.register(lambda: print(sys.argv, type(pickle.loads(pickle.dumps(Own())))))
"""


class AsPaddleTestCase(CommandTestCase):
    def write(self, name, source):
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source))
        return name

    def run_client(self, source, *words, status=0):
        return self.execute([*AS_PADDLE, self.write("client.py", source), *words], status)


class CommandTest(AsPaddleTestCase):
    def assert_like_python(self, *words, status=0, options=()):
        python = [sys.executable, *options]
        plain = self.execute([*python, *words], status)
        ours = self.execute([*python, *AS_PADDLE[1:], *words], status)
        self.assertEqual((ours.stdout, ours.stderr), (plain.stdout, plain.stderr))

    def test_a_script_sees_what_python_would_show_it(self):
        script = self.write("a folder/脚本.py", DESCRIBE)
        self.assert_like_python(script, "-m", "--help", "two words")
        (self.scratch / "link.py").symlink_to(script)
        self.assert_like_python("link.py")
        if sys.version_info >= (3, 11):
            self.assert_like_python(script, options=["-P"])

    def test_so_do_a_module_a_package_a_folder_and_a_zip_file(self):
        self.write("package/__init__.py", "import sys; print(sys.argv)")
        self.write("package/module.py", DESCRIBE)
        self.write("package/__main__.py", DESCRIBE)
        with zipfile.ZipFile(self.scratch / "app.zip", "w") as archive:
            archive.writestr("__main__.py", DESCRIBE)
        for words in (["-m", "package.module"], ["-m", "package"], ["package"], ["app.zip"]):
            with self.subTest(words):
                self.assert_like_python(*words, "-h")

    def test_exit_codes_and_tracebacks_are_pythons(self):
        for source, status in [
            ("raise SystemExit(7)", 7),
            ("raise SystemExit('why')", 1),
            ("def f():\n    1 / 0\nf()", 1),
            ("def f(:", 1),
            ("raise KeyboardInterrupt", -2),
            ("import sys; sys.excepthook = lambda *all: print(all[2].tb_lineno)\n1 / 0", 1),
        ]:
            with self.subTest(source):
                self.write("client.py", source)
                self.assert_like_python("client.py", status=status)
                self.assert_like_python("-m", "client", status=status)

    def test_a_wrong_command_is_explained(self):
        self.assert_like_python("-m", "absent", status=1)
        self.assertRegex(self.execute([*AS_PADDLE, "absent.py"], 2).stderr, "open file.*absent.py")
        for words in ([], ["-m"], ["--what"]):
            self.assertIn("Usage:", self.execute([*AS_PADDLE, *words], 2).stderr)
        self.assertIn("Example:", self.execute([*AS_PADDLE, "--help"], 0).stdout)


class StandInTest(AsPaddleTestCase):
    def test_a_client_finds_paddle_and_runs_a_model(self):
        self.run_client(
            """
            import importlib.util, sys
            assert importlib.util.find_spec("paddle") is not None
            import numpy as np
            import paddle
            import skiff.inference
            assert importlib.util.find_spec("paddle") is not None
            assert paddle.inference.Config is skiff.inference.Config
            from paddle.inference import *

            assert len([int(part) for part in paddle.__version__.split(".")]) == 3
            assert paddle.is_compiled_with_cuda() is paddle.device.is_compiled_with_rocm() is False
            assert paddle.device.cuda.device_count() == paddle.distributed.get_rank() == 0
            assert paddle.get_device() == "cpu"
            assert paddle.utils.try_import("sys") is sys
            paddle.set_device("cpu")

            zero = np.loadtxt(sys.argv[1] + "/samples.txt", "float32")[0].reshape(1, 1, 8, 8)
            assert create_predictor(Config(sys.argv[1])).run([zero])[0].argmax() == 0
            """,
            DIGITS,
        )

    def test_the_rest_of_paddle_can_be_named(self):
        self.run_client("""
            import abc, copy, inspect, pickle, pydoc, typing
            import paddle
            layer = paddle.nn.Layer
            import paddle.nn.functional as F
            from paddle.io import Dataset
            from paddle.vision.transforms import Compose

            class Lines(Dataset[bytes], abc.ABC):
                def first(self, x: paddle.Tensor | None, dtype=paddle.float32) -> list[Compose]:
                    pass

            assert paddle.nn.Layer is layer and issubclass(Lines, Dataset) and Lines
            assert not isinstance(1, (paddle.Tensor, list)) and not issubclass(int, Dataset)
            assert typing.Optional[paddle.Tensor] == typing.get_type_hints(Lines.first)["x"]
            assert not hasattr(Lines, "second") and not hasattr(paddle, "__wrapped__")
            assert not hasattr(paddle.inference.Config, "no_such_option")
            for each in (Lines, Dataset, F.softmax, paddle.inference.PrecisionType.Half):
                assert pickle.loads(pickle.dumps(each)) is each is copy.deepcopy(each)
                assert inspect.unwrap(each) is each and inspect.getmembers(each)
            assert inspect.stack() and inspect.getmodule(Dataset) is paddle
            assert "paddle" in pydoc.render_doc(paddle)
            """)

    def test_using_the_rest_of_paddle_is_an_error_that_names_it(self):
        uses = {
            "paddle.to_tensor([1])": "paddle.to_tensor",
            "F.softmax(1, axis=0)": "paddle.nn.functional.softmax",
            "paddle.jit.load('model')": "paddle.jit.load",
            "paddle.inference.convert_to_mixed_precision()": "paddle.inference.convert_to_mixed",
            "Net()": "paddle.nn.Layer, the base of Net,",
            "2 * paddle.pi": "paddle.pi",
            "list(paddle.version.cuda_archs)": "paddle.version.cuda_archs",
            "1 if paddle.base.flag else 0": "paddle.base.flag",
            "paddle._C_ops": "paddle._C_ops",
            "paddle.set_device('gpu:0')": "paddle.set_device('gpu:0')",
        }
        done = self.run_client(
            """
            import sys
            import paddle
            import paddle.nn.functional as F

            class Net(paddle.nn.Layer):
                pass

            for use in sys.argv[1:]:
                try:
                    print("gave", eval(use))
                except Exception as error:
                    print(error)
            """,
            *uses,
        )
        for message, name in zip(done.stdout.splitlines(), uses.values(), strict=True):
            self.assertTrue(message.startswith(name), message)
            self.assertIn("Skiff is standing in", message)

    def test_children_of_multiprocessing_get_it_too(self):
        done = self.run_client("""
            import multiprocessing
            from paddle.inference import Config
            import paddle

            def describe(_):
                return Config.__module__, paddle.distributed.get_rank()

            if __name__ == "__main__":
                for method in ("fork", "spawn", "forkserver"):
                    with multiprocessing.get_context(method).Pool(1) as pool:
                        print(pool.map(describe, [0]) == [describe(0)])
            """)
        self.assertEqual(done.stdout.split(), ["True"] * 3)


class InstalledPaddleTest(AsPaddleTestCase):
    def setUp(self):
        super().setUp()
        self.write("paddle/__init__.py", "__version__ = 'real'")

    def python(self, source, status=0):
        return self.execute([sys.executable, "-c", source], status)

    def test_it_is_not_shadowed_unasked(self):
        done = self.python(
            "import skiff.inference, skiff.as_paddle, paddle as p; print(p.__version__)"
        )
        self.assertEqual(done.stdout, "real\n")

    def test_it_is_shadowed_when_asked(self):
        show = "import paddle; print(paddle.__git_commit__)"
        self.assertIn("skiff", self.run_client(show).stdout)
        twice = f"from skiff.as_paddle import install; install(); {show}; install()"
        self.assertIn("skiff", self.python(twice).stdout)

    def test_asking_too_late_is_an_error(self):
        done = self.python("import paddle, skiff.as_paddle; skiff.as_paddle.install()", status=1)
        self.assertRegex(done.stderr, "RuntimeError: .*already imported")
