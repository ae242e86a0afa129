"""The kernels for any CPU: SSE2, NEON or plain C."""

include "engine.pxi"
