import copy
import operator
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from skiff import _core, errors
from skiff._options import StrPath

from ._enums import PrecisionType
from ._subset import SubsetOfPaddle

# Clients are written for a default of one thread. They hold several predictors, each with threads
# of its own, so on a large machine one does not take every core unasked.
_MOST_DEFAULT_THREADS = 8


def _refuse_precision(option: str) -> NoReturn:
    raise errors.Unimplemented(
        f"{option} would change the answer, and Skiff computes only in the model's own precision: "
        "leave this option out"
    )


def _check_precision(method: str, precision: PrecisionType) -> None:
    if precision != PrecisionType.Float32:
        _refuse_precision(f"{method} with PrecisionType.{PrecisionType(precision).name}")


def _refused(method: str) -> Callable[..., None]:
    return lambda self, *args, **kwargs: _refuse_precision(method)


def _ignored(self: object, *args: object, **kwargs: object) -> None:
    """Accepted. It means nothing in Skiff."""


def _never(self: object) -> bool:
    return False


class PassBuilder:
    """What Config.pass_builder() gives. Skiff has passes of its own, so none can be added."""

    def __init__(self, config: "Config") -> None:
        self.delete_pass = config.delete_pass

    def all_passes(self) -> list[str]:
        """Those of Paddle's passes that would run."""
        return []

    append_analysis_pass = append_pass = insert_pass = set_passes = turn_on_debug = _ignored


