import gc
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from skiff import errors, inference
from skiff.inference import Config, DataType, PrecisionType, PredictorPool, create_predictor

from tests.support.command_test_case import DIGITS, CommandTestCase, op, var

PROGRAM, PARAMS = DIGITS / "model.pdmodel", DIGITS / "model.pdiparams"
IMAGES = np.loadtxt(DIGITS / "samples.txt", "float32").reshape(-1, 1, 8, 8)
assert_equal = np.testing.assert_array_equal


def on_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


class InferenceTestCase(CommandTestCase):
    def assert_reads_digits(self, predictor):
        predictor.get_input_handle("image").copy_from_cpu(IMAGES)
        predictor.run()
        scores = predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()
        assert_equal(scores.argmax(axis=1), range(10))

    def handles(self, model):
        predictor = create_predictor(Config(model))
        return predictor, predictor.get_input_handle("x"), predictor.get_output_handle("out")


class ConfigTest(InferenceTestCase):
    def test_every_way_to_name_a_model(self):
        files, parts, buffers = Config(), Config(), Config()
        files.set_model(str(PROGRAM), str(PARAMS))
        parts.set_prog_file(PROGRAM)
        parts.set_params_file(PARAMS)
        program, params = PROGRAM.read_bytes(), PARAMS.read_bytes()
        buffers.set_model_buffer(program + b"more", len(program), params, len(params))
        copies = [Config(files), pickle.loads(pickle.dumps(buffers))]
        for config in [Config(DIGITS), Config(DIGITS, "model"), files, parts, buffers, *copies]:
            self.assert_reads_digits(create_predictor(config))
        self.assertEqual((files.prog_file(), files.params_file()), (str(PROGRAM), str(PARAMS)))
        self.assertEqual((files.model_dir(), Config(DIGITS).model_dir()), ("", str(DIGITS)))
        self.assertEqual((files.model_from_memory(), buffers.model_from_memory()), (False, True))
        self.assertIn(str(PARAMS), files.summary())

    def test_a_missing_model_is_named(self):
        with self.assertRaisesRegex(errors.InvalidArgument, "no model"):
            create_predictor(Config())
        with self.assertRaisesRegex(errors.NotFound, "absent.pdmodel"):
            create_predictor(Config("absent.pdmodel", PARAMS))
        with self.assertRaisesRegex(errors.InvalidArgument, "2 bytes"):
            Config().set_model_buffer(b"ab", 3, b"", 0)

    def test_a_copy_is_independent(self):
        config = Config(DIGITS)
        Config(config).pass_builder().delete_pass("fold_affine")
        self.assertNotIn("fold_affine", config.summary())

    def test_options_that_mean_nothing_are_accepted(self):
        config = Config(DIGITS)
        config.enable_use_gpu(500, 0)
        config.enable_tensorrt_engine(precision_mode=Config.Precision.Float32, use_static=False)
        config.disable_gpu()
        config.enable_mkldnn()
        config.set_mkldnn_cache_capacity(10)
        config.enable_memory_optim()
        config.disable_glog_info()
        config.delete_pass("conv_transpose_eltwiseadd_bn_fuse_pass")
        config.switch_use_feed_fetch_ops(False)
        config.enable_new_ir(True)
        config.enable_new_executor()
        config.set_optimization_level(3)
        config.switch_ir_optim(False)
        self.assertTrue(config.mkldnn_enabled() and config.glog_info_disabled())
        self.assertFalse(config.use_gpu() or config.ir_optim() or config.tensorrt_engine_enabled())
        self.assert_reads_digits(create_predictor(config))

    def test_options_that_would_change_the_answer_are_refused(self):
        for method, *arguments in [
            ("enable_mkldnn_bfloat16",),
            ("enable_onednn_int8", {"conv2d"}),
            ("enable_low_precision_io",),
            ("enable_use_gpu", 100, 0, PrecisionType.Half),
            ("enable_custom_device", "opencl", 0, PrecisionType.Bfloat16),
            ("enable_tensorrt_engine", 1, 1, 3, PrecisionType.Int8),
        ]:
            with self.assertRaisesRegex(errors.Unimplemented, f"{method}.* change the answer"):
                getattr(Config(DIGITS), method)(*arguments)

    def test_an_absent_device_is_refused(self):
        gpu, npu, xpu = (Config(DIGITS) for _ in range(3))
        gpu.enable_use_gpu(100, 99)
        npu.enable_custom_device("npu")
        xpu.enable_xpu()
        for name, config in {"gpu": gpu, "npu": npu, "xpu": xpu}.items():
            with self.assertRaisesRegex(errors.Error, f"(?i){name}"):
                create_predictor(config)
        with self.assertRaisesRegex(errors.Error, "TensorRT needs a GPU"):
            Config(DIGITS).enable_tensorrt_engine()

    def test_threads_are_capped(self):
        def threads_of_a_run(config, pool_size=1):
            predictor = PredictorPool(config, pool_size).retrieve(0)
            before = set(Path("/proc/self/task").iterdir())
            predictor.run([IMAGES.repeat(100, axis=0)])
            return 1 + len(set(Path("/proc/self/task").iterdir()) - before)

        config = Config(DIGITS)
        cores = len(os.sched_getaffinity(0))
        default = config.cpu_math_library_num_threads()
        self.assertEqual(threads_of_a_run(config), default)
        self.assertEqual(threads_of_a_run(config, pool_size=cores), 1)
        config.set_cpu_math_library_num_threads(1 << 40)
        self.assertIn(threads_of_a_run(config), range(default, cores + 1))
        config.set_cpu_math_library_num_threads(-1)
        self.assertEqual(threads_of_a_run(config), 1)

    def test_a_method_that_skiff_lacks_says_so(self):
        with self.assertRaisesRegex(AttributeError, "Skiff's Config.*to_native_config"):
            Config().to_native_config()

    def test_the_version_has_paddles_form(self):
        self.assertRegex(inference.get_version(), r"^version: \d+\.\d+\.\d+\ncommit: skiff-")


