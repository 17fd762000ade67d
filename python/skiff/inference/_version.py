from skiff import _core

# Clients compare a version with Paddle's own, so they are told the one whose API this is.
PADDLE_VERSION = "3.2.2"
COMMIT = f"skiff-{_core.version}"


def get_version() -> str:
    """Paddle's three lines. The commit gives Skiff's own version."""
    return f"version: {PADDLE_VERSION}\ncommit: {COMMIT}\nbranch: skiff\n"


def get_trt_compile_version() -> tuple[int, int, int]:
    """As in a Paddle without TensorRT."""
    return (0, 0, 0)


get_trt_runtime_version = get_trt_compile_version
