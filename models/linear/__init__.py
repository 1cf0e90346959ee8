"""The linear and tabular methods, in NumPy."""
