"""The format-independent document model: text, tables and charts as data."""
