import numpy as np

from tests.support.command_test_case import DTYPES, CommandTestCase, op, var

ONES = np.ones(4, np.float32)


class RunTestCase(CommandTestCase):
    def outputs(self, model, *words):
        self.call("run", model, *words, "--output-dir", "new/folder")
        return [np.load(path) for path in sorted((self.scratch / "new/folder").iterdir())]

    def assert_same(self, got, want):
        self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
        np.testing.assert_array_equal(got, want)

    def assert_reads(self, array, dtype, dims=None):
        model = self.identity([-1] * array.ndim if dims is None else dims, dtype)
        want = array.astype(dtype).reshape(array.shape if dims is None else dims)
        self.assert_same(self.outputs(model, self.input("x", array))[0], want)


class ArraysTest(RunTestCase):
    def test_every_dtype_comes_back_unchanged(self):
        for dtype in DTYPES.keys() - {"bfloat16"}:
            self.assert_reads(np.array([[0, 1, 2], [-3, 100, 7]]).astype(dtype), dtype)

    def test_bfloat16_travels_as_uint16(self):
        bits = np.array([0x3F80, 0xC020], np.uint16)
        model = self.identity(dtype="bfloat16")
        self.assert_same(self.outputs(model, self.input("x", bits))[0], bits)
        self.assertIn("bfloat16[2]  [1, -2.5]", self.output("run", model, self.input("x", bits)))
        self.assert_refused("bfloat16 .stored as uint16", "run", model, self.input("x", ONES))

    def test_order_byte_order_and_width_are_converted(self):
        values = np.arange(-12, 12).reshape(2, 3, 4)
        for stored, wanted in [("<f4", "f4"), (">f4", "f4"), (">f8", "f4"), (">f2", "f2")]:
            self.assert_reads(np.asfortranarray(values / 3, stored), np.dtype(wanted).name)
        for stored, wanted in [("i1", "int64"), (">i2", "int32"), (">i8", "int8")]:
            self.assert_reads(np.asfortranarray(values, stored), wanted)
        self.assert_reads(np.array([0, 2**63 - 1], ">u8"), "int64")

    def test_every_format_version_reads(self):
        for version in (1, 2, 3):
            with (self.scratch / "x.npy").open("wb") as file:
                np.lib.format.write_array(file, ONES, (version, 0))
            self.assert_same(self.outputs(self.identity(), "--input", "x=x.npy")[0], ONES)

    def test_0d_and_empty_arrays_read(self):
        self.assert_reads(np.array(2.5), "float32")
        self.assert_reads(np.zeros((2, 0, 3)), "float32")

    def test_scalars_of_rank_0_and_1_stand_for_each_other(self):
        self.assert_reads(np.array(2.5), "float32", dims=[1])
        self.assert_reads(np.array([2.5]), "float32", dims=[])

    def test_declared_sizes_are_only_hints(self):
        self.assert_same(self.outputs(self.identity([9]), self.input("x", ONES))[0], ONES)

    def test_another_dtype_is_refused_with_what_the_model_wants(self):
        for stored, wanted in [
            ("int32", "float32"),
            ("float16", "float32"),
            ("float32", "float64"),
            ("float64", "int64"),
            ("bool", "uint8"),
            ("uint8", "bool"),
        ]:
            pattern = rf"holds {stored}.*input 'x'.*wants as {wanted}\[-1\]"
            model = self.identity(dtype=wanted)
            self.assert_refused(pattern, "run", model, self.input("x", np.ones(2, stored)))
        for stored in ("complex64", "U3", "O", "f4,i4"):
            array = self.input("x", np.zeros(2, stored))
            self.assert_refused(r"wants as float32\[-1\]", "run", self.identity(), array)

    def test_an_integer_that_does_not_fit_is_refused(self):
        array = self.input("x", np.array([1, 2**31]))
        self.assert_refused("2147483648.*fit in int32", "run", self.identity(dtype="int32"), array)

    def test_the_wrong_rank_is_refused_with_what_the_model_wants(self):
        pattern = r"\[4\] has rank 1.*float32\[-1, 4\]"
        self.assert_refused(pattern, "run", self.identity([-1, 4]), self.input("x", ONES))

    def test_a_file_that_is_no_array_is_named(self):
        np.savez(self.scratch / "x.npz", ONES)
        self.assert_refused("npz archive.*x.npz", "run", self.identity(), "--input", "x=x.npz")
        self.assert_refused("absent.npy", "run", self.identity(), "--input", "x=absent.npy")


