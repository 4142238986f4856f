// Asks for the open page again and again. The server holds each request until it has news.

import { morph } from "./morph.js";

const editionHeader = "Pennant-Edition";

// In milliseconds.
const patience = 8000;
const pauses = { shown: 100, hidden: 5000, failed: 1000 };

/**
 * @typedef {object} Live
 * @property {() => void} refresh Draws the page again at once, as its address has changed.
 * @property {() => void} stop Leaves the page as it is.
 */

/** @returns {Live} */
export function follow() {
  let run = new AbortController();
  const stop = () => run.abort();
  const refresh = () => {
    stop();
    run = new AbortController();
    void keepCurrent(run.signal);
  };
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden && !run.signal.aborted) {
      refresh();
    }
  });
  refresh();
  return { refresh, stop };
}

/** @param {AbortSignal} signal */
async function keepCurrent(signal) {
  let shown = { edition: "", html: "" };
  while (!signal.aborted) {
    const next = await read(shown.edition, signal);
    if (signal.aborted) {
      return;
    }
    document.documentElement.classList.toggle("stopped", next === null);
    if (next === null) {
      document.title = "Out of date · Pennant";
    } else if (next.html !== shown.html) {
      const page = new DOMParser().parseFromString(next.html, "text/html");
      document.title = page.title;
      morph(document.body, page.body);
    }
    shown = next ?? { edition: "", html: "" };
    const pause = next === null ? pauses.failed : document.hidden ? pauses.hidden : pauses.shown;
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

/**
 * Returns null if the server does not answer with a page.
 *
 * @param {string} after The edition that is shown, or "".
 * @param {AbortSignal} signal
 * @returns {Promise<{edition: string, html: string} | null>}
 */
async function read(after, signal) {
  // AbortSignal.any would tie each request to the run's signal, for as long as the page is on a wall.
  const request = new AbortController();
  const abort = () => request.abort();
  const timer = setTimeout(abort, patience);
  signal.addEventListener("abort", abort);
  try {
    const response = await fetch(location.href, { headers: { [editionHeader]: after }, signal: request.signal });
    const edition = response.headers.get(editionHeader);
    return edition === null ? null : { edition, html: await response.text() };
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
  }
}
