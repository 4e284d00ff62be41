"""The chat example, beside the ways of syncing that lose messages."""

import contextlib
import itertools
import os
import subprocess
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

import redis

import databases
from chat import Chat, Message

PAWL_URL = f"redis://{os.environ['TEST_RESP']}"
WRITERS, POSTS = 4, 150


class CurrentAsCursor(Chat):
    def sync(self, room: str, cursor: int) -> tuple[list[Message], int]:
        current = self.current(room)
        return [it for it in self.after(room, cursor) if it.seq <= current], current


class Unlocked(Chat):
    def lock(self, room: str) -> None:
        pass


def lost(kind: type[Chat], url: str) -> int:
    """How many messages a reader misses, if every tenth is slow to be stored."""
    room, syncs, numbers = f"{kind.__name__} {url}", 0, itertools.count()

    class Slow(kind):  # type: ignore[valid-type,misc]
        def run(self, statement: str, *values: object) -> object:
            if statement.startswith("INSERT INTO messages") and next(numbers) % 10 == 0:
                until = syncs + 10
                while syncs < until:
                    time.sleep(0.001)
            return super().run(statement, *values)

    def write(_: int) -> list[Message]:
        writer = Slow(url, redis.from_url(PAWL_URL))
        with writer.database, writer.pawl:
            return [writer.post(room, f"it's {index}") for index in range(POSTS)]

    reader, seen, cursor = kind(url, redis.from_url(PAWL_URL)), [], 0
    with reader.database, reader.pawl, ThreadPoolExecutor(WRITERS) as pool:
        reader.create_tables()
        writers, is_last = [pool.submit(write, index) for index in range(WRITERS)], False
        while not is_last:
            is_last = all(writer.done() for writer in writers)
            messages, cursor = reader.sync(room, cursor)
            seen += messages
            syncs += 1
    sent = {message for writer in writers for message in writer.result()}
    assert seen == sorted(sent.intersection(seen)), "each comes once, and in order"
    return len(sent) - len(seen)


class Syncing(unittest.TestCase):
    def check(self, database: contextlib.AbstractContextManager[str]) -> None:
        url = self.enterContext(database)
        self.assertEqual(lost(Chat, url), 0)
        self.assertGreater(lost(CurrentAsCursor, url), 0)
        self.assertGreater(lost(Unlocked, url), 0)

        def example(*words: str) -> str:
            command = [sys.executable, "chat.py", url, *words]
            return subprocess.check_output(command, env={"PAWL_URL": PAWL_URL}, text=True)

        posted = example("post", "lobby", "hello")
        self.assertEqual(example("sync", "lobby", "0"), f"{posted}cursor {posted.split()[0]}\n")

    def test_only_the_examples_way_loses_nothing_on_postgresql(self) -> None:
        self.check(databases.postgres())

    def test_only_the_examples_way_loses_nothing_on_mariadb(self) -> None:
        self.check(databases.mariadb())
