"""Every public feature, timed on small, usual and ten-times inputs beside its obvious peer."""
