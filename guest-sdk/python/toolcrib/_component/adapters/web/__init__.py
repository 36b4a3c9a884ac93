"""Sends the requests of Python's HTTP clients through the host.

Each client is given an in-memory connection in place of a socket. It writes HTTP/1.1 to that and reads
HTTP/1.1 back, so its own cookies, redirects, retries, authentication and decoding all run unchanged.
`channel` is that connection, and each `for_` module fits it to one family of clients.
"""
