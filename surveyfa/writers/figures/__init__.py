"""Matplotlib figures, drawn without pyplot and positioned in points, so that no layout pass is needed."""
