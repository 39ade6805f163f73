"""Output files: reports in each format, scores and the results JSON."""

SLIDE_TEMPLATE = "template.pptx"
