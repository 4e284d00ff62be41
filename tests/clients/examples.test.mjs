// The Node, Rust, Go and Java examples.

import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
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

for (const command of ["go run client.go", "java Client.java"]) {
  test(`${command} carries on from another system`, () => {
    const env = { ...process.env, PAWL_ADDRESS: TEST_RESP, PAWL_URL: `http://${TEST_HTTP}` };
    const printed = `${execSync(command, { env })}`;
    assert.match(printed, printsEveryStep);
    assert.match(printed, /^carried on at 9000000001$/m);
  });
}
