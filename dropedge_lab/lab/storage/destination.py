"""Which MLflow to use, decided without importing it."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from dropedge_lab.errors import InputError
from dropedge_lab.lab.config.schema import Options
from dropedge_lab.lab.storage.ledger import Store

_SCHEMES = ("http", "https", "sqlite", "postgresql", "mysql", "mssql", "databricks")
# The ledger's name for the store's own MLflow.
LOCAL = "local"
# The packages of database drivers, where they are not named like the module.
_DRIVERS = {"psycopg2": "psycopg2-binary", "psycopg": "'psycopg[binary]'", "MySQLdb": "mysqlclient"}
# Where each figure records its trainings. They are by-products, and not the user's latest results.
FIGURE_EXPERIMENTS = {
    figure: f"figure_{figure}" for figure in ("losses", "backbones", "dropout", "layerwise")
}


@dataclass(frozen=True)
class Destination:
    """The store's own database, or the user's `remote`, which may hold credentials."""

    store: Store
    remote: str | None = field(repr=False)

    @classmethod
    def of(cls, options: Options) -> "Destination":
        remote = options.tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or None
        if remote and re.split("[+:]", remote)[0] not in _SCHEMES:
            raise InputError(
                "tracking_uri (or MLFLOW_TRACKING_URI) must be a server or a database, such as "
                "http://host:5000 or sqlite:///file.db. For a folder, use store."
            )
        login = re.search("://(.*)@", remote or "")
        if remote and login and not remote.startswith("sqlite") and re.search("[/?#]", login[1]):
            # Libraries would take a piece of the password for the host, and print it.
            raise InputError(
                "In tracking_uri's user and password, write / as %2F, ? as %3F and # as %23; "
                "after the host, write @ as %40."
            )
        destination = cls(Store(options.store), remote)
        if remote and not destination.is_server:
            _check_driver(remote)
        return destination

    @property
    def is_server(self) -> bool:
        """False for a database, which this process opens itself."""
        return self.uri.startswith(("http", "databricks"))

    @property
    def uri(self) -> str:
        return self.remote or sqlite_uri(self.store.mlflow_file)

    @property
    def target(self) -> str:
        """Its name in the ledger."""
        return self.public if self.remote else LOCAL

    @property
    def public(self) -> str:
        """The URI without its user, password and query."""
        if not self.remote or self.remote.startswith("sqlite"):
            return self.uri
        return re.sub("://.*@", "://", self.remote).partition("?")[0].rstrip("/")

    def redact(self, text: str) -> str:
        if not self.remote or self.remote.startswith("sqlite"):
            return text
        login = re.search("://(.*)@", self.remote)
        secrets = [self.remote.partition("?")[2]]
        if login:
            secrets += [login[1], login[1].partition(":")[2]]
        for secret in filter(None, secrets):
            for form in (secret, unquote(secret), quote(secret)):
                text = text.replace(form, "***")
        return text


def _check_driver(uri: str) -> None:
    """MLflow installs no database's driver. Find that out now, and not after the training."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        make_url(uri).get_dialect().import_dbapi()
    except ImportError as error:
        package = _DRIVERS.get(error.name or "", error.name)
        raise InputError(f"tracking_uri's database needs a driver: pip install {package}") from None
    except (ArgumentError, ValueError):
        raise InputError(
            "tracking_uri is not a database's address, such as postgresql://user@host/database."
        ) from None


def sqlite_uri(path: os.PathLike[str]) -> str:
    return "sqlite:///" + os.fspath(path).replace("%", "%25").replace("?", "%3F")
