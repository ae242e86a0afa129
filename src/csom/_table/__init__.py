"""Sources of rows behind one interface: arrays, files read in chunks, sparse matrices and Dask."""

from csom._table.dense import Names, Table, add_results
from csom._table.intake import as_samples, as_table, column_names, is_dask

__all__ = ["Names", "Table", "add_results", "as_samples", "as_table", "column_names", "is_dask"]