class InputsAndOutputsTest(RunTestCase):
    def difference(self, a="a", b="b"):
        subtract = op("elementwise_sub", {"X": a, "Y": b}, {"Out": "c"})
        return self.model([a, b], ["c", b], [var(a), var(b), var("c"), subtract])

    def test_outputs_are_written_in_fetch_order(self):
        inputs = [self.input("b", ONES), self.input("a", 5 * ONES)]
        for flags in ([], ["--no-optimize"], ["--threads", "1"]):
            c, b = self.outputs(self.difference(), *inputs, *flags)
            self.assert_same(c, 4 * ONES)
            self.assert_same(b, ONES)

    def test_names_and_paths_may_hold_equals_signs_and_slashes(self):
        np.save(self.scratch / "k=1.npy", 5 * ONES)
        model = self.difference("a/b", "a/b=c")
        c, _ = self.outputs(model, "--input", "a/b=k=1.npy", self.input("a/b=c", ONES))
        self.assert_same(c, 4 * ONES)

    def test_missing_unknown_and_repeated_inputs_are_named(self):
        model, a, b = self.difference(), self.input("a", ONES), self.input("b", ONES)
        self.assert_refused(r"missing for 'a' float32\[-1\], 'b'", "run", model)
        self.assert_refused(r"missing for 'b' float32\[-1\]\n", "run", model, a)
        self.assert_refused("unknown input 'z'.*'a'.*'b'", "run", model, self.input("z", ONES))
        self.assert_refused("'a' is given more than once", "run", model, a, b, a)
        self.assert_refused("takes NAME=FILE.npy, not 'a.npy'", "run", model, "--input", "a.npy")

    def test_a_failed_run_writes_nothing(self):
        inputs = [self.input("a", ONES), self.input("b", ONES[:3])]
        self.assert_refused("elementwise_sub", "run", self.difference(), *inputs, "--output-dir=o")
        self.assertFalse((self.scratch / "o").exists())

    def test_an_output_folder_that_cannot_be_made_is_named(self):
        (self.scratch / "taken").touch()
        words = ["run", self.identity(), self.input("x", ONES), "--output-dir", "taken"]
        self.assert_refused("taken", *words)

    def test_the_summary_lists_few_elements_and_describes_many(self):
        few = self.output("run", self.identity(), self.input("x", ONES))
        self.assertEqual(few, "0  out  float32[4]  [1, 1, 1, 1]\n")
        many = self.output("run", self.identity(), self.input("x", np.append(range(9), np.nan)))
        self.assertEqual(many, "0  out  float32[10]  min 0, max 8, mean 4, 1 NaN\n")

    def test_repeated_lod_gives_further_levels(self):
        words = ["run", self.identity(lod_level=2), self.input("x", ONES)]
        summary = self.output(*words, "--lod", "x=0,2", "--lod", "x=0,1,4")
        self.assertIn("LoD [[0, 2], [0, 1, 4]]", summary)

    def test_a_lod_that_does_not_fit_is_refused(self):
        words = ["run", self.identity(lod_level=1), self.input("x", ONES), "--lod"]
        for offsets in ("0,3", "1,4", "0,3,2,4", ""):
            self.assert_refused("rise from 0 to 4.*input 'x'", *words, f"x={offsets}")
        for offsets in ("0,,4", "0,4,", "0,-1,4", "0 4"):
            self.assert_refused("--lod has the form", *words, f"x={offsets}")
        self.assert_refused("unknown input 'y'", *words, "y=0,4")
