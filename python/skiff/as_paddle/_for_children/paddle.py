"""What `import paddle` finds in a child that multiprocessing has spawned: it installs the stand-in
there too, and gives up its own place in sys.modules to it."""

import importlib
import sys

import skiff.as_paddle

del sys.modules[__name__]
skiff.as_paddle.install()
importlib.import_module(__name__)
