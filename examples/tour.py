"""Find a short tour through 300 cities, with a ring-shaped map. The cities are random."""

import numpy as np

import csom

cities = np.random.default_rng(0).uniform(0, [200, 100], (300, 2))
tour = csom.tsp.find_tour(cities, random_state=0)
print(f"The ring's tour is {tour.ring_length:.0f} long, and {tour.length:.0f} once polished")
assert sorted(tour.order) == list(range(len(cities))) and tour.length < tour.ring_length

figure = csom.plot.tour(cities, tour).figure
figure.set_size_inches(7, 3.9)
figure.savefig("tour.png")
