"""Lets a plugin read its own files: the project's, its dependencies' and the standard library's.

`layer` wraps `open` and the functions of `os`. `paths` decides whether a path means one of those files
or belongs to a granted directory. A `stores.Store` then serves it: from the build's mounts, or in a
call from the archive that `packing` has put in the snapshot.
"""
