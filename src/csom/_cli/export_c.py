"""csom export-c: a map as a C header."""

import argparse

import numpy as np

from csom._cli.console import note
from csom._cli.outputs import check_output
from csom._map import load


def run(args: argparse.Namespace) -> None:
    check_output(args.output, (".h", ".hpp"), args.model)
    dtype = np.float32 if args.float32 else np.float64
    load(args.model).export_c(args.output, name=args.name, dtype=dtype)
    note(f"wrote {args.output}")
