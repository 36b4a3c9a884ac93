"""A script that compiles one plugin and exits. Its first argument is the native module's file.

It loads that file directly, so that it needs no search path and imports nothing else.
"""

import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

if __name__ == "__main__":
    loader = ExtensionFileLoader("_native", sys.argv[1])
    native = loader.create_module(ModuleSpec("_native", loader, origin=sys.argv[1]))
    loader.exec_module(native)
    native.run_compile_worker()
