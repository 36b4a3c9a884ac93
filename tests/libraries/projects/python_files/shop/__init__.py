"""A package with data, and with modules that only a call imports."""
