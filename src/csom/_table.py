"""From whatever holds a caller's rows to blocks of floats that the kernels can read."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from csom._checks import VALUE_LIMIT
from csom._kernels import engine
from csom._types import Array, Indices

Names = tuple[str, ...] | None

_PACKED_BYTES = 1 << 24  # of the buffer for rows that need converting
_DIRECT_BYTES = 1 << 29  # of a block that needs none: Ctrl-C is answered between blocks


class Table:
    """A 2-D array of numbers, in any layout, that is never changed and never copied whole."""

    def __init__(self, values: Array, names: Names = None, name: str = "X") -> None:
        self.names = names
        self.name = name
        self.n_rows, self.n_features = values.shape
        self._mask: Array | None = None
        if type(values) is not np.ndarray:
            if np.ma.is_masked(values):
                self._mask = np.ma.getmaskarray(values)
            values = np.asarray(values)
        self._values = values
        # float32 holds every value of the narrower types exactly.
        narrow = values.dtype.itemsize <= (4 if values.dtype.kind == "f" else 2)
        self.dtype = np.dtype(np.float32 if narrow else np.float64)
        self.result_dtype = np.float32 if values.dtype == np.float32 else np.float64
        self._direct = (
            values.dtype == self.dtype
            and self._mask is None
            and values.flags.aligned
            and (values.strides[1] == values.itemsize or self.n_features == 1)
        )

    def blocks(self, n_threads: int = 1) -> Iterator[tuple[slice, Array]]:
        """Consecutive rows, with gaps as NaN. The next block may overwrite this one."""
        n_bytes = _DIRECT_BYTES if self._direct else _PACKED_BYTES
        length = max(1, n_bytes // (self.n_features * self.dtype.itemsize))
        if not self._direct:
            buffer = np.empty((min(length, self.n_rows), self.n_features), self.dtype)
        for start in range(0, self.n_rows, length):
            where = slice(start, min(start + length, self.n_rows))
            rows = self._values[where]
            if not self._direct:
                rows = self._convert(rows, where, buffer[: len(rows)], n_threads)
                if len(rows) == self.n_rows:  # it all fits, so convert only once
                    self._values, self._mask, self._direct = rows, None, True
            yield where, rows

    def take(self, rows: Indices) -> Array:
        """A float copy of some rows."""
        if self._direct and self._values.flags.c_contiguous:
            return self._values.take(rows, axis=0)
        out = np.empty((len(rows), self.n_features), self.dtype)
        return self._convert(self._values[rows], rows, out, 1)

    def visit(self, rows: Indices) -> tuple[Array, Indices]:
        """A float array, and where in it the given rows are. Copies only if it must."""
        return (self._values, rows) if self._direct else (self.take(rows), np.arange(len(rows)))

    def to_array(self, dtype: Any = np.float64) -> Array:
        out = np.empty((self.n_rows, self.n_features), dtype)
        for where, rows in self.blocks():
            out[where] = rows
        return out

    def _convert(self, rows: Array, where: slice | Indices, out: Array, n_threads: int) -> Array:
        if rows.dtype.kind == "b":
            rows = rows.view(np.uint8)
        if rows.dtype.char in "eg" or not (rows.dtype.isnative and rows.flags.aligned):
            with np.errstate(over="ignore"):
                out[...] = rows
        elif len(rows):
            engine.pack(rows, out, n_threads)
        if self._mask is not None:
            np.putmask(out, self._mask[where], np.nan)
        return out

    def column(self, index: int) -> str:
        return f"column {index}" + (f" ({self.names[index]!r})" if self.names else "")

    def refuse_out_of_range(self, counted: Array | None = None) -> NoReturn:
        """Name the first value that a kernel refused, among the columns that count."""
        columns = np.arange(self.n_features) if counted is None else np.flatnonzero(counted)
        step = max(1, (1 << 20) // self.n_features)
        for start in range(0, self.n_rows, step):
            rows = self.take(np.arange(start, min(start + step, self.n_rows)))
            for row, at in np.argwhere(np.abs(rows[:, columns]) > np.float64(VALUE_LIMIT))[:1]:
                value = rows[row, columns[at]]
                cause = "infinity" if np.isinf(value) else f"{value:g}"
                raise ValueError(
                    f"{self.name} holds {cause} in row {start + row}, {self.column(columns[at])}: "
                    f"values must lie within ±{VALUE_LIMIT:g}, or be NaN if they are missing"
                )
        raise RuntimeError(f"{self.name} changed while csom was reading it")


def as_table(X: Any, names: Names = None, name: str = "X") -> Table:
    """Read rows of numbers. Where both sides have feature names, they are matched."""
    table, single = as_samples(X, names, name)
    if single:
        raise ValueError(
            f"{name} must be 2-D, with one sample in each row, but it is 1-D. Reshape your data "
            f"with {name}.reshape(-1, 1) if it is one feature, or .reshape(1, -1) if one sample"
        )
    return table


def as_samples(X: Any, names: Names = None, name: str = "X") -> tuple[Table, bool]:
    """Read many rows or a single one, and say whether it was a single one."""
    if isinstance(X, Table):
        return X, False
    found = None
    if not isinstance(X, np.ndarray):
        X, found = _unwrap(X, names, name)
    single = X.ndim == 1
    if X.ndim not in (1, 2):
        raise ValueError(f"{name} must hold one sample in each row, but its shape is {X.shape}")
    if X.shape[-1] == 0:
        raise ValueError(
            f"{name} has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required."
        )
    X = X[None] if single else X
    if X.dtype.kind not in "fiub":
        X = _to_numbers(X, found, name)
    return Table(X, found or names, name), single


def column_names(X: Any) -> Names:
    """A frame's column names, if they are all text."""
    return _text_names(X.columns) if hasattr(X, "columns") else None


