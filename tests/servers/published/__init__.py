"""Runs published MCP servers natively and as plugins, and compares them, for `scripts/check-servers`.

To add a server, write `cases/NAME.toml`. `Case` in `cases.py` describes its keys.
"""
