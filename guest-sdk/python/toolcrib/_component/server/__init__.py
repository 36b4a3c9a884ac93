"""Runs an existing MCP server, on its real SDK, as a plugin.

`build` finds the server's `entry_point`, `start`s it and lists its tools as a `client` would. The server
then waits for its next request, so `loop` can leave it running for the snapshot, and `calls` resumes it.

`variables` and `files` watch what the server uses, to learn what to grant and whether the snapshot still
applies. `libraries` and `native` adapt what servers import. `source` and `notes` warn of what will not work.
"""
