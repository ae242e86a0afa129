"""From Python's values to those that the page's script reads."""

import base64
import json
from typing import Any

import numpy as np


def to_json(content: Any) -> str:
    """JSON that can stand in a script element: no text in it can open or close a tag."""
    return json.dumps(content, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def packed(values: Any, dtype: str) -> dict[str, str]:
    """An array that the script unpacks into the typed array of the same name."""
    content = np.asarray(values).astype(np.dtype(dtype).newbyteorder("<")).tobytes()
    return {"dtype": dtype, "base64": base64.b64encode(content).decode()}
