import os

import urllib3

pool = urllib3.PoolManager(retries=urllib3.Retry(total=4, status_forcelist=[503]), timeout=20)


def run() -> dict:
    """A pool with multipart forms, redirects, retries, gzip and streaming."""
    url = os.environ["API_URL"]
    fields = {"town": "Zürich", "report": ("q1.csv", b"a,b\n1,2\n", "text/csv")}
    retried = pool.request("GET", f"{url}/flaky")
    page = pool.request("GET", f"{url}/article", preload_content=False)
    return {
        "page": [page.headers["content-type"], len(b"".join(page.stream(1024)))],
        "form": pool.request("POST", f"{url}/echo", fields=fields, multipart_boundary="fixed").json(),
        "followed": pool.request("GET", f"{url}/moved").json(),
        "unfollowed": pool.request("GET", f"{url}/moved", redirect=False).status,
        "retried": [retried.json(), [attempt.status for attempt in retried.retries.history]],
        "compressed": urllib3.request("GET", f"{url}/compressed", headers={"Accept-Encoding": "gzip"}).json(),
    }