def _text_names(labels: Any) -> Names:
    labels = list(labels)
    if labels and all(isinstance(label, str) for label in labels):
        return tuple(map(str, labels))
    return None


def _match(found: Sequence[Any], wanted: tuple[str, ...], name: str) -> list[str]:
    present = set(found)
    if absent := [feature for feature in wanted if feature not in present]:
        raise ValueError(
            f"{name} lacks the features {absent[:8]}; its feature names are {list(found)[:20]}"
        )
    if len(present) < len(found):
        labels = list(found)
        if repeated := [feature for feature in wanted if labels.count(feature) > 1]:
            raise ValueError(f"{name} has more than one feature named {repeated[0]!r}")
    return list(wanted)


def _unwrap(X: Any, names: Names, name: str) -> tuple[Array, Names]:
    """An array from a frame, a Series, a dict, or lists of values or of dicts."""
    if hasattr(X, "tocsr"):
        raise TypeError(f"{name} is sparse, and csom needs dense data: pass {name}.toarray()")
    if isinstance(X, Mapping):
        if names is None:
            raise ValueError(f"{name} is a dict, but there are no feature names to match it to")
        return _stack([X[feature] for feature in _match(list(X), names, name)], name).T, names
    if isinstance(X, (list, tuple)):
        if X and isinstance(X[0], Mapping):
            return _stack([_unwrap(row, names, name)[0] for row in X], name), names
        return _stack(X, name), None
    if not hasattr(X, "to_numpy"):
        return _stack(X, name), None
    labels = list(X.columns if hasattr(X, "columns") else X.index if hasattr(X, "iloc") else ())
    found = _text_names(labels)
    if names and found != names and any(isinstance(label, str) for label in labels):
        X, found = X[_match(labels, names, name)], names
    return _frame_values(X, found, name), found


def _stack(values: Any, name: str) -> Array:
    try:
        if isinstance(values, (list, tuple)) and values and hasattr(values[0], "_mask"):
            return np.ma.array(values)
        return np.asarray(values)
    except ValueError:
        lengths = [np.size(row) for row in values]
        odd = next((i for i, length in enumerate(lengths) if length != lengths[0]), 0)
        raise ValueError(
            f"{name} is ragged: row {odd} has {lengths[odd]} values, and row 0 has {lengths[0]}"
        ) from None


def _frame_values(frame: Any, names: Names, name: str) -> Array:
    if not hasattr(frame, "columns"):
        return frame.to_numpy()
    dtypes = list(frame.dtypes)
    for index, dtype in enumerate(dtypes):
        # Both libraries would turn these into counts of ticks without a word.
        if getattr(dtype, "kind", "f") in "mM" or getattr(dtype, "is_temporal", bool)():
            label = f" ({names[index]!r})" if names else ""
            raise ValueError(f"column {index}{label} of {name} holds {dtype}, not numbers")
    mixed = len(set(dtypes)) > 1 or not all(isinstance(dtype, np.dtype) for dtype in dtypes)
    if hasattr(frame, "iloc") and mixed and all(dtype.kind in "fiub" for dtype in dtypes):
        return frame.to_numpy(dtype=np.float64, na_value=np.nan)
    return frame.to_numpy()


def _to_numbers(values: Array, names: Names, name: str) -> Array:
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers")
    if values.dtype.kind not in "OUST":
        raise ValueError(f"{name} holds {values.dtype}, not numbers")
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        out = np.empty(values.shape)
    for (row, column), value in np.ndenumerate(values):
        try:
            missing = value is None or type(value).__name__ == "NAType"
            out[row, column] = np.nan if missing else float(value)
        except (TypeError, ValueError, OverflowError) as error:
            label = f" ({names[column]!r})" if names else ""
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(
                f"{name} has no number in row {row}, column {column}{label}: {error}"
            ) from None
    return out
