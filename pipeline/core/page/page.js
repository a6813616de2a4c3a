const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const isNumber = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : isNumber;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: isNumber ? cell.dataset.value : cell.textContent.trim() };
  });
  const compare = isNumber ? (a, b) => a - b : collator.compare;
  // A cell with no value goes last in either direction.
  keyed.sort((a, b) => !a.key - !b.key || compare(a.key, b.key) * (descending ? -1 : 1) || 0);
  body.append(...keyed.map(({ row }) => row));
}

function filterBy(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  const rows = [...document.getElementById(input.dataset.filters).tBodies[0].rows];
  for (const row of rows) {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  input.nextElementSibling.value = input.value ? `${shown} of ${rows.length}` : "";
}

// Where rows are stacked, a figure is no longer under its heading.
function labelCells(table) {
  const labels = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  for (const cell of table.querySelectorAll("td.number")) cell.dataset.label = labels[cell.cellIndex];
}

document.querySelectorAll("table.wide").forEach(labelCells);
for (const heading of document.querySelectorAll("thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
for (const input of document.querySelectorAll("input[data-filters]")) {
  input.addEventListener("input", () => filterBy(input));
}
