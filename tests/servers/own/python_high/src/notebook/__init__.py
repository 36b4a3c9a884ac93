"""A server on the high-level API of SDK 2, as a package with a script."""
