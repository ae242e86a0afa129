"""The explorer: one HTML file that shows a map and its rows, offline or in a notebook."""

from csom.report._page import Report, write

__all__ = ["Report", "write"]
