"""A loopback server that plays every host of a case. It is also an HTTP proxy, but forwards nothing."""

import contextlib
import json
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

LOOPBACK = "127.0.0.1"
TLS_HANDSHAKE = b"\x16"
NOT_FOUND = {"status": 404, "json": {"message": "Not Found"}}
# An HTTP library or the host chooses these, and the server's own code rarely does.
TRANSPORT_HEADERS = {
    *("accept", "accept-encoding", "accept-language", "sec-fetch-mode", "user-agent"),
    *("connection", "proxy-connection", "content-length", "transfer-encoding", "host"),
}


class Mock:
    """Answers from `replies`, and adds to `requests`. Its certificate is made in `folder`."""

    def __init__(self, hosts: list[str], folder: Path):
        self.replies, self.requests, self.hosts = {}, [], {LOOPBACK, *hosts}
        self.ca_file, self.tls = _certify(hosts, folder)
        self._server = _Server((LOOPBACK, 0), _Handler)
        self._server.mock = self
        self.port = self._server.server_port
        self.url = f"http://{LOOPBACK}:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    def finish_request(self, request, address):
        # A client may hang up, or refuse the certificate because it wanted another host.
        with contextlib.suppress(OSError):
            if request.recv(1, socket.MSG_PEEK) == TLS_HANDSHAKE:
                with self.mock.tls.wrap_socket(request, server_side=True) as secured:
                    _Handler(secured, address, self)
            else:
                _Handler(request, address, self)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.server.finish_request(self.connection, self.client_address)
        self.close_connection = True

    def answer(self):
        mock, url, body = self.server.mock, urlsplit(self.path), self._body()
        host = urlsplit(f"//{self.headers['Host']}").hostname
        if host not in mock.hosts:
            self.close_connection = True
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        mock.requests.append(
            {
                "request": f"{self.command} {host}{url.path}",
                "query": parse_qs(url.query, keep_blank_values=True),
                "headers": {name: headers[name] for name in headers.keys() - TRANSPORT_HEADERS},
                "body": body.decode(errors="backslashreplace"),
            }
        )
        reply = mock.replies.get(f"{self.command} {url.path}", NOT_FOUND)
        content = (json.dumps(reply["json"]) if "json" in reply else reply["text"]).encode()
        self.send_response(reply.get("status", 200))
        self.send_header("Content-Type", reply.get("type", "application/json"))
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def log_message(self, *_):
        """Keeps the output clean."""


def _certify(hosts: list[str], folder: Path) -> tuple[Path, ssl.SSLContext]:
    """Makes an authority, and a certificate from it for `hosts`."""

    def make(name, extensions, *signer):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        added = [part for extension in extensions for part in ("-addext", extension)]
        command = ["openssl", "req", "-x509", "-days", "1", "-subj", f"/CN={name}", "-out", f"{name}.pem"]
        subprocess.run([*command, *key, *added, *signer], cwd=folder, capture_output=True, check=True)

    folder.mkdir(parents=True, exist_ok=True)
    make("ca", ["keyUsage=keyCertSign"])
    names = ",".join([f"IP:{LOOPBACK}", *(f"DNS:{host}" for host in hosts)])
    extensions = [f"subjectAltName={names}", "basicConstraints=CA:FALSE"]
    make("mock", extensions, "-CA", "ca.pem", "-CAkey", "ca.key")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "mock.pem", folder / "mock.key")
    return folder / "ca.pem", tls
