"""Every plot, on the wine data, and an animation of training.

The wines were analysed by Forina et al., and come from the UCI Machine Learning Repository.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_wine, make_circles

import csom
from csom import plot

wine = load_wine(as_frame=True)
X, y = wine.data, wine.target_names[wine.target]
som = csom.SOM(scale="standard", n_clusters="auto", random_state=0).fit(X)
blend = np.linspace(X.iloc[0], X.iloc[-1], 40)  # from one wine to another

figure, panels = pyplot.subplots(3, 4, figsize=(14, 7.6), layout="constrained")
axes = iter(panels.flat)
plot.umatrix(som, between=True, ax=next(axes))
plot.borders(som, ax=plot.component(som, "alcohol", ax=next(axes)).axes, color="white")
plot.hits(som, X, ax=next(axes))
plot.clusters(som, ax=next(axes))
plot.labels(som, X, y, ax=next(axes))
plot.class_shares(som, X, y, ax=next(axes))
plot.profiles(som, ax=next(axes))
plot.rows(som, X, y, title="Rows", ax=next(axes))
plot.trajectory(som, blend, title="Trajectory", ax=next(axes))
plot.net(som, X, title="Net", ax=next(axes))
plot.sammon(som, ax=next(axes))
plot.history(som, ax=next(axes))
figure.savefig("plots.png", dpi=80)
plot.components(som).savefig("components.png", dpi=80)

rings = make_circles(2000, noise=0.05, factor=0.4, random_state=0)[0]
animation = plot.unfolding(csom.SOM((12, 12), random_state=0), rings, n_frames=15)
animation.save("unfolding.gif", writer="pillow", dpi=60)
print("Wrote plots.png, components.png and unfolding.gif")
