"""For tests that need a process of their own."""

import os
import subprocess
import sys
import textwrap

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits or /proc")

# A script that starts with this can call cap_memory(n) to leave itself n more bytes.
CAP_MEMORY = """
import resource

def cap_memory(n_bytes):
    with open("/proc/self/statm") as file:
        used = int(file.read().split()[0]) * resource.getpagesize()
    limit = resource.RLIM_INFINITY if n_bytes is None else used + n_bytes
    resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY))
"""


def run_script(folder, *pieces, status=0, **variables):
    """Run the pieces as one script with two OpenMP threads, and give the words it prints."""
    script = folder / "script.py"
    script.write_text("\n".join(map(textwrap.dedent, pieces)))
    done = subprocess.run(
        [sys.executable, script],
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "2"} | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == status, done.stderr
    return done.stdout.split()
