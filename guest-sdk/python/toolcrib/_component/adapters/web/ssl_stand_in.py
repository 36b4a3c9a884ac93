"""Stands in for `_ssl`, the native part of `ssl`, so that the standard `ssl` module works on top of it.

A context only records its settings. The host makes the TLS connections, and always verifies the server.
A connection is refused if its context asks for a protection that the host would not give.
"""

import os
from typing import Any, NoReturn, Self

from ..sockets import NO_SOCKETS

# urllib3 warns unless the name starts this way, and refuses a version below 1.1.1.
OPENSSL_VERSION = "OpenSSL 3.0.0 (a stand-in: the host makes the TLS connections)"
OPENSSL_VERSION_INFO = _OPENSSL_API_VERSION = (3, 0, 0, 0, 0)
OPENSSL_VERSION_NUMBER = 0x30000000
_DEFAULT_CIPHERS = "DEFAULT"

HAS_SNI = HAS_ECDH = HAS_ALPN = HAS_TLSv1_2 = HAS_TLSv1_3 = True
HAS_NPN = HAS_SSLv2 = HAS_SSLv3 = HAS_TLSv1 = HAS_TLSv1_1 = HAS_PSK = HAS_PHA = False
HOSTFLAG_NEVER_CHECK_SUBJECT = 0x20

CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = range(3)
PROTOCOL_TLS, PROTOCOL_TLSv1, PROTOCOL_TLSv1_1, PROTOCOL_TLSv1_2 = range(2, 6)
PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER = 16, 17
PROTO_MINIMUM_SUPPORTED, PROTO_MAXIMUM_SUPPORTED = -2, -1
PROTO_SSLv3, PROTO_TLSv1, PROTO_TLSv1_1, PROTO_TLSv1_2, PROTO_TLSv1_3 = range(0x300, 0x305)
ENCODING_PEM, ENCODING_DER = 1, 2

OP_ALL, OP_NO_SSLv2, OP_LEGACY_SERVER_CONNECT, OP_IGNORE_UNEXPECTED_EOF = 0x80000050, 0, 0x4, 0x80
OP_NO_TICKET, OP_NO_COMPRESSION, OP_ENABLE_MIDDLEBOX_COMPAT = 1 << 14, 1 << 17, 1 << 20
OP_SINGLE_DH_USE, OP_SINGLE_ECDH_USE, OP_CIPHER_SERVER_PREFERENCE = 0, 0, 1 << 22
OP_NO_SSLv3, OP_NO_TLSv1, OP_NO_TLSv1_2, OP_NO_TLSv1_1, OP_NO_TLSv1_3 = (1 << bit for bit in range(25, 30))
OP_NO_RENEGOTIATION = 1 << 30

VERIFY_DEFAULT, VERIFY_CRL_CHECK_LEAF, VERIFY_CRL_CHECK_CHAIN, VERIFY_X509_STRICT = 0, 0x4, 0xC, 0x20
VERIFY_ALLOW_PROXY_CERTS, VERIFY_X509_TRUSTED_FIRST, VERIFY_X509_PARTIAL_CHAIN = 0x40, 0x8000, 0x80000

SSL_ERROR_SSL, SSL_ERROR_WANT_READ, SSL_ERROR_WANT_WRITE, SSL_ERROR_WANT_X509_LOOKUP = range(1, 5)
SSL_ERROR_SYSCALL, SSL_ERROR_ZERO_RETURN, SSL_ERROR_WANT_CONNECT, SSL_ERROR_EOF = range(5, 9)
SSL_ERROR_INVALID_ERROR_CODE = 10
ALERT_DESCRIPTION_HANDSHAKE_FAILURE, ALERT_DESCRIPTION_INTERNAL_ERROR = 40, 80

# A file of certificates that is at least this large is taken to list the public authorities, as certifi's
# does with over 200 KiB. The host trusts those too. A smaller file restricts trust to a chosen few.
_MIN_PUBLIC_BUNDLE = 64 << 10

_PURPOSES = {
    "1.3.6.1.5.5.7.3.1": (129, "serverAuth", "TLS Web Server Authentication"),
    "1.3.6.1.5.5.7.3.2": (130, "clientAuth", "TLS Web Client Authentication"),
}


