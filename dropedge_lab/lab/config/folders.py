"""Where config files are looked for, and whose file wins when two have the same name.

The user's file wins, so that shipping a new name never changes what an old command does. The
exception is the names in reserved_names.txt, where the shipped file has always won.
"""

from collections.abc import Sequence
from pathlib import Path

from hydra import initialize_config_dir
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.sources_registry import SourcesRegistry
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import SearchPathElement
from hydra.core.global_hydra import GlobalHydra

from dropedge_lab.lab.config.shipped import shipped

_RESERVED = frozenset(Path(__file__).with_name("reserved_names.txt").read_text().splitlines()[1:])
_USER = "command-line"


def is_reserved(name: str) -> bool:
    """Whether the shipped file of a name such as `model/gcn` wins over the user's."""
    return name.removesuffix(".yaml") in _RESERVED


def config_loader(folders: Sequence[Path]) -> ConfigLoader:
    """Hydra's loader over the reserved files, then the user's folders, then our other files."""
    conf = shipped("conf")
    with initialize_config_dir(str(conf), "dropedge-lab", version_base="1.3"):
        loader = GlobalHydra.instance().config_loader()
    SourcesRegistry.instance().register(_ReservedFiles)
    search_path = loader.get_search_path()
    elements = search_path.get_path()
    assert isinstance(elements, list)
    main = [element.provider for element in elements].index("main")
    elements[main:main] = [
        SearchPathElement("reserved", f"{_ReservedFiles.scheme()}://{conf}"),
        *(SearchPathElement(_USER, str(folder)) for folder in folders),
    ]
    return type(loader)(search_path)  # type: ignore[call-arg]


def user_folders(loader: ConfigLoader) -> list[Path]:
    """The folders that were given as --config-dir."""
    return [Path(source.path) for source in loader.get_sources() if source.provider == _USER]


class _ReservedFiles(FileConfigSource):
    @staticmethod
    def scheme() -> str:
        return "dropedge-lab-reserved"

    def is_config(self, config_path: str) -> bool:
        return is_reserved(config_path) and super().is_config(config_path)
