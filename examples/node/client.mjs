// Takes IDs over HTTP, with no package. Start `pawl dev`, then run `node client.mjs`.

const address = process.env.PAWL_URL ?? "http://localhost:7411";

/**
 * @param {"GET" | "POST"} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<{first: string, last: string, value: string, values: string[]}>}
 */
async function pawl(method, path, body) {
  const response = await fetch(`${address}/v1/${path}`, { method, body: JSON.stringify(body) });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return JSON.parse(text);
}

const inbox = `sequences/${encodeURIComponent("inbox:42")}`;
console.log("next", (await pawl("POST", `${inbox}/next`)).first);
console.log("three adjacent", await pawl("POST", `${inbox}/next?count=3`));
console.log("current", (await pawl("GET", inbox)).value);

const members = await pawl("POST", "sequences:next", { keys: [7, 8, 9] });
console.log("one for each member", members.values);

// A Snowflake ID is too large for a Number: keep it as a string, or as a BigInt.
console.log("snowflake", (await pawl("POST", "snowflakes/default/next")).values[0]);
