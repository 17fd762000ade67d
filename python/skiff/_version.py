from skiff import _core

__version__ = _core.version
