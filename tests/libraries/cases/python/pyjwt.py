import os
from datetime import UTC, datetime

import jwt


def run() -> dict:
    """Signs and verifies HMAC tokens, and rejects expired and forged ones."""
    key = os.environ["API_KEY"]
    claims = {"sub": "zoë", "aud": "tools", "exp": datetime(2100, 1, 1, tzinfo=UTC)}
    token = jwt.encode(claims, key, "HS256", headers={"kid": "k1"})
    rejections = []
    for bad in [jwt.encode(claims | {"exp": 1700000000}, key), jwt.encode(claims, key[::-1])]:
        try:
            jwt.decode(bad, key, ["HS256"], audience="tools")
        except jwt.InvalidTokenError as error:
            rejections.append(repr(error))
    return {
        "token": token,
        "claims": jwt.decode(token, key, ["HS256"], audience="tools"),
        "rejections": rejections,
    }
