"""A PostgreSQL and a MariaDB with new data, which run until the `with` ends."""

import contextlib
import glob
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator

import chat

# Debian keeps the servers off the PATH.
PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *glob.glob("/usr/lib/postgresql/*/bin")])
# PostgreSQL will not run as root.
USER = "nobody" if os.geteuid() == 0 else None


@contextlib.contextmanager
def server(init: str, serve: str, url: str, connect: Callable[[str], object]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        if USER:
            shutil.chown(folder, USER)
        with socket.create_server(("127.0.0.1", 0)) as free:
            places = {"folder": folder, "port": free.getsockname()[1]}

        def start(line: str) -> subprocess.Popen[bytes]:
            words, quiet = line.format(**places).split(), subprocess.DEVNULL
            return subprocess.Popen(
                words, cwd=folder, env={"PATH": PATH}, user=USER, stdout=quiet, stderr=quiet
            )

        assert start(init).wait() == 0, init
        process, url = start(serve), url.format(**places)
        try:
            while not answers(connect, url):
                assert process.poll() is None, serve
                time.sleep(0.1)
            yield url
        finally:
            process.terminate()
            process.wait()


def answers(connect: Callable[[str], object], url: str) -> bool:
    try:
        with connect(url):  # type: ignore[attr-defined]
            return True
    except Exception:
        return False


def postgres() -> contextlib.AbstractContextManager[str]:
    return server(
        "initdb --no-sync --auth=trust --username=chat --encoding=UTF8 {folder}/data",
        "postgres -D {folder}/data -k {folder} -h 127.0.0.1 -p {port} -F",
        "postgresql://chat@127.0.0.1:{port}/postgres",
        chat.connect_postgres,
    )


def mariadb() -> contextlib.AbstractContextManager[str]:
    return server(
        "mariadb-install-db --no-defaults --datadir={folder}/data",
        "mariadbd --no-defaults --datadir={folder}/data --socket={folder}/socket "
        "--bind-address=127.0.0.1 --port={port} --skip-grant-tables",
        "mysql://root@127.0.0.1:{port}/test",
        chat.connect_mysql,
    )
