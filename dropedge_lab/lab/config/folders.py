"""Where config files are looked for. Of two with the same name, the user's wins."""

from collections.abc import Sequence
from pathlib import Path

from hydra import initialize_config_dir
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import SearchPathElement
from hydra.core.global_hydra import GlobalHydra

from dropedge_lab.lab.config.shipped import shipped

_USER = "command-line"


def config_loader(folders: Sequence[Path]) -> ConfigLoader:
    """Hydra's loader over the user's folders, then ours."""
    with initialize_config_dir(str(shipped("conf")), "dropedge-lab", version_base="1.3"):
        loader = GlobalHydra.instance().config_loader()
    search_path = loader.get_search_path()
    elements = search_path.get_path()
    assert isinstance(elements, list)
    main = [element.provider for element in elements].index("main")
    elements[main:main] = [SearchPathElement(_USER, str(folder)) for folder in folders]
    return type(loader)(search_path)  # type: ignore[call-arg]


def user_folders(loader: ConfigLoader) -> list[Path]:
    """The folders that were given as --config-dir."""
    return [Path(source.path) for source in loader.get_sources() if source.provider == _USER]
