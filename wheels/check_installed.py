"""Fails unless the installed wheel has every instruction set, and its own OpenMP runtime."""

import importlib.util
import platform
import sys
from importlib import metadata
from pathlib import Path

import csom
from csom._kernels import ISAS, machine

csom.show_config()
files = [Path(file.locate()).resolve() for file in metadata.files("csom")]
assert Path(csom.__file__).resolve() in files, "csom was not imported from the wheel"
assert any(file.name == "capi.pxd" for file in files), "the public .pxd is missing"
for isa in ISAS if platform.machine().lower() in ("x86_64", "amd64") else ISAS[:1]:
    assert importlib.util.find_spec(f"csom._kernels.{isa}"), f"the {isa} kernels are missing"
runtimes = [file for file in files if file.name.startswith(("libgomp", "libomp", "vcomp"))]
assert machine.has_openmp() and runtimes, "OpenMP is not bundled"
if sys.platform == "linux":
    assert str(runtimes[0]) in Path("/proc/self/maps").read_text(), "another OpenMP was loaded"
