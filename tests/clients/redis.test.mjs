// ioredis and node-redis, with their defaults.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Redis } from "ioredis";
import { createClient } from "redis";

const open = `redis://${process.env.TEST_RESP}`;
const guarded = `redis://:${process.env.TEST_TOKEN}@${process.env.TEST_GUARDED_RESP}`;

for (const [name, url] of Object.entries({ "with no token": open, "with the token": guarded })) {
  test(`ioredis works ${name}`, async (t) => {
    const pawl = new Redis(url);
    t.after(() => pawl.disconnect());

    const first = await pawl.incr("io");
    assert.equal(await pawl.incrby("io", 2), first + 2);
    assert.deepEqual(await pawl.multi().incr("io").get("io").exec(), [
      [null, first + 3],
      [null, `${first + 3}`],
    ]);
    assert.deepEqual(await pawl.pipeline().incr("io").exec(), [[null, first + 4]]);
    assert.match(/** @type {string} */ (await pawl.call("PAWL.SEGMENT", "order")), /^\d+$/);
    await assert.rejects(pawl.del("io"), /would repeat its values/);
    assert.equal(await pawl.quit(), "OK");
  });

  test(`node-redis works ${name}`, async (t) => {
    const pawl = await createClient({ url }).connect();
    t.after(() => pawl.destroy());

    const first = await pawl.incr("node");
    const together = await Promise.all([pawl.incrBy("node", 2), pawl.mGet(["node"])]);
    assert.deepEqual(together, [first + 2, [`${first + 2}`]]);
    assert.deepEqual(await pawl.multi().incr("node").get("node").exec(), [
      first + 3,
      `${first + 3}`,
    ]);
    await assert.rejects(pawl.decr("node"), /only rise/);
  });
}

test("Snowflake IDs reach JavaScript unrounded", async (t) => {
  const pawl = await createClient({ url: open }).connect();
  t.after(() => pawl.destroy());

  /** @type {string[]} */
  const wide = await pawl.sendCommand(["PAWL.SNOWFLAKE", "default", "1000"]);
  assert.equal(new Set(wide).size, 1000);
  assert.ok(Number.isSafeInteger(Number(await pawl.sendCommand(["PAWL.SNOWFLAKE", "js"]))));
});
