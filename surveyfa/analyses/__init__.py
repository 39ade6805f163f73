"""One subpackage per analysis, with its `result`, `compute` and `pages` modules."""
