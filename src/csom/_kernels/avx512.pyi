from csom._kernels.baseline import *  # noqa: F403
