// The status page, in Chromium.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";

import { chromium } from "playwright-core";

const { PATH = "", TEST_GUARDED_ADMIN, TEST_GUARDED_HTTP, TEST_TOKEN } = process.env;
const origin = `http://${TEST_GUARDED_ADMIN}`;

const executablePath = PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
assert.ok(executablePath, "chromium is not on the PATH");
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
after(() => browser.close());

/**
 * Opens the page. The test fails if it asks another host for anything, or if a script throws.
 * @param {import("node:test").TestContext} t
 */
async function open(t, url = origin, options = {}) {
  const page = await browser.newPage(options);
  /** @type {string[]} */
  const wrongs = [];
  page.on("pageerror", (error) => wrongs.push(error.message));
  page.on(
    "console",
    (message) => /Security Policy/.test(message.text()) && wrongs.push(message.text()),
  );
  page.on(
    "request",
    (request) =>
      new URL(request.url()).origin !== new URL(url).origin && wrongs.push(request.url()),
  );
  t.after(async () => {
    await page.close();
    assert.deepEqual(wrongs, []);
  });
  await page.goto(url);
  return page;
}

const bearer = { authorization: `Bearer ${TEST_TOKEN}` };

test("it draws the sections, and finds a key among them", async (t) => {
  const page = await open(t);
  await page.getByText("Serving").waitFor();
  assert.match(await page.locator(".legend").innerText(), /dev \(here\)\s+4,096/);
  const drawn = await page.evaluate(() => {
    const { width, height } = /** @type {SVGPathElement} */ (
      document.querySelector(".owned")
    ).getBBox();
    return width * height;
  });
  assert.equal(drawn, 4096);

  await page.getByLabel("Where does a key live?").fill("42");
  await page.getByRole("button", { name: "Find" }).click();
  await page.getByText("set 0, section 1784").waitFor();
  assert.equal(await page.locator(".mark").count(), 1);
});

test("it keeps itself fresh without disturbing typing, and says when it cannot", async (t) => {
  const page = await open(t);
  await page.getByRole("textbox").fill("half typ");
  const url = `http://${TEST_GUARDED_HTTP}/v1/segments/order/next`;
  const { values } = await (await fetch(url, { method: "POST", headers: bearer })).json();
  await page.getByText(`${Number(values[0]) + 1}–1000`).waitFor();
  assert.equal(await page.getByRole("textbox").inputValue(), "half typ");

  await page.context().setOffline(true);
  await page.getByText("out of date").waitFor();
  await page.context().setOffline(false);
  await page.getByText("Serving").waitFor();
});

test("users' text stays text", async (t) => {
  const key = `"><img src=x onerror="document.title='broken'">`;
  const status = await open(t, `${origin}/?key=${encodeURIComponent(key)}`);
  assert.equal(await status.getByRole("textbox").inputValue(), key);
  await status.getByText("</td><script>").waitFor();
  const leaf = await open(t, `http://${TEST_GUARDED_HTTP}/cache`, { extraHTTPHeaders: bearer });
  for (const page of [status, leaf]) {
    await page.getByRole("cell", { name: "<img src=x onerror=" }).waitFor();
    assert.equal(await page.locator("img, main script").count(), 0);
  }
});

test("it fits a phone", async (t) => {
  const page = await open(t, `${origin}/?key=${"k".repeat(500)}`, {
    viewport: { width: 375, height: 700 },
  });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
});
