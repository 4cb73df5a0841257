// Sorts a table when one of its headings is clicked.
"use strict";

/**
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
  const isText = heading.classList.contains("text");
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : isText;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

  const names = new Intl.Collator(undefined, { numeric: true });
  const body = table.tBodies[0];
  const rows = [...body.rows].sort((first, second) => {
    const a = first.cells[heading.cellIndex];
    const b = second.cells[heading.cellIndex];
    const order = isText
      ? names.compare(a.textContent, b.textContent)
      : Number(a.dataset.value) - Number(b.dataset.value);
    return ascending ? order : -order;
  });
  body.append(...rows);
}

for (const table of document.querySelectorAll("table")) {
  for (const heading of table.querySelectorAll("th")) {
    heading.addEventListener("click", () => sortBy(table, heading));
  }
}
