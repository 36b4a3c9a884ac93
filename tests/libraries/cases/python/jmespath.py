import jmespath

QUERIES = [
    "machines[?state=='running' && cpu > `2`].{id: id, zone: tags.zone}",
    "max_by(machines, &cpu).id",
    "sort_by(machines, &tags.zone)[-3:].id | join(', ', @)",
    "sum(machines[].disks[].gb)",
]


def run() -> dict:
    """Filters, projections and functions over nested JSON."""
    machines = [
        {
            "id": f"m-{n}",
            "state": "running" if n % 3 else "stopped",
            "cpu": n * 5 % 8,
            "tags": {"zone": "abc"[n % 3]},
            "disks": [{"gb": 10 * n}, {"gb": 8}],
        }
        for n in range(20)
    ]
    return {query: jmespath.search(query, {"machines": machines}) for query in QUERIES}
