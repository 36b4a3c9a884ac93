"""Converts type hints to JSON Schemas, and to the functions that decode JSON values into those types.

Hints are read once, when the plugin is built. A call runs only the decoders. Start at `reader`.
"""
