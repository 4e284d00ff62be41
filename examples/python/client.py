"""Takes IDs with redis-py. Start `pawl dev`, then run `python client.py`."""

import os

import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

pawl = redis.Redis.from_url(
    os.environ.get("PAWL_URL", "redis://localhost:7412"),
    # Longer than the sidecar's deadline, so that a call ends in a value or in its cause.
    socket_timeout=5,
    # Rides out a restart of the sidecar. Without it, from_url gives a client that never retries.
    retry=Retry(ConstantBackoff(0.25), retries=60),
)

print("next", pawl.incr("inbox:42"))
print("last of three adjacent", pawl.incrby("inbox:42", 3))
print("current", int(pawl.get("inbox:42") or 0))

# A pipeline is one round trip.
members = pawl.pipeline()
for uid in (7, 8, 9):
    members.incr(str(uid))
print("one for each member", members.execute())

print("snowflake", int(pawl.execute_command("PAWL.SNOWFLAKE")))
