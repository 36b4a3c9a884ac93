from collections.abc import Callable


def _adder(amount: int) -> Callable[..., dict[str, int]]:
    def add(value: int, times: int = 1) -> dict[str, int]:
        return {"sum": value + amount * times}

    add.__doc__ = f"Adds {amount} to a value, some number of times."
    return add


globals().update({f"add_{amount}": _adder(amount) for amount in range(1, 50)})


def word_count(text: str) -> dict[str, int]:
    """Counts the words in a text."""
    return {"words": len(text.split())}
