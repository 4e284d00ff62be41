// The Node and Rust examples.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";

const { TEST_BIN, TEST_GRPC, TEST_HTTP } = process.env;
const printsEveryStep = /^next \d+\n.*\ncurrent \d+\n.*\nsnowflake \d{19}\n$/s;

test("the Node client runs", () => {
  const env = { PAWL_URL: `http://${TEST_HTTP}` };
  assert.match(`${execFileSync(process.execPath, ["client.mjs"], { env })}`, printsEveryStep);
});

test("the Rust client runs", () => {
  const env = { PAWL_ADDRESS: TEST_GRPC };
  assert.match(`${execFileSync(`${TEST_BIN}/examples/client`, { env })}`, printsEveryStep);
});

/**
 * Starts a replica of the chat service, and returns its address.
 * @param {import("node:test").TestContext} t
 * @param {string[]} peers
 */
async function replica(t, ...peers) {
  const args = ["--listen=127.0.0.1:0", ...peers.map((peer) => `--peers=${peer}`)];
  const chat = spawn(`${TEST_BIN}/examples/chat`, args, { env: { PAWL_ADDRESS: TEST_GRPC } });
  t.after(() => chat.kill("SIGKILL"));
  const [line] = await once(createInterface(chat.stdout), "line");
  return line.replace("listening on ", "");
}

test("a chat reader gets every message once and in order, while three replicas post", async (t) => {
  const others = [await replica(t), await replica(t)];
  const reader = await replica(t, ...others);
  const url = (/** @type {string} */ address) => `http://${address}/rooms/a%2Fb/messages`;

  /** @type {{seq: number, text: string}[][]} */
  const [sent, seen] = [[], []];
  const writers = [reader, ...others].map(async (address) => {
    for (let i = 0; i < 100; i++) {
      const response = await fetch(url(address), { method: "POST", body: `${i} via ${address}` });
      sent.push(await response.json());
    }
  });
  let cursor = 0;
  const sync = async () => {
    const synced = await (await fetch(`${url(reader)}?after=${cursor}`)).json();
    seen.push(...synced.messages);
    cursor = synced.cursor;
  };
  await Promise.all([
    ...writers,
    (async () => {
      while (sent.length < 300) await sync();
    })(),
  ]);
  await sync();

  assert.deepEqual(
    seen,
    sent.sort((a, b) => a.seq - b.seq),
  );
});
