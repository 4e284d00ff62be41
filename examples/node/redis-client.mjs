// Takes IDs with ioredis. Start `pawl dev`, then run `node redis-client.mjs`.

import { Redis } from "ioredis";

const pawl = new Redis(process.env.PAWL_URL ?? "redis://localhost:7412", {
  // Rides out a restart of the sidecar, for up to 15 s.
  retryStrategy: () => 250,
  maxRetriesPerRequest: 60,
  // All calls share this connection, so one that waits for its owner stalls those behind it.
  // The name limits that wait to 2 s.
  connectionName: "example,deadline=2000",
});
pawl.on("error", (error) => console.error("reconnecting:", error.message));

console.log("next", await pawl.incr("inbox:42"));
console.log("last of three adjacent", await pawl.incrby("inbox:42", 3));
console.log("current", await pawl.get("inbox:42"));

const members = await Promise.all(["7", "8", "9"].map((uid) => pawl.incr(uid)));
console.log("one for each member", members);

console.log("snowflake", await pawl.call("PAWL.SNOWFLAKE"));
await pawl.quit();
