// Keeps the status page fresh, and says when it is not. The server draws it.

const PAUSE_MS = 2000;
const TIMEOUT_MS = 5000;

/**
 * Makes `old` like `fresh`. What has not changed stays in place, and so keeps its scroll position,
 * the focus and the selection.
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element) || old.tagName !== fresh.tagName) {
    return old.replaceWith(fresh);
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  olds.forEach((child, at) => (freshes[at] ? patch(child, freshes[at]) : child.remove()));
  old.append(...freshes.slice(olds.length));
}

/** @returns {Promise<void>} */
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of fresh.querySelectorAll("[data-live]")) {
    const old = document.getElementById(part.id);
    if (old) patch(old, part);
  }
  document.title = fresh.title;
}

/** Takes back the last state, which is no longer known. Screen readers hear of it once. */
function showStale() {
  const badge = document.querySelector(".state:not(.stale)");
  if (!badge) return;
  document.title = document.title.replace(badge.textContent ?? "", "No answer");
  badge.className = "state stale";
  badge.textContent = `No answer: out of date since ${document.querySelector("time")?.textContent}`;
}

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  await refresh().catch(showStale);
}
