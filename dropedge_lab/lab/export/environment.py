"""What a reader installs: the libraries that the runs and the user's code need, and this package.

The package travels as a wheel, since naming its repository or commit could name the authors.
"""

import hashlib
import io
import re
import sys
import tomllib
from base64 import urlsafe_b64encode
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import distribution, packages_distributions
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from dropedge_lab import __version__
from dropedge_lab.lab.config.imports import imports_in
from dropedge_lab.lab.config.shipped import shipped
from dropedge_lab.lab.config.sources import CLASS_NAME, Sources
from dropedge_lab.lab.storage.inventory import Listing
from dropedge_lab.records import Record

WHEEL = f"dropedge_lab-{__version__}-py3-none-any.whl"
_INFO = f"dropedge_lab-{__version__}.dist-info"
_PACKAGE = Path(__file__).parents[2]
# The libraries that our own code imports only for the settings and classes with these words.
_ON_DEMAND = {"pyg": "torch_geometric", "trees": "lightgbm"}


def requirements(
    sources: Sequence[Sources], records: Sequence[Record], listings: Mapping[str, Listing]
) -> tuple[str, list[str]]:
    """requirements.txt, with the latest run's versions or else today's; and what it lacks."""
    pins, notes, installed = {}, [], packages_distributions()
    for module in sorted(_imported(sources, records)):
        if module not in installed:
            notes.append(f"The code may import {module}, whose package is not in requirements.txt.")
        for each in map(distribution, installed.get(module, ())):
            pins[each.name.lower()] = each.version
            if each.read_text("direct_url.json") and "conda" not in str(
                each.read_text("INSTALLER")
            ):
                notes.append(f"{each.name} came from a folder or an address; pip may not find it.")
    own = (listings.get(record.run_id) for record in sorted(records, key=lambda r: -r.time))
    # An earlier release's libraries need not suit this one.
    if latest := next((each for each in own if each and each.version == __version__), None):
        pins |= dict(each.split() for each in latest.libraries.split(", "))
    pins.pop("python", None)
    # A build's label, as in 2.13.0+cpu, is on no ordinary index.
    lines = [f"{name}=={version.partition('+')[0]}\n" for name, version in sorted(pins.items())]
    return "".join([f"./{WHEEL}\n", *lines]), notes


def versions(records: Sequence[Record], listings: Mapping[str, Listing]) -> str:
    counts: Counter[str] = Counter()
    for record in records:
        libraries = "No versions: they failed or were trained from another store."
        if (listing := listings.get(record.run_id)) and listing.libraries:
            libraries = f"dropedge-lab {listing.version}, {listing.libraries}"
        counts[f"{record.hardware or 'unknown hardware'}\n" + libraries.replace(", ", "\n")] += 1
    return "\n".join(f"# {n:,} of the trainings, on {each}\n" for each, n in counts.most_common())


def package_files() -> dict[str, bytes]:
    """This package as it runs, under the names that it has in a wheel."""
    plugin = "hydra_plugins/dropedge_lab_sweeper.py"
    files = {plugin: (_PACKAGE.parent / plugin).read_bytes()}
    folders = {"": _PACKAGE, "conf/": shipped("conf"), "sweeps/": shipped("sweeps")}
    for place, folder in folders.items():
        for path in folder.rglob("*"):
            name = path.relative_to(folder).as_posix()
            if path.is_file() and not re.search(r"__pycache__|(^|/)\.", name):
                files[f"dropedge_lab/{place}{name}"] = path.read_bytes()
    return files


def wheel(files: Mapping[str, bytes]) -> bytes:
    members = {**files, **{f"{_INFO}/{name}": text.encode() for name, text in _metadata()}}
    record = ""
    for name, content in members.items():
        digest = urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        record += f"{name},sha256={digest},{len(content)}\n"
    members[f"{_INFO}/RECORD"] = f"{record}{_INFO}/RECORD,,\n".encode()
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in sorted(members):
            archive.writestr(bare_member(name), members[name])
    return packed.getvalue()


def bare_member(name: str) -> ZipInfo:
    """A file in a zip with no owner, and a fixed date that gives no time zone away."""
    member = ZipInfo(name)
    member.external_attr, member.compress_type = 0o100644 << 16, ZIP_DEFLATED
    return member


def _metadata() -> Iterator[tuple[str, str]]:
    root = shipped("conf").parent
    if root != _PACKAGE:  # A checkout, which may have changed since it was installed.
        project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
        python, needs = project["requires-python"], project["dependencies"]
        yield "licenses/LICENSE", (root / "LICENSE").read_text("utf-8")
    else:
        own = distribution("dropedge-lab")
        python = own.metadata["Requires-Python"]
        needs = [each for each in own.requires or () if "extra ==" not in each]
        yield "licenses/LICENSE", own.read_text("licenses/LICENSE") or ""
    lines = ["Metadata-Version: 2.1", "Name: dropedge-lab", f"Version: {__version__}"]
    lines += [f"Requires-Python: {python}", *(f"Requires-Dist: {each}" for each in needs)]
    yield "METADATA", "\n".join(lines) + "\n"
    yield "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    yield "entry_points.txt", "[console_scripts]\ndropedge-lab = dropedge_lab.cli.main:main\n"


def _imported(sources: Sequence[Sources], records: Sequence[Record]) -> set[str]:
    """The top-level modules that the user's code imports or their settings name, but their own."""
    files = [(Path(name), content) for each in sources for name, content in each.files.items()]
    code = [(path, content) for path, content in files if path.suffix == ".py"]
    texts = [content.decode(errors="replace") for _, content in files]
    text = "\n".join([*texts, *{record.command for record in records}])
    names = [name for _, content in code for name in imports_in(content)]
    names += [name for name in CLASS_NAME.findall(text) if not name.isidentifier()]
    names += [module for word, module in _ON_DEMAND.items() if word in text.lower()]
    own = {Path(path.parts[1]).stem for path, _ in code}
    tops = {re.split("[.:]", name)[0] for name in names}
    return {*filter(str.isidentifier, tops)} - {*own, *sys.stdlib_module_names, "dropedge_lab"}
