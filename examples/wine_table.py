"""Save scikit-learn's wine data as a table for `csom fit`. Takes the file's path.

The 178 wines were analysed by Forina et al., and come from the UCI Machine Learning Repository.
"""

import sys
from pathlib import Path

from sklearn.datasets import load_wine

import csom

wine = load_wine()
path = Path(sys.argv[1] if len(sys.argv) > 1 else "wine.csv")
path.parent.mkdir(parents=True, exist_ok=True)
cultivars = [f"cultivar {'ABC'[index]}" for index in wine.target]
csom.io.write_data(path, csom.io.Dataset(wine.data, cultivars, wine.feature_names, "cultivar"))
print(f"Wrote {path}: {csom.io.read_data(path)}")
