"""Statistical kernels on NumPy arrays, independent of files, labels and languages."""
