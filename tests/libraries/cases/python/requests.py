import os

import requests
from requests.adapters import HTTPAdapter, Retry

API_URL = os.environ.get("API_URL", "")
session = requests.Session()
session.mount("http://", HTTPAdapter(max_retries=Retry(total=3, status_forcelist=[503])))


def run() -> dict:
    """A session with JSON, forms, cookies, redirects, retries, gzip and an error status."""
    posted = requests.post(f"{API_URL}/echo", params={"q": "café & tea"}, json={"n": [1, None]}, timeout=20)
    login = session.post(f"{API_URL}/login", data={"user": "ada"}, auth=("ada", "pw"))
    with session.get(f"{API_URL}/article", stream=True) as page:
        lines = list(page.iter_lines(decode_unicode=True))
    try:
        session.get(f"{API_URL}/missing").raise_for_status()
    except requests.HTTPError as error:
        failure = str(error)
    return {
        "posted": posted.json(),
        "login": [login.json(), login.url, [step.status_code for step in login.history]],
        "cookies": session.cookies.get_dict(),
        "retried": session.get(f"{API_URL}/flaky").json(),
        "compressed": session.get(f"{API_URL}/compressed").json(),
        "page": [page.encoding, lines[:3]],
        "failure": failure,
    }
