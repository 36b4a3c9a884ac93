def word_count(text: str) -> dict[str, int]:
    """Counts the words in a text."""
    return {"words": len(text.split())}
