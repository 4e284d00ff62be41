// The timeout and retry settings of the examples and the docs, while the sidecar restarts.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

import { createClient } from "redis";

const OUTAGE_MS = 2000;

/**
 * @param {import("node:test").TestContext} t
 * @param {string} data
 * @param {string} resp
 */
async function dev(t, data, resp) {
  const others = ["grpc", "http", "admin"].map((port) => `--${port}=127.0.0.1:0`);
  const flags = ["--output=json", "--log=error", `--data=${data}`, `--resp=${resp}`, ...others];
  const child = spawn("pawl", ["dev", ...flags]);
  t.after(() => child.kill("SIGKILL"));
  const [line] = await once(createInterface(child.stdout), "line");
  return { child, resp: JSON.parse(line).resp };
}

test("redis-py, ioredis and node-redis ride out a restart", async (t) => {
  const data = await mkdtemp(join(tmpdir(), "pawl-"));
  const { child, resp } = await dev(t, data, "127.0.0.1:0");
  const url = `redis://${resp}`;
  const client = createClient({ url, commandOptions: { timeout: 15_000 } }).on("error", () => {});
  await client.connect();
  t.after(() => client.destroy());
  const before = await client.incr("restart");

  const noticed = once(client, "error");
  child.kill("SIGKILL");
  await Promise.all([once(child, "exit"), noticed]);
  const options = { env: { ...process.env, PAWL_URL: url } };
  const [python, ioredis, after] = await Promise.all([
    promisify(execFile)("python", ["client.py"], options),
    promisify(execFile)(process.execPath, ["redis-client.mjs"], options),
    client.incr("restart"),
    setTimeout(OUTAGE_MS).then(() => dev(t, data, resp)),
  ]);
  t.after(() => rm(data, { recursive: true }));

  assert.ok(after > before);
  for (const { stdout } of [python, ioredis]) assert.match(stdout, /\nsnowflake \d{19}\n$/);
});
