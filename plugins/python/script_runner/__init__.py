"""Compiles and runs one script, and reports its outcome. Start reading at `runner`.

A script's calls must be cheap, so this package uses some private parts of the SDK. Build it with the
release of toolcrib that it came with.
"""
