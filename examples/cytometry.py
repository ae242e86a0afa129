"""Find the cell types in a blood sample, by FlowSOM's steps: arcsinh, a 10x10 map, metaclusters.

The data is simulated: 200,000 cells of seven types, the rarest 1%, stained for eight markers.
"""

import numpy as np
import pandas as pd
from matplotlib import pyplot

import csom

MARKERS = ["CD3", "CD4", "CD8", "CD19", "CD56", "CD14", "CD16", "HLA-DR"]
TYPES = {  # each type's share of the cells, and the usual light of its markers
    "CD4 T": (0.38, {"CD3": 5000, "CD4": 3000}),
    "CD8 T": (0.20, {"CD3": 4000, "CD8": 9000, "CD56": 60}),
    "monocyte": (0.18, {"CD14": 8000, "HLA-DR": 2000, "CD4": 300}),
    "B": (0.11, {"CD19": 2000, "HLA-DR": 6000}),
    "NK": (0.09, {"CD56": 1200, "CD16": 6000, "CD8": 200}),
    "CD16 monocyte": (0.03, {"CD16": 4000, "HLA-DR": 4000, "CD14": 400, "CD4": 300}),
    "dendritic": (0.01, {"HLA-DR": 12000, "CD4": 600}),
}

rng = np.random.default_rng(0)
kinds = rng.choice(len(TYPES), 200_000, p=[share for share, _ in TYPES.values()])
usual = np.array([[lit.get(marker, 20) for marker in MARKERS] for _, lit in TYPES.values()])[kinds]
light = usual * rng.lognormal(0, 0.5, usual.shape) + rng.normal(0, 80, usual.shape)
truth = np.array(list(TYPES))[kinds]

cells = pd.DataFrame(np.arcsinh(light / 150), columns=MARKERS)  # for mass cytometry, divide by 5
som = csom.SOM((10, 10), n_clusters="auto", random_state=0).fit(cells)  # or ask for a number

summary = csom.cluster.summarize(som, cells, groups=truth, medians=True)
names = [summary.commonest(cluster)[0][0] for cluster in range(len(summary.sizes))]
medians = pd.DataFrame(summary.medians, index=names, columns=MARKERS)
print(medians.round(1).assign(cells=summary.sizes))
purity = csom.metrics.purity(som, cells, truth, by="cluster")
print(f"{purity:.1%} of the cells are in their own type's metacluster")
assert sorted(names) == sorted(TYPES) and purity > 0.98

figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
csom.plot.clusters(som, title="Metaclusters", ax=left)
figure.colorbar(right.imshow(medians, aspect="auto"), label="arcsinh(light / 150)")
right.set_xticks(range(len(MARKERS)), MARKERS, rotation=45)
right.set_yticks(range(len(names)), [f"{name}: {number}" for number, name in enumerate(names)])
right.set_title("Medians")
figure.savefig("cytometry.png")
