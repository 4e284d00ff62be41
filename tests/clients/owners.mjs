// The status page of a cluster with two owners. A test in tests/endpoints/status.rs starts them.

import assert from "node:assert/strict";
import { test } from "node:test";

import { open } from "./browser.mjs";

const { NEAR_ADMIN, FAR_KEY, FAR_PROCESS } = process.env;

test("it follows a move with no reload", async (t) => {
  const page = await open(t, `http://${NEAR_ADMIN}/?key=${FAR_KEY}`);
  const owners = page.locator(".legend").first();
  assert.match(await owners.innerText(), /far\s+8\s+near \(here\)\s+8/);
  assert.match(await page.locator("#route").innerText(), /far at .*one hop away/);
  assert.equal(await page.locator(".owned").count(), 2);

  // Whichever joined first has given the other its half already.
  const moves = page.getByRole("row", { name: /far near 8$/ });
  const earlier = await moves.count();
  process.kill(Number(FAR_PROCESS), "SIGTERM");
  await page.getByText("near, this sidecar").waitFor();
  await owners.getByText("16").waitFor();
  await moves.nth(earlier).waitFor();
  assert.equal(await page.locator(".owned").count(), 1);
});
