"""A chat whose readers sync by cursor and miss nothing, on PostgreSQL or MySQL.

python chat.py postgresql://localhost/chat post lobby hello
python chat.py mysql://root@localhost/chat sync lobby 0
"""

import argparse
import os
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import redis

SCHEMA = (
    "CREATE TABLE IF NOT EXISTS rooms (name VARCHAR(190) PRIMARY KEY)",
    "CREATE TABLE IF NOT EXISTS messages "
    "(room VARCHAR(190), seq BIGINT, body TEXT, PRIMARY KEY (room, seq))",
)


class Message(NamedTuple):
    seq: int
    body: str


class Chat:
    """One connection to the database, for one thread."""

    def __init__(self, url: str, pawl: redis.Redis) -> None:
        self.pawl = pawl
        self.is_mysql = url.startswith("mysql:")
        self.database = connect_mysql(url) if self.is_mysql else connect_postgres(url)

    def run(self, statement: str, *values: object) -> list[Any]:
        with self.database.cursor() as cursor:
            cursor.execute(statement, values)
            return list(cursor.fetchall()) if cursor.description else []

    def create_tables(self) -> None:
        for statement in SCHEMA:
            self.run(statement)

    def lock(self, room: str) -> None:
        """Makes the room's row if it is new, and locks it until the transaction ends."""
        update = "DUPLICATE KEY UPDATE" if self.is_mysql else "CONFLICT (name) DO UPDATE SET"
        self.run(f"INSERT INTO rooms VALUES (%s) ON {update} name = rooms.name", room)

    def post(self, room: str, body: str) -> Message:
        self.run("BEGIN")
        try:
            # The lock comes before the number, so that messages commit in the order of theirs.
            self.lock(room)
            message = Message(self.pawl.incr(f"room:{room}"), body)
            self.run("INSERT INTO messages VALUES (%s, %s, %s)", room, *message)
        except BaseException:
            self.run("ROLLBACK")
            raise
        self.run("COMMIT")
        return message

    def sync(self, room: str, cursor: int) -> tuple[list[Message], int]:
        """The messages after `cursor`, and the cursor for next time."""
        # If no number has been taken since, the database need not be asked.
        if self.current(room) <= cursor:
            return [], cursor
        messages = self.after(room, cursor)
        # The highest number seen. `current` may be that of a message that has not committed yet.
        return messages, messages[-1].seq if messages else cursor

    def current(self, room: str) -> int:
        return int(self.pawl.get(f"room:{room}") or 0)

    def after(self, room: str, seq: int) -> list[Message]:
        query = "SELECT seq, body FROM messages WHERE room = %s AND seq > %s ORDER BY seq"
        return [Message(*row) for row in self.run(query, room, seq)]


def connect_postgres(url: str) -> Any:  # noqa: ANN401
    import psycopg

    return psycopg.connect(url, autocommit=True)


def connect_mysql(url: str) -> Any:  # noqa: ANN401
    import pymysql

    parts = urlsplit(url)
    return pymysql.connect(
        host=parts.hostname,
        port=parts.port or 3306,
        user=unquote(parts.username or ""),
        password=unquote(parts.password or ""),
        database=parts.path.lstrip("/"),
        autocommit=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Post to a room, or read what is new in it.")
    parser.add_argument("database", help="a postgresql:// or mysql:// URL")
    parser.add_argument("action", choices=["post", "sync"])
    parser.add_argument("room")
    parser.add_argument("value", help="the text to post, or the cursor of the last sync")
    args = parser.parse_args()
    chat = Chat(args.database, redis.from_url(os.environ.get("PAWL_URL", "redis://localhost:7412")))
    chat.create_tables()
    if args.action == "post":
        print(*chat.post(args.room, args.value))
        return
    messages, cursor = chat.sync(args.room, int(args.value))
    for message in messages:
        print(*message)
    print("cursor", cursor)


if __name__ == "__main__":
    main()
