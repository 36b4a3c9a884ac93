"""Connects urllib3 to the host, and with it requests, botocore and the libraries built on them."""

from typing import Any

from .channel import ConnectTimeoutError, NotConnectedError, RefusedError
from .host_socket import HostSocket


def adapt(urllib3: Any) -> None:
    urllib3.util.connection.create_connection = HostSocket
    # This asks whether an idle connection has been dropped, or has a `100 Continue`. Neither happens.
    urllib3.util.wait.wait_for_socket = lambda sock, read=False, write=False, timeout=None: write
    _report_connection_errors(urllib3)
    _never_retry_refusals(urllib3)


def _report_connection_errors(urllib3: Any) -> None:
    """The host connects only when the response is read, where urllib3 would report a broken connection."""
    connection = urllib3.connection.HTTPConnection
    getresponse = connection.getresponse

    def get_response_from_host(self: Any) -> object:
        try:
            return getresponse(self)
        except NotConnectedError as error:
            raise urllib3.exceptions.NewConnectionError(self, str(error)) from error
        except ConnectTimeoutError as error:
            raise urllib3.exceptions.ConnectTimeoutError(self, str(error)) from error

    connection.getresponse = get_response_from_host


def _never_retry_refusals(urllib3: Any) -> None:
    increment = urllib3.Retry.increment

    def increment_unless_refused(self: Any, *arguments: object, **options: Any) -> object:
        error = options.get("error")
        causes = (error.__cause__, *error.args) if error else ()
        if self.total is not False and any(isinstance(cause, RefusedError) for cause in causes):
            self = self.new(total=0)
        return increment(self, *arguments, **options)

    urllib3.Retry.increment = increment_unless_refused
