"""Picks the command, and turns errors into messages and exit statuses.

A command's module is imported only when it runs, so that `--help` answers at once.
"""

import atexit
import gc
import io
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module

from dropedge_lab import __version__
from dropedge_lab.cli.usage import COMMANDS, help_text
from dropedge_lab.errors import DropEdgeLabError, InputError, check_choice, exit_message
from dropedge_lab.lab.config.user_code import fresh_user_code, held_modules
from dropedge_lab.lab.execution.collector import put_off_collecting
from dropedge_lab.lab.execution.signals import outlive_standard_error, stopping_as_ctrl_c

# A message may quote a mistyped setting, and that may be a URI with a password or a token.
_CREDENTIALS = re.compile(r"(?<=://)\S+(?=@)|(?<=[?&])\w+=\S+")


@dataclass
class Call:
    """A command line, after the command's name."""

    arguments: list[str] = field(default_factory=list)
    config_dirs: list[str] = field(default_factory=list)
    multirun: bool = False


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 failed, 2 wrong input, 130 stopped by Ctrl-C, SIGTERM or SIGHUP."""
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] == "help" or {"-h", "--help"} & {*words}:
        print(help_text(), end="", file=sys.stdout if words else sys.stderr)
        return 0 if words else 2
    if words == ["--version"]:
        print(f"dropedge-lab {__version__}")
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Users' names need not fit the locale's encoding, and a file's need not be UTF-8.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    outlive_standard_error()
    if argv is None:
        put_off_collecting()
    try:
        command, call = _read(words)
        with stopping_as_ctrl_c(), fresh_user_code():
            status: int = import_module(f"dropedge_lab.cli.{command}").run(call)
            # The exit need not free each object, unless the user's may hold files to be flushed.
            if argv is None and not held_modules():
                atexit.register(gc.freeze)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (DropEdgeLabError, OSError) as error:
        print(f"dropedge-lab: {_CREDENTIALS.sub('***', str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except SystemExit as error:  # From a user's code; its status could pass for success.
        print(f"dropedge-lab: {exit_message(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        print("\nStopped.", *interrupt.args, file=sys.stderr)
        return 130


def _read(words: list[str]) -> tuple[str, Call]:
    call, rest = Call(), iter(words)
    for word in rest:
        flag, _, value = word.partition("=")
        if word in ("-m", "--multirun"):
            call.multirun = True
        elif flag in ("--config-dir", "-cd"):
            call.config_dirs.append(value or next(rest, ""))
            if not call.config_dirs[-1]:
                raise InputError("--config-dir needs a folder.")
        elif word.startswith("-"):
            raise InputError(f"There is no option {flag}; settings are written key=value.")
        else:
            call.arguments.append(word)
    first = call.arguments.pop(0).partition("=")[0] if call.arguments else ""
    command = check_choice("The command", first, COMMANDS)
    if call.multirun and command not in ("train", "sweep"):
        raise InputError(f"-m goes with train, not with {command}.")
    for key in ("store", "tracking_uri"):
        if len({w.lstrip("+") for w in call.arguments if w.lstrip("+").startswith(f"{key}=")}) > 1:
            raise InputError(
                f"{key} is given twice, and a command uses one. To join results, run `export "
                f"{key}=… output=a.zip` for each, then `report records=a.zip,b.zip`."
            )
    return command, call
