"""Runs a script or a module as python does, with Skiff standing in for paddle."""

import builtins
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType, TracebackType
from typing import NoReturn

from . import install

USAGE = """\
Usage: python -m skiff.as_paddle SCRIPT [ARGS...]
       python -m skiff.as_paddle -m MODULE [ARGS...]

Runs code that was written for Paddle Inference, with Skiff standing in for paddle.

Example: python -m skiff.as_paddle tools/infer/predict_system.py --image_dir page.jpg"""


def fail(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


def replace_main() -> ModuleType:
    """runpy's public functions would undo this before the client's threads and atexit handlers
    have ended, so that those could no longer pickle its classes."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    return main


def run_module(name: str, alter_argv: bool = True) -> None:
    replace_main()
    # This is what the interpreter itself calls for -m.
    runpy._run_module_as_main(name, alter_argv)  # type: ignore[attr-defined]


def run_script(script: Path) -> None:
    # Unless it is told not to, `python -m` has put the working folder there.
    is_safe_path = getattr(sys.flags, "safe_path", sys.flags.isolated)
    first = slice(0, 0 if is_safe_path else 1)
    if pkgutil.get_importer(str(script)) is not None:  # A folder or a zip file.
        sys.path[first] = [str(script)]
        install()
        run_module("__main__", alter_argv=False)
        return
    try:
        source = script.read_bytes()
    except OSError as error:
        fail(f"skiff.as_paddle: can't open file '{script}': {error.strerror}")
    sys.path[first] = [] if is_safe_path else [str(script.resolve().parent)]
    install()
    names = vars(replace_main())
    loader = SourceFileLoader("__main__", str(script))
    names.update(__file__=str(script), __loader__=loader, __cached__=None)
    exec(compile(source, script, "exec"), names)


def leave_own_frames_out(traceback: TracebackType | None) -> None:
    """Of the report that the interpreter is about to print. It still chooses the exit code."""
    while traceback is not None and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    report = sys.excepthook
    sys.excepthook = lambda kind, error, _: report(kind, error.with_traceback(traceback), traceback)


def main() -> None:
    match sys.argv[1:]:
        case ["-h" | "--help", *_]:
            print(USAGE)
        case ["-m", module, *arguments]:
            sys.argv[:] = ["-m", *arguments]
            install()
            run_module(module)
        case [script, *_] if not script.startswith("-"):
            del sys.argv[0]
            run_script(Path(script).absolute())
        case _:
            fail(USAGE)


if __name__ == "__main__":
    try:
        main()
    except BaseException as error:
        leave_own_frames_out(error.__traceback__)
        raise
