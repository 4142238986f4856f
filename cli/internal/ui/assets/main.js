// The server draws every page. The script only keeps it current, and adds keys.

import { bindKeys } from "./keys.js";
import { follow } from "./live.js";

const live = follow();
bindKeys();

// The search acts while it is typed, and the address follows it.
document.addEventListener("input", (event) => {
  const form = event.target instanceof Element ? event.target.closest("form#search") : null;
  if (form instanceof HTMLFormElement) {
    search(form);
  }
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form instanceof HTMLFormElement && form.id === "search") {
    event.preventDefault();
    search(form);
  } else if (event.submitter instanceof HTMLButtonElement && event.submitter.id === "confirm") {
    // The action itself ends the offer, which is not to be shown as its lapsing.
    live.stop();
    event.submitter.disabled = true;
    event.submitter.textContent = "Working…";
  }
});

document.addEventListener("click", async (event) => {
  const code = event.target instanceof Element && event.target.matches(".copy") ? event.target.previousElementSibling : null;
  if (code) {
    // The selection shows what was copied, and is all there is where the clipboard is barred.
    getSelection()?.selectAllChildren(code);
    await navigator.clipboard?.writeText(code.textContent ?? "");
  }
});

// A page that comes back from the browser's cache would show an old fleet as live.
addEventListener("pageshow", (event) => {
  if (event.persisted) {
    location.reload();
  }
});

/** @param {HTMLFormElement} form */
function search(form) {
  const url = new URL(form.action);
  for (const [name, value] of new FormData(form)) {
    if (typeof value === "string" && value !== "") {
      url.searchParams.set(name, value);
    }
  }
  history.replaceState(null, "", url);
  live.refresh();
}
