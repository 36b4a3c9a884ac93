"""PyPI's and npm's protocols on a loopback server, for packages that a test makes."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile

UNCACHED = ("Cache-Control", "no-store")


def wheel(name, version, files, requires=()):
    """`files` maps paths to text. `INFO` in a path stands for the folder of metadata."""
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = files | {
        "INFO/METADATA": metadata + "".join(f"Requires-Dist: {it}\n" for it in requires),
        "INFO/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files["INFO/RECORD"] = "".join(f"{path},,\n" for path in [*files, "INFO/RECORD"])
    packed, info = io.BytesIO(), f"{name}-{version}.dist-info/"
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in files.items():
            content = text.replace("INFO/", info) if path == "INFO/RECORD" else text
            archive.writestr(path.replace("INFO/", info), content)
    return packed.getvalue()


def tarball(files, links=None):
    """`files` maps paths to text, and `links` maps paths to their targets."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
        for path, target in (links or {}).items():
            link = tarfile.TarInfo(f"package/{path}")
            link.type, link.linkname = tarfile.SYMTYPE, target
            archive.addfile(link)
    return packed.getvalue()


class PyPI:
    def __init__(self, web):
        self.web, self.links = web, {}
        self.env = {"PIP_EXTRA_INDEX_URL": f"{web.url}/simple"}

    def publish(self, name, version, files, requires=()):
        content, file = wheel(name, version, files, requires), f"{name}-{version}-py3-none-any.whl"
        links = self.links.setdefault(name, {})
        links[version] = f'<a href="/{file}#sha256={hashlib.sha256(content).hexdigest()}">{file}</a>'
        page = "".join(links.values()).encode()
        self.web.routes[f"/simple/{name.replace('_', '-')}/"] = lambda _: (
            200,
            [("Content-Type", "text/html"), UNCACHED],
            page,
        )
        self.web.routes[f"/{file}"] = lambda _: (200, [UNCACHED], content)


class Npm:
    """It serves the scope `@locked`."""

    def __init__(self, web, folder):
        self.web, self.versions = web, {}
        self.settings = folder / "npmrc"
        self.settings.write_text(f"@locked:registry={web.url}\n")

    def publish(self, manifest, files):
        name, version = manifest["name"], manifest["version"]
        content = tarball(files | {"package.json": json.dumps(manifest)})
        path = f"/{name}/-/{name.partition('/')[2]}-{version}.tgz"
        integrity = f"sha512-{base64.b64encode(hashlib.sha512(content).digest()).decode()}"
        versions = self.versions.setdefault(name, {})
        versions[version] = manifest | {"dist": {"tarball": self.web.url + path, "integrity": integrity}}
        listing = json.dumps({"name": name, "dist-tags": {"latest": version}, "versions": versions}).encode()
        self.web.routes[f"/{name.replace('/', '%2f')}"] = lambda _: (200, [], listing)
        self.web.routes[path] = lambda _: (200, [], content)
