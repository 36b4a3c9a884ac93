from packaging.licenses import canonicalize_license_expression
from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename
from packaging.version import Version


def run() -> dict:
    """Sorts versions, and evaluates a requirement, a marker and a wheel's name."""
    versions = ["2.0", "1.10.post1", "1.9", "2.0rc1", "1!0.1", "1.10.dev3", "1.11+local.7"]
    requirement = Requirement(
        "Demo[fast,cli] >=1.9, !=1.10.*, <3 ; python_version >= '3.9' and extra == 'web'"
    )
    name, version, _, tags = parse_wheel_filename("demo_pkg-1.2-cp311.cp312-abi3-win_amd64.whl")
    return {
        "sorted": sorted(versions, key=Version),
        "allowed": list(requirement.specifier.filter(versions)),
        "applies": [requirement.marker.evaluate({"extra": extra}) for extra in ["web", "gui"]],
        "wheel": [name, str(version), sorted(map(str, tags))],
        "license": canonicalize_license_expression("mit or (apache-2.0 with llvm-exception)"),
    }
