"""New networks."""

from typing import Any

import numpy as np

from csom.selforg._arguments import as_matrix, as_whole
from csom.selforg._matrices import one_hot
from csom.selforg._network import Network
from csom.selforg._parts import ClassLayer


def competlayer(S: int = 5, KLR: float = 0.01, CLR: float = 0.001) -> Network:
    """A competitive layer that takes its inputs from the first `train` or `configure`."""
    net = Network("Competitive layer", as_whole("S", S), "hextop", "dist", "learnk", "trainru")
    net.biasConnect = 1  # type: ignore[misc]
    net.inputWeights[0][0].learnParam.lr = KLR
    net.biases[0].learnParam.lr = CLR
    return net


def newc(
    PR: Any, S: int, KLR: float = 0.01, CLR: float = 0.001, *, trainFcn: Any = "trainr"
) -> Network:
    """A competitive layer of S neurons, for inputs with the ranges PR.

    KLR is the rate of the Kohonen rule, and CLR that of the conscience. With "trainwb1", an epoch
    is a single step, as in the oldest toolbox and its textbooks.
    """
    net = competlayer(S, KLR, CLR)
    net.trainFcn = trainFcn
    net.inputs[0].range = PR
    return net


def newlvq(
    PR: Any, S1: int, PC: Any, LR: float = 0.01, LF: Any = "learnlv1", *, trainFcn: Any = "trainr"
) -> Network:
    """A competitive layer of S1 neurons, which the classes divide among them in the shares PC.

    LF is the rule, and LR its rate. `train` and `adapt` need the targets, as from ind2vec.
    """
    size, shares = as_whole("S1", S1), as_matrix(PC, "PC").ravel()
    if (shares < 0).any() or abs(shares.sum() - 1) > 1e-6:
        raise ValueError(f"PC must hold each class's share, adding up to 1, not {shares.tolist()}")
    ends = np.floor(size * np.cumsum(shares / shares.sum()) + 1e-6).astype(np.intp)
    counts = np.diff(ends, prepend=0)
    for missed in np.flatnonzero((counts == 0) & (shares > 0))[:1]:
        raise ValueError(f"class {missed + 1} gets none of the {size} neurons: raise S1 or its PC")
    net = Network("Learning vector quantization", size, "hextop", "dist", LF, trainFcn)
    net._class_layer = ClassLayer(net, initFcn="initwb")
    net._LW = one_hot(np.repeat(np.arange(len(shares)), counts), len(shares))
    net.inputWeights[0][0].learnParam = {"lr": LR}
    net.inputs[0].range = PR
    return net


def newsom(
    PR: Any,
    dims: Any = (5, 8),
    TFCN: Any = "hextop",
    DFCN: Any = "linkdist",
    OLR: float = 0.9,
    OSTEPS: int = 1000,
    TLR: float = 0.02,
    TND: float = 1,
    *,
    trainFcn: Any = "trainr",
) -> Network:
    """A self-organizing map, for inputs with the ranges PR.

    TFCN places the neurons and DFCN measures between them. Ordering starts at the rate OLR and
    takes OSTEPS steps. Tuning follows, from the rate TLR, with the neighbourhood distance TND.
    """
    net = Network("Self-organizing map", dims, TFCN, DFCN, "learnsom", trainFcn)
    net.inputWeights[0][0].learnParam = {
        "order_lr": OLR,
        "order_steps": OSTEPS,
        "tune_lr": TLR,
        "tune_nd": TND,
    }
    net.inputs[0].range = PR
    return net


def selforgmap(
    dims: Any = (8, 8),
    coverSteps: int = 100,
    initNeighbor: float = 3,
    topologyFcn: Any = "hextop",
    distanceFcn: Any = "linkdist",
) -> Network:
    """A map that learns by the batch rule, and takes its inputs from the first `train`.

    The neighbourhood distance falls from initNeighbor to 1 over coverSteps steps.
    """
    net = Network("Self-organizing map", dims, topologyFcn, distanceFcn, "learnsomb", "trainbu")
    net.inputWeights[0][0].learnParam = {"init_neighborhood": initNeighbor, "steps": coverSteps}
    net.trainParam.epochs = 200
    return net
