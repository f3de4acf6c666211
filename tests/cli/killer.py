"""`killer.py STATEMENT N COMMAND…` runs a command, and kills it at its Nth such SQL statement."""

import itertools
import os
import signal
import sqlite3
import sys

from dropedge_lab.cli.main import main

statement, fatal, *command = sys.argv[1:]
uses, connect = itertools.count(1), sqlite3.connect


def watch(sql):
    if sql.lstrip().startswith(statement) and next(uses) == int(fatal):
        os.kill(os.getpid(), signal.SIGKILL)


def watched(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(watch)
    return connection


sqlite3.connect = sqlite3.dbapi2.connect = watched
sys.exit(main(command))
