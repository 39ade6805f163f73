"""Item removal (`drop`), with a record of each step."""