class HandleTest(InferenceTestCase):
    def test_handles_last_across_shapes_and_results_across_runs(self):
        predictor, x, out = self.handles(self.identity((-1, -1)))
        arrays = [np.arange(n * 3, dtype="float32").reshape(3, n).T[::-1] for n in (2, 500, 0, 2)]
        results = []
        for array in arrays:
            x.reshape(array.shape)
            x.copy_from_cpu(array)
            predictor.run()
            predictor.try_shrink_memory()
            predictor.clear_intermediate_tensor()
            self.assertEqual(out.shape(), list(array.shape))
            results.append(out.copy_to_cpu())
        del predictor
        gc.collect()
        for result, array in zip(results, arrays, strict=True):
            assert_equal(result, array)
        assert_equal(out.copy_to_cpu(), arrays[-1])

    def test_every_dtype_is_kept_and_named(self):
        for dtype in set(DataType) - {DataType.BFLOAT16}:
            name = dtype.name.lower()
            predictor, x, out = self.handles(self.identity(dtype=name))
            self.assertEqual((x.type(), x.shape()), (dtype, [0]))
            (result,) = predictor.run([np.ones(3, name)])
            self.assertEqual((out.type(), result.numpy().dtype), (dtype, name))
            self.assertEqual(inference.get_num_bytes_of_data_type(dtype), result.itemsize)

    def test_lod_passes_through(self):
        predictor, x, out = self.handles(self.identity(lod_level=1))
        x.set_lod(np.array([[0, 1, 3]]))
        x.copy_from_cpu(np.ones(3, "float32"))
        predictor.run()
        self.assertEqual(out.lod(), [[0, 1, 3]])

    def test_copied_data_is_a_snapshot_and_shared_data_is_not(self):
        predictor, x, out = self.handles(self.identity())
        for feed, expected in ((x.share_external_data, 2), (x.copy_from_cpu, 1)):
            data = np.ones(1, "float32")
            feed(data)
            data += 1
            predictor.run()
            assert_equal(out.copy_to_cpu(), [expected])

    def test_run_takes_and_gives_lists_in_the_models_order(self):
        items = [*map(var, "bac"), op("elementwise_sub", {"X": "b", "Y": "a"}, {"Out": "c"})]
        predictor = create_predictor(Config(self.model("ba", "cac", items)))
        five, two = np.float32([5]), np.float32([2])
        assert_equal(predictor.run([five, two]), [[3], [2], [3]])
        for wrong in ([five], np.stack([five, two])):
            with self.assertRaisesRegex(errors.InvalidArgument, r"each of \['b', 'a'\]"):
                predictor.run(wrong)

    def test_misuse_is_explained_and_leaves_the_predictor_usable(self):
        predictor, x, out = self.handles(self.identity())
        one = np.ones(1, "float32")
        for pattern, misuse in [
            ("x is not set", predictor.run),
            ("out holds no data", out.copy_to_cpu),
            (r"no input y; it has \['x'\]", lambda: predictor.get_input_handle("y")),
            ("out is an output", lambda: out.copy_from_cpu(one)),
            ("cannot be complex", lambda: x.copy_from_cpu(one * 1j)),
            ("cannot have the shape", lambda: x.reshape([-1])),
            ("negative offset", lambda: x.set_lod([[-1]])),
            ("must be float32", lambda: predictor.run([np.ones(1)])),
        ]:
            with self.assertRaisesRegex(errors.Error, pattern):
                misuse()
        assert_equal(predictor.run([one]), [one])

    def test_a_failed_run_leaves_no_stale_answer(self):
        predictor, _, out = self.handles(self.identity())
        predictor.run([np.ones(1, "float32")])
        self.assertRaises(errors.InvalidArgument, predictor.run, [np.ones(1, "int32")])
        self.assertRaisesRegex(errors.PreconditionNotMet, "last run failed", out.copy_to_cpu)


