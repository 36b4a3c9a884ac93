import os
from urllib.error import HTTPError
from urllib.request import urlopen

from tenacity import RetryError, retry, retry_if_exception_type, stop_after_attempt, wait_exponential


@retry(retry=retry_if_exception_type(HTTPError), wait=wait_exponential(0.01), stop=stop_after_attempt(5))
def _fetch(path):
    with urlopen(os.environ["API_URL"] + path) as response:
        return response.read().decode()


@retry(wait=wait_exponential(0.01), stop=stop_after_attempt(3))
async def _hopeless():
    raise ValueError("still broken")


async def run() -> dict:
    """Retries a request with backoff, and gives up on a coroutine."""
    body = _fetch("/flaky")
    try:
        await _hopeless()
    except RetryError as error:
        gave_up = [error.last_attempt.attempt_number, str(error.last_attempt.exception())]
    return {"body": body, "waited": _fetch.statistics["idle_for"], "gave_up": gave_up}
