"""Makes the light install's copy of the library importable as `nullband`.

That copy has a folder of its own, so the light and the full install share no file, and removing
one leaves the other whole. Where both are installed, Python prefers the full one's package to this
module.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

_spec = spec_from_file_location(__name__, Path(__file__).parent / "_nullband_light/__init__.py")
sys.modules[__name__] = module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[__name__])
