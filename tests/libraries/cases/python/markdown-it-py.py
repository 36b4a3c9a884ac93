from markdown_it import MarkdownIt

TEXT = """# Release *notes*

1. Faster "start-up" -- see [the guide](https://bücher.example/a b "Guide") &copy; 2024
2. ~~Slower~~ `builds` <script>alert(1)</script>
   > [Nested][ref] quote

| name | size |
| :--- | ---: |
| core | 12 |

```python
print("hi")
```

[ref]: https://bücher.example/ä?q=1
"""


def run() -> dict:
    """Renders Markdown with tables, references and typography."""
    parser = MarkdownIt("js-default", {"typographer": True})
    return {"html": parser.render(TEXT), "tokens": [[token.type, token.map] for token in parser.parse(TEXT)]}
