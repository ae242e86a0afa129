"""Training a layer of units that have no lattice."""
