// The Node, Rust, Go and Java examples.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

const { TEST_BIN, TEST_GRPC, TEST_HTTP, TEST_RESP } = process.env;
const printsEveryStep = /^next \d+\n.*\ncurrent \d+\n.*\nsnowflake \d{19}\n$/s;

test("the Node client runs", () => {
  const env = { PAWL_URL: `http://${TEST_HTTP}` };
  assert.match(`${execFileSync(process.execPath, ["client.mjs"], { env })}`, printsEveryStep);
});

test("the Rust client runs", () => {
  const env = { PAWL_ADDRESS: TEST_GRPC };
  assert.match(`${execFileSync(`${TEST_BIN}/examples/client`, { env })}`, printsEveryStep);
});

for (const [language, program, words, settings] of [
  ["Go", "go", ["run", "client.go"], { PAWL_ADDRESS: TEST_RESP }],
  ["Java", "java", ["Client.java"], { PAWL_URL: `http://${TEST_HTTP}` }],
]) {
  test(`the ${language} client runs`, () => {
    const printed = `${execFileSync(program, words, { env: { ...process.env, ...settings } })}`;
    assert.match(printed, printsEveryStep);
    assert.match(printed, /^carried on at 9000000001$/m);
  });
}