class ThreadsTest(InferenceTestCase):
    def test_clones_and_a_pool_run_at_once(self):
        pool = PredictorPool(Config(DIGITS), 3)
        predictors = [*map(pool.retrieve, range(3)), create_predictor(Config(DIGITS)).clone()]
        with ThreadPoolExecutor(4) as threads:
            list(
                threads.map(lambda p: [self.assert_reads_digits(p) for _ in range(20)], predictors)
            )
        self.assertRaisesRegex(errors.OutOfRange, "no predictor 3", pool.retrieve, 3)

    def test_a_request_may_pass_from_thread_to_thread(self):
        predictor, x, out = self.handles(self.identity())
        for here in range(8):

            def call(step, work, here=here):
                return work() if here >> step & 1 else on_thread(work)

            call(0, lambda here=here: x.copy_from_cpu(np.float32([here])))
            call(1, predictor.run)
            assert_equal(call(2, out.copy_to_cpu), [here])

    def test_a_thread_is_told_when_another_has_overtaken_it(self):
        predictor, x, out = self.handles(self.identity())
        mine, other = np.float32([1]), np.float32([2])
        x.copy_from_cpu(mine)
        assert_equal(on_thread(lambda: predictor.run([other])), [other])
        self.assertRaisesRegex(errors.PreconditionNotMet, "replaced x.*clone", predictor.run)
        x.copy_from_cpu(mine)
        predictor.run()
        on_thread(lambda: predictor.run([other]))
        self.assertRaisesRegex(errors.PreconditionNotMet, "replaced out", out.copy_to_cpu)
        assert_equal(predictor.run([mine]), [mine])

    def test_racing_threads_get_their_own_answer_or_an_error(self):
        predictor, x, out = self.handles(self.identity())
        has_clashed = threading.Event()

        def race(value):
            array = np.full(300_000 + value, value, "float32")
            rounds = 0
            while (rounds := rounds + 1) < 300 or (not has_clashed.is_set() and rounds < 30_000):
                try:
                    x.copy_from_cpu(array)
                    predictor.run()
                    self.assertTrue(np.array_equal(out.copy_to_cpu(), array))
                except errors.PreconditionNotMet:
                    has_clashed.set()

        with ThreadPoolExecutor(3) as threads:
            list(threads.map(race, range(3)))
        self.assertTrue(has_clashed.is_set())
