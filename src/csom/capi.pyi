"""This module has no Python names: capi.pxd declares its C-level ones."""
