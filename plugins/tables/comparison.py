"""The differences between two versions of a table, found one column at a time to save memory."""

import itertools
import operator
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any, TypeAlias

import columns
from columns import Column, without_marker
from inference import infer
from numerals import SEPARATOR
from table import Table

_Rewrite: TypeAlias = Callable[[str], str]
_ABSENT = -1


class _Version:
    def __init__(self, side: str, table: Table, key: list[str]) -> None:
        if missing := [name for name in key if name not in table.columns]:
            raise ValueError(f"`{side}` has no column `{missing[0]}`; it has {', '.join(table.columns)}")
        self.side, self.table, self.key = side, table, key
        self.columns: dict[str, Column] = {it.name: it for it in columns.load(table, table.columns)}
        self.rows = self.columns[key[0]].rows
        # For the columns that are numbers of one unit in both versions.
        self.to_plain: dict[str, _Rewrite] = {}

    def cells(self, name: str) -> Iterator[str]:
        return self.columns[name].cells(self.to_plain.get(name, without_marker))

    def keys(self) -> Iterator[str]:
        if len(self.key) == 1:
            return self.cells(self.key[0])
        return map(SEPARATOR.join, zip(*map(self.cells, self.key), strict=True))

    def duplicate_error(self) -> ValueError:
        [(key, _)] = Counter(self.keys()).most_common(1)
        shown = key.replace(SEPARATOR, ", ")
        return ValueError(f"`{self.side}` has two rows with the key {shown}; add a column to `key`")

    def records(self, positions: list[int], names: Iterable[str]) -> list[dict[str, str]]:
        picked = {name: self.columns[name].pick(positions) for name in names}
        return [dict(zip(picked, row, strict=True)) for row in zip(*picked.values(), strict=True)]


def compare(before: Table, after: Table, key: list[str], limit: int) -> dict[str, Any]:
    """Cells are reported as written, but a number that is only written differently has not changed."""
    old, new = _Version("before", before, key), _Version("after", after, key)
    shared = [name for name in before.columns if name in new.columns]
    identical = {name for name in shared if old.columns[name].chunks == new.columns[name].chunks}
    for name in shared:
        if name not in identical:
            _align_numbers(old, new, name)
    partners, is_added = _match(old, new)
    is_in_order = partners == array("i", range(old.rows))

    is_changed = bytearray(old.rows)
    changes: dict[int, dict[str, Any]] = {}
    for name in shared:
        if name in key or (name in identical and is_in_order):
            continue
        positions = _differences(old, new, name, partners, is_in_order)
        for position in positions:
            is_changed[position] = True
        first = positions[:limit].tolist()
        was, now = old.columns[name].pick(first), new.columns[name].pick([partners[it] for it in first])
        for position, old_cell, new_cell in zip(first, was, now, strict=True):
            changes.setdefault(position, {})[name] = {"from": old_cell, "to": new_cell}

    changed = sorted(changes)[:limit]
    removed = _where(map(_ABSENT.__eq__, partners))
    return {
        "counts": {"added": is_added.count(1), "removed": len(removed), "changed": is_changed.count(1)},
        "added_columns": [name for name in after.columns if name not in old.columns],
        "removed_columns": [name for name in before.columns if name not in new.columns],
        "added": new.records(_where(is_added)[:limit].tolist(), new.columns),
        "removed": old.records(removed[:limit].tolist(), old.columns),
        "changed": [
            {"key": identity, "cells": changes[position]}
            for position, identity in zip(changed, old.records(changed, key), strict=True)
        ],
    }


def _align_numbers(old: _Version, new: _Version, name: str) -> None:
    was, now = (infer(version.columns[name], version.table) for version in (old, new))
    if not (was.notation and now.notation):
        for version, kind in ((old, was), (new, now)):
            version.table.notes += kind.remarks() if kind.doubt else []
    elif len({was.notation.unit, now.notation.unit} - {""}) < 2:
        old.to_plain[name], new.to_plain[name] = was.notation.plain, now.notation.plain


def _match(old: _Version, new: _Version) -> tuple["array[int]", bytearray]:
    """Returns the position in `new` of each old row, and for each new row whether it was added."""
    index = dict(zip(new.keys(), itertools.count()))
    if len(index) < new.rows:
        del index
        raise new.duplicate_error()
    # Each match is removed from the index, so what remains was added.
    partners = array("i", map(index.pop, old.keys(), itertools.repeat(_ABSENT)))
    is_added = bytearray(new.rows)
    for position in index.values():
        is_added[position] = True
    del index
    # The second of two equal keys finds no match, so only a table with unmatched rows can have them.
    if _ABSENT in partners and len(set(old.keys())) < old.rows:
        raise old.duplicate_error()
    return partners, is_added


def _differences(
    old: _Version, new: _Version, name: str, partners: "array[int]", is_in_order: bool
) -> "array[int]":
    """Returns the positions of the old rows whose cell in this column has changed."""
    counterparts = new.cells(name)
    if not is_in_order:
        # The extra cell is the one at `_ABSENT`.
        counterparts = map([*counterparts, ""].__getitem__, partners)
    (was, was_again), (now, now_again) = itertools.tee(old.cells(name)), itertools.tee(counterparts)
    unequal = itertools.compress(zip(itertools.count(), was, now), map(operator.ne, was_again, now_again))
    are_numbers = name in old.to_plain
    return array(
        "i",
        (
            position
            for position, old_cell, new_cell in unequal
            if partners[position] != _ABSENT
            and not (are_numbers and old_cell and new_cell and Decimal(old_cell) == Decimal(new_cell))
        ),
    )


def _where(flags: Iterable[object]) -> "array[int]":
    return array("i", itertools.compress(itertools.count(), flags))
