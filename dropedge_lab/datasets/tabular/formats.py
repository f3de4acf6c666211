"""Tell a file's format by its suffix, and refuse by name those that are not tables."""

from pathlib import Path

from dropedge_lab.errors import InputError

PARQUET = (".parquet", ".parq", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MATRIX_MARKET = (".mtx", ".mm")
GRAPH_FILES = {".graphml": "GraphML", ".gml": "GML", ".gexf": "GEXF"}

_AS_CSV = "save the table as CSV or Parquet"
_AS_GRAPHML = "open it in NetworkX or Gephi, and save it as GraphML for dataset=file"
_AS_MATRIX = "load it, and save the matrix by scipy.io.mmwrite, or the edges as CSV"
_OTHERS = {
    ".numbers": ("a Numbers spreadsheet", "save the sheet as CSV"),
    ".zip": ("a zip archive", "unpack it"),
    ".tar .tgz .7z .rar .bz2 .xz .zst": ("a compressed archive", "unpack it"),
    ".npy": ("a NumPy array", "save an E×2 array as text, by numpy.savetxt"),
    ".npz": ("a NumPy archive", f"read a whole graph with dataset=npz, or {_AS_MATRIX}"),
    ".mat": ("a MATLAB file", _AS_MATRIX),
    ".pt .pth": ("a PyTorch file", "load it in Python, and use from_pyg"),
    ".pkl .pickle .gpickle": ("a pickle, which is never loaded", _AS_CSV),
    ".h5 .hdf5 .h5ad": ("an HDF5 file", _AS_CSV),
    ".feather .arrow": ("an Arrow (Feather) file", _AS_CSV),
    ".orc .avro": ("an ORC or Avro file", _AS_CSV),
    ".rds .rdata .rda": ("an R data file", _AS_CSV),
    ".dta .sav .sas7bdat": ("a Stata, SPSS or SAS file", _AS_CSV),
    ".db .sqlite .sqlite3": ("an SQLite database", _AS_CSV),
    ".json .jsonl .ndjson .cyjs": ("JSON", _AS_CSV),
    ".xml .xgmml": ("XML", "if it is GraphML or GEXF, end its name in .graphml or .gexf"),
    ".net .paj .pajek": ("a Pajek file", _AS_GRAPHML),
    ".adjlist .adj": ("an adjacency list", _AS_GRAPHML),
    ".metis": ("a METIS adjacency list", _AS_GRAPHML),
    ".dot .gv": ("a Graphviz DOT file", _AS_GRAPHML),
    ".g6 .s6": ("a graph6 or sparse6 file", _AS_GRAPHML),
    ".gdf .gephi .tlp .dl": ("a Gephi, Tulip or UCINET file", _AS_GRAPHML),
}
_NAMED = {suffix: about for suffixes, about in _OTHERS.items() for suffix in suffixes.split()} | {
    suffix: (f"a {name} file", "read it with dataset=file dataset.path=FILE")
    for suffix, name in GRAPH_FILES.items()
}


def suffix_of(path: Path) -> str:
    """In lower case, and without a last .gz, or the .gzip of pandas' examples."""
    return Path(path.name.lower().removesuffix(".gzip").removesuffix(".gz")).suffix


def refusal(path: Path) -> str:
    """The name of a format that is not a table, and a way on; or an empty string."""
    if suffix_of(path) not in _NAMED:
        return ""
    name, fix = _NAMED[suffix_of(path)]
    return f"{path} is {name}, by its suffix, and not a table; {fix}."


def existing_file(setting: str, given: object, *, or_folder: bool = False) -> Path:
    if not isinstance(given, str | Path) and type(given) is not int:
        raise InputError(f"{setting} must be the path of a file; got {given!r}.")
    path = Path(str(given)).expanduser()
    if not (path.is_file() or (or_folder and path.is_dir())):
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{setting} must be the path of a file; {path} {problem}.")
    return path


def parts_of(path: Path) -> list[Path]:
    """A file itself, or the parts in a folder, without such as Spark's _SUCCESS."""
    if not path.is_dir():
        return [path]
    files = (file for file in sorted(path.rglob("*")) if file.is_file())
    return [f for f in files if not any(name[0] in "._" for name in f.relative_to(path).parts)]
