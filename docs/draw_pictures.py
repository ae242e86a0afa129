"""Run the examples, or the named ones, and keep each one's picture. `make pictures` runs this."""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parent

for script in sorted(DOCS.parent.glob("examples/*.py")):
    if script.stem in sys.argv[1:] or not sys.argv[1:]:
        print(f"\n{script.name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, script], cwd=folder, check=True)
            picture = Image.open(Path(folder, f"{script.stem}.png")).convert("RGB")
        # A palette makes the file about a third of the size.
        small = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
        small.save(DOCS / "images" / f"{script.stem}.png", optimize=True)