class Config(SubsetOfPaddle):
    """Which model a predictor loads, and how it runs it. One may serve many predictors.

    Config(), Config(other), or the arguments of set_model.
    """

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(
        self, model: "StrPath | Config | None" = None, params_file: StrPath = "", /
    ) -> None:
        self._model_dir = self._prog_file = self._params_file = ""
        self._buffers: tuple[bytes, bytes] | None = None
        self._device, self._device_id = "cpu", 0
        self._threads: int | None = None
        self._ir_optim = True
        self._deleted_passes: list[str] = []
        self._memory_limit = 0
        self._timeout = 0.0
        # These change nothing, and are kept only for their getters.
        self._mkldnn = self._glog_info = self._new_ir = True
        self._feed_fetch_ops = self._specify_input_names = False
        self._memory_pool_mb = 100
        if isinstance(model, Config):
            vars(self).update(copy.deepcopy(vars(model)))
        elif model is not None:
            self.set_model(model, params_file)

    # The model

    def set_model(self, model: StrPath, params_file: StrPath = "", /) -> None:
        """A folder; a program and its weights; or, as in Paddle 3, a folder and its files' stem."""
        model, params_file = os.fspath(model), os.fspath(params_file)
        if params_file and Path(model).is_dir() and not Path(params_file).is_file():
            stem = Path(model, params_file)
            model = f"{stem}.json" if Path(f"{stem}.json").exists() else f"{stem}.pdmodel"
            params_file = f"{stem}.pdiparams"
        self._model_dir, self._prog_file = ("", model) if params_file else (model, "")
        self._params_file = params_file
        self._buffers = None

    def set_prog_file(self, path: StrPath, /) -> None:
        self._prog_file = os.fspath(path)

    def set_params_file(self, path: StrPath, /) -> None:
        self._params_file = os.fspath(path)

    def set_model_buffer(
        self, program: bytes | str, program_size: int, params: bytes | str, params_size: int, /
    ) -> None:
        """The contents of a program file and of a combined parameter file."""

        def head(buffer: bytes | str, size: int) -> bytes:
            content = buffer.encode() if isinstance(buffer, str) else bytes(memoryview(buffer))
            if not 0 <= size <= len(content):
                raise errors.InvalidArgument(
                    f"cannot take {size} of a buffer's {len(content)} bytes"
                )
            return content[:size]

        self._buffers = (head(program, program_size), head(params, params_size))

    def model_dir(self) -> str:
        return self._model_dir

    def prog_file(self) -> str:
        return self._prog_file

    def params_file(self) -> str:
        return self._params_file

    def model_from_memory(self) -> bool:
        return self._buffers is not None

    # How it runs

    def set_cpu_math_library_num_threads(self, threads: int, /) -> None:
        """A predictor takes at least one, and at most one for each core that it may use."""
        self._threads = operator.index(threads)

    def cpu_math_library_num_threads(self) -> int:
        """Unless it has been set, one for each core, up to eight."""
        return self._threads_for_one_of(1) if self._threads is None else self._threads

    def switch_ir_optim(self, x: bool = True) -> None:
        """Off, the model runs operator by operator on the reference kernels, which are slow."""
        self._ir_optim = bool(x)

    def ir_optim(self) -> bool:
        return self._ir_optim

    def delete_pass(self, name: str, /) -> None:
        """One of Skiff's passes. Other names, such as Paddle's, are accepted."""
        self._deleted_passes.append(name)

    def pass_builder(self) -> PassBuilder:
        return PassBuilder(self)

    def set_memory_limit(self, size: int, /) -> None:
        """Skiff's own: the most bytes for the weights and a predictor's tensors. 0 is no limit."""
        self._memory_limit = size

    def set_timeout(self, seconds: float, /) -> None:
        """Skiff's own: the longest that loading, and each run, may take. 0 is no limit."""
        self._timeout = seconds

    # Devices. create_predictor refuses one that is absent.

    def enable_use_gpu(
        self,
        memory_pool_init_size_mb: int = 100,
        device_id: int = 0,
        precision_mode: PrecisionType = PrecisionType.Float32,
    ) -> None:
        _check_precision("enable_use_gpu", precision_mode)
        self._device, self._device_id = "gpu", device_id
        self._memory_pool_mb = memory_pool_init_size_mb

    def disable_gpu(self) -> None:
        if self.use_gpu():
            self._device, self._device_id = "cpu", 0

    def use_gpu(self) -> bool:
        return self._device == "gpu"

    def gpu_device_id(self) -> int:
        return self._device_id if self.use_gpu() else 0

    def enable_xpu(self, *args: object, **kwargs: object) -> None:
        self._device = "xpu"

    def set_xpu_device_id(self, device_id: int = 0) -> None:
        if self.use_xpu():
            self._device_id = device_id

    def use_xpu(self) -> bool:
        return self._device == "xpu"

    def xpu_device_id(self) -> int:
        return self._device_id if self.use_xpu() else 0

    def enable_ipu(self, *args: object, **kwargs: object) -> None:
        self._device = "ipu"

    def enable_custom_device(
        self, device_type: str, device_id: int = 0, precision: PrecisionType = PrecisionType.Float32
    ) -> None:
        """A device plug-in's name, such as "opencl"."""
        _check_precision("enable_custom_device", precision)
        self._device, self._device_id = device_type, device_id

    # Other engines and precisions. At float32 an engine gives the same answer, so Skiff takes over.

    def enable_tensorrt_engine(
        self,
        workspace_size: int = 1 << 30,
        max_batch_size: int = 1,
        min_subgraph_size: int = 3,
        precision_mode: PrecisionType = PrecisionType.Float32,
        *args: object,
        **kwargs: object,
    ) -> None:
        _check_precision("enable_tensorrt_engine", precision_mode)
        if not self.use_gpu():
            raise errors.PreconditionNotMet("TensorRT needs a GPU: call enable_use_gpu first")

    def enable_openvino_engine(
        self, inference_precision: PrecisionType = PrecisionType.Float32
    ) -> None:
        _check_precision("enable_openvino_engine", inference_precision)

    def enable_lite_engine(
        self, precision_mode: PrecisionType = PrecisionType.Float32, *args: object, **kwargs: object
    ) -> None:
        _check_precision("enable_lite_engine", precision_mode)

    def enable_low_precision_io(self, x: bool = True) -> None:
        if x:
            _refuse_precision("enable_low_precision_io")

    enable_mkldnn_bfloat16 = _refused("enable_mkldnn_bfloat16")
    enable_mkldnn_int8 = _refused("enable_mkldnn_int8")
    enable_onednn_bfloat16 = _refused("enable_onednn_bfloat16")
    enable_onednn_int8 = _refused("enable_onednn_int8")
    enable_quantizer = _refused("enable_quantizer")

    # Options that mean nothing here

    def enable_mkldnn(self) -> None:
        self._mkldnn = True

    def disable_mkldnn(self) -> None:
        self._mkldnn = False

    def mkldnn_enabled(self) -> bool:
        return self._mkldnn

    enable_onednn, disable_onednn, onednn_enabled = enable_mkldnn, disable_mkldnn, mkldnn_enabled

    def disable_glog_info(self) -> None:
        self._glog_info = False

    def glog_info_disabled(self) -> bool:
        return not self._glog_info

    def enable_new_ir(self, x: bool = True) -> None:
        self._new_ir = bool(x)

    def new_ir_enabled(self) -> bool:
        return self._new_ir

    def switch_use_feed_fetch_ops(self, x: bool = True) -> None:
        self._feed_fetch_ops = bool(x)

    def use_feed_fetch_ops_enabled(self) -> bool:
        return self._feed_fetch_ops

    def switch_specify_input_names(self, x: bool = True) -> None:
        self._specify_input_names = bool(x)

    def specify_input_name(self) -> bool:
        return self._specify_input_names

    def memory_pool_init_size_mb(self) -> int:
        return self._memory_pool_mb

    def fraction_of_gpu_memory_for_pool(self) -> float:
        return 0.0

    # Paddle's executors, passes and caches
    enable_cinn = enable_custom_passes = enable_memory_optim = enable_new_executor = _ignored
    enable_profile = enable_save_optim_model = set_optim_cache_dir = _ignored
    set_optimization_level = switch_ir_debug = use_optimized_model = _ignored
    # Details of oneDNN and ONNX Runtime
    disable_mkldnn_fc_passes = set_mkldnn_cache_capacity = set_mkldnn_op = _ignored
    disable_onednn_fc_passes = set_onednn_cache_capacity = set_onednn_op = _ignored
    disable_onnxruntime = enable_onnxruntime = enable_ort_optimization = _ignored
    # Details of TensorRT and CUTLASS
    collect_shape_range_info = enable_tensorrt_dla = enable_tensorrt_inspector = _ignored
    enable_tensorrt_memory_optim = enable_tensorrt_varseqlen = exp_enable_use_cutlass = _ignored
    enable_tuned_tensorrt_dynamic_shape = exp_disable_tensorrt_dynamic_shape_ops = _ignored
    exp_disable_tensorrt_ops = exp_disable_tensorrt_subgraph = mark_trt_engine_outputs = _ignored
    set_tensorrt_optimization_level = set_trt_dynamic_shape_info = _ignored
    # Details of the precisions that are refused
    exp_disable_mixed_precision_ops = exp_enable_mixed_precision_ops = set_bfloat16_op = _ignored

    lite_engine_enabled = mkldnn_int8_enabled = onednn_int8_enabled = onnxruntime_enabled = _never
    openvino_engine_enabled = shape_range_info_collected = tensorrt_dla_enabled = _never
    tensorrt_dynamic_shape_enabled = tensorrt_engine_enabled = _never
    tuned_tensorrt_dynamic_shape = _never

    def tensorrt_precision_mode(self) -> PrecisionType:
        return PrecisionType.Float32

    def summary(self) -> str:
        """A table of the options that have an effect."""
        options: dict[str, Any] = {
            "model_dir": self._model_dir,
            "model_file": self._prog_file,
            "params_file": self._params_file,
            "model_from_memory": self.model_from_memory(),
            "device": f"{self._device}:{self._device_id}",
            "cpu_math_thread": self._threads_for_one_of(1),
            "ir_optim": self._ir_optim,
            "deleted_passes": ", ".join(self._deleted_passes),
            "memory_limit": self._memory_limit,
            "timeout": self._timeout,
        }
        return "".join(f"{name:<18} {value}\n" for name, value in options.items() if value != "")

    def _threads_for_one_of(self, predictors: int) -> int:
        cores = _core.default_threads()
        wanted = self._threads
        if wanted is None:
            wanted = min(cores // predictors, _MOST_DEFAULT_THREADS)
        return max(1, min(wanted, cores))

    def _available_device(self) -> str:
        device = f"{self._device}:{self._device_id}"
        if self._device != "cpu":
            try:
                _core.count_devices(self._device)
            except errors.Error as error:
                raise errors.Unavailable(
                    f"the Config asks for the device {device}, which is absent: {error.args[0]}"
                ) from None
        return device

    def _load(self, predictors: int = 1) -> _core.Predictor:
        """The first of so many that are to run at once."""
        config = _core.Config()
        if self._buffers is not None:
            config.set_model_buffer(*self._buffers)
        elif model := self._prog_file or self._model_dir:
            config.set_model(model, self._params_file)
        else:
            raise errors.InvalidArgument("the Config has no model: call set_model")
        config.device = self._available_device()
        config.threads = self._threads_for_one_of(predictors)
        config.optimize = self._ir_optim
        config.set_memory_limit(self._memory_limit)
        config.set_timeout(self._timeout)
        for name in self._deleted_passes:
            config.delete_pass(name)
        return _core.Predictor(config)
