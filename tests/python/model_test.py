"""skiff.load, and what goes into and comes out of a call."""

import gc
import pickle
import unittest

import numpy as np
import skiff
from numpy.testing import assert_array_equal
from skiff import errors

from tests.support.command_test_case import DIGITS, DTYPES, CommandTestCase, op, program, var
from tests.support.python_programs import FOREVER, counter, identity, product


class Exporter:
    """Has nothing but the DLPack protocol."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


class ArraysTest(unittest.TestCase):
    def assert_passes_through(self, value, expected=None):
        expected = value if expected is None else expected
        [out] = skiff.load(identity(expected.ndim, expected.dtype.name))(value)
        self.assertIs(type(out), np.ndarray)
        self.assertEqual((out.dtype.name, out.shape), (expected.dtype.name, expected.shape))
        self.assertTrue(out.flags.owndata and out.flags.writeable and out.flags.c_contiguous)
        assert_array_equal(out, expected)

    def test_every_dtype_in_every_arrangement(self):
        for dtype in DTYPES.keys() - {"bfloat16"}:
            whole = (np.arange(60) % 7).astype(dtype).reshape(3, 4, 5)
            records = np.zeros(whole.shape, [("pad", "u1"), ("field", dtype)])
            records["field"] = whole
            arrangements = {
                "plain": whole,
                "transposed": whole.transpose(2, 0, 1),
                "column-major": np.asfortranarray(whole),
                "sliced": whole[1:, ::2, 1:4],
                "reversed": whole[::-1, :, ::-2],
                "broadcast": np.broadcast_to(whole[0, :, :1], (2, 4, 3)),
                "read-only and unaligned": np.frombuffer(b" " + whole.tobytes(), dtype, offset=1),
                "a field of records": records["field"],
                "swapped": whole.astype(whole.dtype.newbyteorder())[:, ::-1],
                "0-D": whole[0, 0, 1, ...],
                "scalar": whole[0, 0, 1],
                "empty": whole[:, :0],
            }
            for name, array in arrangements.items():
                with self.subTest(dtype=dtype, arrangement=name):
                    self.assert_passes_through(array)

    def test_large_arrays(self):
        image = np.random.default_rng(0).random((400, 500, 3), np.float32)
        self.assert_passes_through(image)
        self.assert_passes_through(image.transpose(2, 0, 1))

    def test_dlpack(self):
        array = np.arange(12, dtype=np.float32).reshape(3, 4).T
        self.assert_passes_through(Exporter(array), array)
        self.assert_passes_through(array.__dlpack__(), array)
        with self.assertRaisesRegex(errors.InvalidArgument, "input 'x': a DLPack tensor must"):
            skiff.load(identity())(Exporter(np.zeros(1, "U1")))

    def test_bfloat16_is_its_bits(self):
        model = skiff.load(identity(dtype="bfloat16"))
        assert_array_equal(model(np.uint16([0x3F80]))[0], [0x3F80])
        with self.assertRaisesRegex(errors.InvalidArgument, "must be bfloat16.*uint16"):
            model([1])

    def test_python_numbers_take_the_dtype_if_they_fit(self):
        self.assert_passes_through([[1, 0.1]], np.float32([[1, 0.1]]))
        self.assert_passes_through(200, np.uint8(200))
        for dtype, value in ("uint8", [300]), ("int64", [1.5]), ("int32", [float("nan")]):
            with self.assertRaisesRegex(errors.InvalidArgument, f"must be {dtype}"):
                skiff.load(identity(dtype=dtype))(value)

    def test_wrong_arrays_are_refused(self):
        model = skiff.load(identity())
        for value, message in [
            (np.zeros(2), "input 'x' must be float32, but is float64"),
            (np.zeros(2, np.complex64), "input 'x': a tensor cannot be complex64"),
            (None, "cannot be object"),
            ("text", "cannot be <U4"),
            (np.zeros((2, 2), np.float32), r"x must be float32 of rank 1, but is float32\[2, 2\]"),
            (np.zeros([1] * 12, np.float32), "9"),
            (np.broadcast_to(np.float32(0), [2**31]), "cannot have the shape"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(skiff.Error, message):
                model(value)
        assert_array_equal(model([1])[0], [1])

    def test_outputs_outlive_later_calls_and_the_model(self):
        model = skiff.load(identity())
        [first] = model([1, 2])
        model([3, 4])
        del model
        gc.collect()
        assert_array_equal(first, [1, 2])

    def test_lod(self):
        model = skiff.load(identity(lod_level=1))
        rows = np.float32([1, 2, 3])
        [out] = model(skiff.LoDArray(rows, np.array([[0, 1, 3]])))
        self.assertEqual(out.lod, [[0, 1, 3]])
        self.assertEqual(model(pickle.loads(pickle.dumps(out)))[0].lod, [[0, 1, 3]])
        self.assertEqual(out[1:].lod, [])
        self.assertIs(type(model(rows)[0]), np.ndarray)
        for lod in [[0, 5]], [[0, -1]]:
            with self.assertRaisesRegex(errors.InvalidArgument, "LoD"):
                model(skiff.LoDArray(rows, lod))


class CallTest(CommandTestCase):
    def subtraction(self):
        items = [
            *map(var, ["a", "self", "d", "out"]),
            op("elementwise_sub", {"X": "a", "Y": "self"}, {"Out": "d"}),
            op("relu", {"X": "d"}, {"Out": "out"}),
        ]
        return self.model(["a", "self"], ["out"], items)

    def test_inputs_go_in_order_or_by_name(self):
        model = skiff.load(self.subtraction())
        self.assertEqual(model.inputs[0], skiff.Variable("a", "float32", (-1,), 0))
        self.assertEqual((model.input_names, model.output_names), (["a", "self"], ["out"]))
        for outputs in model([5], [3]), model([5], self=[3]), model({"self": [3], "a": [5]}):
            assert_array_equal(outputs, [[2]])

    def test_every_input_is_needed_once(self):
        model = skiff.load(self.subtraction())
        model([5], [3])
        for message, call in {
            r"\['self'\] are missing": lambda: model([1]),
            "3 arrays are too many": lambda: model([1], [1], [1]),
            "'a' is given twice": lambda: model([1], a=[1]),
            "no input 'b'": lambda: model([1], b=[1]),
        }.items():
            self.assertRaisesRegex(skiff.Error, message, call)

    def test_further_fetches(self):
        model = skiff.load(str(self.subtraction()), fetch="d", optimize=False)
        self.assertEqual(model.output_names, ["out", "d"])
        assert_array_equal(model([1], [3]), [[0], [-2]])

    def test_it_agrees_with_the_command(self):
        images = np.random.default_rng(0).random((3, 1, 8, 8), np.float32)
        self.call("run", DIGITS, self.input("image", images), "--output-dir", "out")
        [expected] = (self.scratch / "out").glob("*.npy")
        files = DIGITS / "model.pdmodel", DIGITS / "model.pdiparams"
        in_memory = skiff.Program.from_bytes(*(file.read_bytes() for file in files))
        for model in skiff.load(DIGITS), skiff.load(*files), skiff.load(in_memory):
            assert_array_equal(model(images)[0], np.load(expected))

    def test_paths_and_names_may_be_any_bytes(self):
        folder = self.scratch / "模型 \udcff"
        name = "x\\377"
        items = [var(name), var("out"), op("assign", {"X": name}, {"Out": "out"})]
        skiff.Program.from_bytes(program([name], ["out"], items).encode()).save(folder)
        model = skiff.load(folder)
        self.assertEqual(model.input_names, ["x\udcff"])
        assert_array_equal(model({"x\udcff": [1]}), [[1]])
        with self.assertRaisesRegex(errors.InvalidArgument, r"input x\\xff must"):
            model([[1]])


class ErrorsTest(CommandTestCase):
    def test_an_error_has_the_message_of_the_command(self):
        images = np.zeros((1, 3, 8, 8), np.float32)
        with self.assertRaises(ValueError) as caught:
            skiff.load(DIGITS)(images)
        self.assertEqual(caught.exception.category, "InvalidArgument")
        self.assertIn("in operator", str(caught.exception))
        printed = self.call("run", DIGITS, self.input("image", images), status=1).stderr
        self.assertIn(str(caught.exception), printed)

    def test_only_a_missing_file_is_file_not_found(self):
        for load in skiff.load, skiff.Program.load, skiff.load_plugin:
            with self.assertRaisesRegex(FileNotFoundError, r"\(NotFound\).*nowhere"):
                load(self.scratch / "nowhere")
        with self.assertRaisesRegex(LookupError, "nothing") as caught:
            skiff.load(DIGITS, fetch="nothing")
        self.assertNotIsInstance(caught.exception, OSError)

    def test_errors_cross_between_processes(self):
        for kind in errors.FileNotFound, *skiff.Error.__subclasses__():
            copy = pickle.loads(pickle.dumps(kind("why")))
            self.assertEqual((type(copy), str(copy)), (kind, f"({kind.category}) why"))

    def test_wrong_options(self):
        for option in "threads", "concurrency", "memory_limit", "timeout":
            with self.assertRaisesRegex(errors.InvalidArgument, f"{option} must be above 0"):
                skiff.load(DIGITS, **{option: -1})
        with self.assertRaisesRegex(errors.Unavailable, "abacus"):
            skiff.load(DIGITS, device="abacus")

    def test_a_timeout_ends_a_run_and_leaves_the_model_usable(self):
        model = skiff.load(counter(), timeout=1)
        self.assertRaises(TimeoutError, model, FOREVER)
        assert_array_equal(model([3]), [[3]])

    def test_so_does_the_memory_limit(self):
        model = skiff.load(product(), memory_limit=8 << 20)
        self.assertRaises(MemoryError, model, np.ones((16384, 256), np.float32))
        self.assertTrue((model(np.ones((2, 256), np.float32))[0] == 256).all())
