// "/" goes to the search, the arrow keys move in the grid, and Escape cancels a confirmation.

/** @type {ReadonlyMap<string, readonly [rows: number, columns: number]>} */
const steps = new Map([
  ["ArrowUp", [-1, 0]],
  ["ArrowDown", [1, 0]],
  ["ArrowLeft", [0, -1]],
  ["ArrowRight", [0, 1]],
]);

export function bindKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || !(event.target instanceof Element)) {
      return;
    }
    if (event.key === "Escape") {
      document.getElementById("cancel")?.click();
      return;
    }
    const next = destination(event.key, event.target);
    if (next instanceof HTMLElement) {
      event.preventDefault();
      next.focus();
    }
  });
}

/**
 * @param {string} key
 * @param {Element} from
 * @returns {Element | null}
 */
function destination(key, from) {
  const cell = from.closest("#grid td, #grid th");
  const step = steps.get(key);
  if (cell instanceof HTMLTableCellElement && step) {
    return neighbour(cell, step);
  }
  if (key === "ArrowDown" && from.id === "q") {
    return document.querySelector("#grid tbody a");
  }
  return key === "/" && !from.matches("input, select") ? document.getElementById("q") : null;
}

/**
 * Returns the next link in a direction, past any empty cells.
 *
 * @param {HTMLTableCellElement} from
 * @param {readonly [rows: number, columns: number]} step
 * @returns {Element | null}
 */
function neighbour(from, [down, right]) {
  const rows = from.closest("table")?.rows;
  const row = from.closest("tr")?.rowIndex ?? 0;
  for (let distance = 1; ; distance++) {
    const cell = rows?.[row + down * distance]?.cells[from.cellIndex + right * distance];
    const link = cell?.querySelector("a");
    if (!cell || link) {
      return link ?? null;
    }
  }
}
