"""Takes the small holes in the heap out of use, just before the snapshot.

A call then allocates from a few pages, and not from all over the snapshot, where it would copy each page.
"""

# Larger than the heap's holes usually are, so it is allocated above them.
_PROBE_SIZE = 4 << 20

_plugs: list[object] = []


def retire() -> None:
    # In CPython, an id is an address.
    top = id(bytes(_PROBE_SIZE))
    # Large holes are filled first, so that the plugs cannot use them. They are free again on return.
    large: list[object] = []
    for size, kept in ((4000, large), (200, _plugs), (24, _plugs), (2, _plugs)):
        while id(block := bytes(size)) < top:
            kept.append(block)
