import hashlib

import yaml

SERVICE = """- name: service-{n}
  image: "registry.example/app:{n}.0"
  replicas: {replicas}
  ports: [80, 443, {port}]
  env:
    DEBUG: false
    RATIO: 0.{n}
"""


def run() -> dict:
    """Loads 118 KB of YAML, and dumps it again."""
    text = "".join(SERVICE.format(n=n, replicas=n % 7, port=8000 + n) for n in range(858))
    dumped = yaml.safe_dump(yaml.safe_load(text))
    return {"bytes": len(text), "end": dumped[-200:], "digest": hashlib.sha256(dumped.encode()).hexdigest()}
