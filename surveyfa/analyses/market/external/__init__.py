"""External preference mapping, where preferences and attribute ratings come from separate samples."""
