"""A short tour through 300 random cities, from a ring-shaped map."""

import numpy as np

import csom
import csom.plot

cities = np.random.default_rng(0).uniform(0, 100, (300, 2))
tour = csom.tsp.find_tour(cities, random_state=0)
print(f"the ring's tour: {tour.ring_length:.1f}; polished: {tour.length:.1f}")
csom.plot.tour(cities, tour).figure.savefig("tour.png")
