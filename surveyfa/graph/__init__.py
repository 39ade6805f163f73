"""The stages of a run: which function computes each result, and from which inputs.

A module binds only stages above it in the same file, or in an earlier module: `sample`, `exploration`,
`measurement`, `relations`, `market`.
"""