class SSLError(OSError):
    library = "SSL"
    reason: str | None = None


class SSLCertVerificationError(SSLError, ValueError):
    reason = "CERTIFICATE_VERIFY_FAILED"
    verify_message = property(str)


class SSLZeroReturnError(SSLError): ...


class SSLWantReadError(SSLError): ...


class SSLWantWriteError(SSLError): ...


class SSLSyscallError(SSLError): ...


class SSLEOFError(SSLError): ...


class SSLSession: ...


def _refuse(*arguments: object, **options: object) -> NoReturn:
    raise PermissionError(NO_SOCKETS)


class MemoryBIO:
    read = write = write_eof = _refuse


class _SSLContext:
    # `ssl.SSLContext` wraps these in properties, and reaches them through the descriptors that slots have.
    __slots__ = (
        "__dict__",
        "_msg_callback",
        "maximum_version",
        "minimum_version",
        "options",
        "protocol",
        "verify_flags",
        "verify_mode",
    )

    _host_flags = 0
    _has_client_certificate = _trusts_public_authorities = _trusts_chosen_authorities = False
    keylog_filename = post_handshake_auth = sni_callback = None
    check_hostname: bool

    def __new__(cls, protocol: int) -> Self:
        self = super().__new__(cls)
        self.check_hostname = protocol == PROTOCOL_TLS_CLIENT
        for name, value in {
            "_msg_callback": None,
            "maximum_version": PROTO_MAXIMUM_SUPPORTED,
            "minimum_version": PROTO_TLSv1_2,
            "options": OP_ALL | OP_NO_SSLv3 | OP_NO_COMPRESSION,
            "protocol": protocol,
            "verify_flags": VERIFY_X509_TRUSTED_FIRST,
            "verify_mode": CERT_REQUIRED if self.check_hostname else CERT_NONE,
        }.items():
            vars(_SSLContext)[name].__set__(self, value)
        return self

    def load_cert_chain(self, certfile: Any, keyfile: Any = None, password: Any = None) -> None:
        self._has_client_certificate = True

    def set_default_verify_paths(self) -> None:
        self._trusts_public_authorities = True

    def load_verify_locations(self, cafile: Any = None, capath: Any = None, cadata: Any = None) -> None:
        if (os.path.getsize(cafile) if cafile else len(cadata or "")) >= _MIN_PUBLIC_BUNDLE:
            self._trusts_public_authorities = True
        else:
            self._trusts_chosen_authorities = True

    def unsupported_setting(self) -> str | None:
        """Describes the setting, if any, that a connection must not go ahead without."""
        settings: Any = self
        if self._has_client_certificate:
            return "a plugin cannot present a client certificate"
        if self._trusts_chosen_authorities and not self._trusts_public_authorities:
            return (
                "a plugin cannot choose which authorities to trust: remove that option, and have the "
                "operator add a private authority with `ca_file`"
            )
        if settings.minimum_version > PROTO_TLSv1_2:
            return "a plugin cannot require TLS 1.3"
        if settings.verify_flags & VERIFY_CRL_CHECK_LEAF:
            return "a plugin cannot require revocation lists"
        return None

    def _refuse_details(self, *arguments: object, **options: object) -> NoReturn:
        raise SSLError("the host makes a plugin's TLS connections, so only it has certificates and ciphers")

    get_ca_certs = cert_store_stats = get_ciphers = _refuse_details

    def _leave_to_the_host(self, value: object) -> None:
        """The host negotiates ciphers and protocols."""

    set_ciphers = set_ecdh_curve = load_dh_params = _leave_to_the_host
    _set_alpn_protocols = _set_npn_protocols = _leave_to_the_host
    _wrap_socket = _wrap_bio = _refuse


def txt2obj(txt: str, name: bool = False) -> tuple[int, str, str, str]:
    return *_PURPOSES[txt], txt


def get_default_verify_paths() -> tuple[str, str, str, str]:
    return "SSL_CERT_FILE", "", "SSL_CERT_DIR", ""


def RAND_status() -> bool:
    return True


def RAND_add(data: object, entropy: float) -> None:
    """The host's random numbers need no more entropy."""


RAND_bytes = os.urandom
nid2obj = _refuse
