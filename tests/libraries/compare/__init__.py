"""Runs a use of a package natively and in a plugin, and compares the answers, for `scripts/check-libraries`.

To add a package, write `cases/LANGUAGE/NAME.py` or `.js` with one tool, `run`, and list it in
`cases/LANGUAGE.toml`. The tool takes no arguments. It finds the server of `server.py` in the variable
`API_URL`, and a key in `API_KEY`. Its description appears in the table.
"""
