"""Learning from the samples in the order given."""

from typing import Any

import numpy as np

from csom.selforg._cells import Cell, join_samples, split_like
from csom.selforg._fields import resolve
from csom.selforg._initial import ready_copy
from csom.selforg._matrices import one_hot
from csom.selforg._network import Network, as_network
from csom.selforg._steps import CompiledRun, StepwiseRun, by_columns, runs_compiled

_ROUND_STEPS = 1 << 16  # short passes go to the kernel together, up to this many steps


def adapt(net: Network, P: Any) -> tuple[Network, Any, Any]:
    """Run `net.adaptFcn`, and give `(net, Y, E)`. The network that was passed does not change."""
    function = as_network(net).adaptFcn
    return resolve(function)(ready_copy(net, P) if callable(function) else net, P)


def adaptwb(net: Network, P: Any) -> tuple[Network, Any, Any]:
    """`adaptParam.passes` sweeps over P. A matrix is one step, and a Cell a step for each item.

    Y holds the last sweep's outputs, each from before its step. E is empty: there are no targets.
    """
    net = ready_copy(net, P)
    samples, lengths = join_samples(P, net._n_inputs())
    samples, passes = by_columns(samples), net.adaptParam.passes
    if set(lengths) == {1} and runs_compiled(net):
        compiled, n = CompiledRun(net), len(lengths)
        at_once = max(1, _ROUND_STEPS // n)
        for done in range(0, passes, at_once):
            order = np.tile(np.arange(n), min(at_once, passes - done))
            winners = compiled.step_on_each(samples, order)
        compiled.finish()
        outputs = one_hot(winners[-n:], net._layer.size)
    else:
        run = StepwiseRun(net)
        items = [item for item in np.split(samples, np.cumsum(lengths)[:-1], 1) if item.size]
        for left in reversed(range(passes)):
            found: list[Any] = [run.step(item, keep_output=not left) for item in items]
        outputs = np.hstack(found) if len(found) > 1 else found[0]
    return net, split_like(P, outputs, lengths), Cell() if isinstance(P, Cell) else np.zeros((0, 0))


def trains(net: Network, P: Any) -> tuple[Network, Any, Any]:
    """The later name of `adaptwb`."""
    return adaptwb(net, P)
