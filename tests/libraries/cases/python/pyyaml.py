import yaml

TEXT = """
defaults: &defaults {retries: 3, ratio: 1.5e+3, enabled: yes, mask: 0x1F}
jobs:
  - <<: *defaults
    name: "Zürich \\u2603"
    since: 2024-02-29 12:00:00+01:00
    script: |
      make
      make test
    note: >-
      folded
      text
---
[~, !!binary aGk=, 1:30]
"""


def run() -> dict:
    """Loads and dumps documents with anchors, tags and dates, and reports a syntax error."""
    documents = list(yaml.safe_load_all(TEXT))
    try:
        yaml.safe_load("a: [1, 2\nb: 3")
    except yaml.YAMLError as error:
        failure = str(error)
    return {"loaded": repr(documents), "dumped": yaml.safe_dump_all(documents), "failure": failure}
