// Keeps the status page fresh. The server draws it; this only swaps in the parts that change.

const PAUSE_MS = 2000;
const TIMEOUT_MS = 5000;

/** @returns {Promise<void>} */
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of fresh.querySelectorAll("[data-live]")) {
    document.getElementById(part.id)?.replaceWith(part);
  }
}

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  // Replacing text would undo its selection before it can be copied.
  const selecting = getSelection()?.type === "Range";
  if (document.hidden || selecting) continue;
  const [outcome] = await Promise.allSettled([refresh()]);
  document.body.classList.toggle("silent", outcome.status === "rejected");
}
