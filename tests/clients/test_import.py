"""`pawl import redis`, from a real Redis and a real Redis Cluster."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from typing import Any

import redis

PAWL: Any = redis.Redis.from_url(f"redis://{os.environ['TEST_RESP']}")
FAR = 9_000_000_000


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


def until(is_so: Callable[[], object]) -> None:
    while True:
        with contextlib.suppress(redis.ConnectionError):
            if is_so():
                return
        time.sleep(0.05)


def run(url: str, *flags: str) -> tuple[bool, Any, str]:
    """Whether it succeeded, its report, and what it said besides."""
    command = ["pawl", "import", "redis", url, "--address", os.environ["TEST_GRPC"], "-o", "json"]
    ran = subprocess.run([*command, *flags], capture_output=True, text=True, check=False)
    return ran.returncode == 0, json.loads(ran.stdout or "null"), ran.stderr


class Import(unittest.TestCase):
    def start(self, *flags: str, password: str | None = None) -> tuple[Any, int]:
        folder, port = self.enterContext(tempfile.TemporaryDirectory()), free_port()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", *flags]
        server = self.enterContext(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
        self.addCleanup(server.terminate)
        client = redis.Redis("127.0.0.1", port, password=password)
        self.addCleanup(client.close)
        until(client.ping)
        return client, port

    def test_counters_are_copied_again_and_again_and_the_rest_is_reported(self) -> None:
        source, port = self.start()
        url, binary = f"redis://127.0.0.1:{port}", b"seq:\xac\xed"
        source.mset({"seq:big": FAR, "seq:small": 12, binary: 5, "other": 99})
        source.mset({"seq:name": "Ada", "seq:debt": -3})
        source.rpush("seq:list", 1)

        ok, report, _ = run(url, "--match", "seq:*", "--dry-run")
        self.assertEqual((ok, report["counters"], PAWL.get("seq:big")), (True, 3, b"0"))
        self.assertEqual(report["forecast"]["farAhead"], 1)
        self.assertEqual(report["forecast"]["largestJump"], "10000")

        ok, report, _ = run(url, "--match", "seq:*")
        left_out = {it["key"]: it["why"] for it in report["notCounters"]["first"]}
        self.assertEqual((ok, sorted(left_out)), (True, ["seq:debt", "seq:list", "seq:name"]))
        self.assertIn("negative", left_out["seq:debt"])
        keys = ["seq:big", "seq:small", binary, "other"]
        self.assertEqual([PAWL.incr(key) for key in keys], [FAR + 1, 13, 6, 1])

        source.incrby("seq:small", 100)
        self.assertTrue(run(url, "--match", "seq:*")[0])
        self.assertEqual([PAWL.incr(key) for key in keys], [FAR + 2, 113, 7, 2])

    def test_a_counter_that_pawl_cannot_hold_fails_the_run_but_not_the_others(self) -> None:
        source, port = self.start()
        source.mset({f"fits:{n}": n for n in range(500)} | {"huge": 2**62, "k" * 1025: 1})
        for flags in ["--dry-run"], []:
            ok, report, said = run(f"redis://127.0.0.1:{port}", *flags)
            self.assertEqual((ok, report["counters"], report["refused"]["count"]), (False, 500, 2))
            self.assertIn("maxValue", json.dumps(report["refused"]))
            self.assertIn("not whole", said)
        self.assertEqual(PAWL.incr("fits:499"), 500)

    def test_each_mistake_is_named_and_no_password_is_shown(self) -> None:
        _, port = self.start("--requirepass", "s3cret", password="s3cret")
        for url, cause in [
            (f"redis://:wrong-s3cret@127.0.0.1:{port}", "cannot reach Redis"),
            (f"redis://127.0.0.1:{port}", "NOAUTH"),
            (f"redis://:s3cret@127.0.0.1:{port}", "no key matches"),
            (f"redis://:s3cret@127.0.0.1:{free_port()}", "cannot reach Redis"),
            ("s3cret@localhost", "the URL must be like"),
        ]:
            ok, _, said = run(url)
            self.assertFalse(ok)
            self.assertIn(cause.lower(), said.lower())
            self.assertNotIn("s3cret", said)

    def test_every_master_of_a_cluster_is_read_unless_a_slot_is_moving(self) -> None:
        flags = ["--cluster-enabled", "yes", "--cluster-port"]
        nodes = [self.start(*flags, str(free_port())) for _ in range(3)]
        addresses = [f"127.0.0.1:{port}" for _, port in nodes]
        create = ["redis-cli", "--cluster", "create", *addresses, "--cluster-yes"]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL)
        until(lambda: all(node.cluster("INFO")["cluster_state"] == "ok" for node, _ in nodes))
        counters = {f"shard:{n}": 7 * n for n in range(20_000)}
        with redis.RedisCluster("127.0.0.1", nodes[0][1]) as cluster:
            cluster.mset_nonatomic(counters)

        ok, report, _ = run(f"redis://{addresses[1]}")
        self.assertEqual((ok, report["counters"]), (True, len(counters)))
        some = list(counters)[::7]
        self.assertEqual([int(it) for it in PAWL.mget(some)], [counters[key] for key in some])

        target = nodes[1][0].execute_command("CLUSTER", "MYID")
        nodes[0][0].execute_command("CLUSTER", "SETSLOT", 0, "MIGRATING", target)
        ok, _, said = run(f"redis://{addresses[1]}")
        self.assertFalse(ok)
        self.assertIn("being resharded", said)
