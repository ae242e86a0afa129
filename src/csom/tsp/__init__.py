"""Travelling-salesman tours from a ring-shaped map. `csom.plot.tour` draws one."""

from csom.tsp._tour import Tour, find_tour, length, solve

__all__ = ["Tour", "find_tour", "length", "solve"]
