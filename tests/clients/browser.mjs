// Chromium, for the tests of the status page.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";

import { chromium } from "playwright-core";

const { PATH = "" } = process.env;
const executablePath = PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
assert.ok(executablePath, "chromium is not on the PATH");
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
after(() => browser.close());

/**
 * Opens the page. The test fails if it asks another host for anything, or if a script throws.
 * @param {import("node:test").TestContext} t
 * @param {string} url
 */
export async function open(t, url, options = {}) {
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
