const dialog = document.querySelector("dialog");
const opened = (part) => document.getElementById(`opened-${part}`);
const textIn = (tag, textContent, className = "") =>
  Object.assign(document.createElement(tag), { textContent, className });
const incidentsOf = (place) => data.incidents.filter((each) => each[0] === place);
let openPlace;

function drawCharts() {
  if (!data.whole) return;
  // With more than the worst few, the whole period would be shaded.
  drawChart(document.getElementById("overview"), ...data.whole, data.incidents.slice(0, 10));
  if (!dialog.open) return;
  drawChart(opened("chart"), data.each[0], data.each[1][openPlace], incidentsOf(openPlace));
}

function openService(place) {
  const [regex, statuses, methods] = data.services[(openPlace = place)];
  const [name, route] = document.querySelector(`#services [data-opens="${place}"]`).cells;
  opened("name").textContent = name.firstChild.textContent;
  opened("route").replaceChildren(route.firstChild.cloneNode(true));
  opened("regex").textContent = regex;

  opened("incidents").replaceChildren(...incidentsOf(place).map((each) => textIn("li", each[3])));
  const body = opened("methods").tBodies[0];
  body.replaceChildren();
  for (const texts of methods) {
    const cells = texts.split("|").map((text, index) => textIn("td", text, index ? "number" : ""));
    body.insertRow().append(...cells);
  }
  labelCells(opened("methods"));
  const counts = Object.entries(statuses).map(
    ([status, count]) => `${+status || "unanswered"}: ${whole.format(count)}`,
  );
  opened("statuses").textContent = counts.length ? `By status, ${counts.join(" · ")}` : "";
  dialog.showModal();
  drawCharts();
}

async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  // A page that is served over plain HTTP has no `navigator.clipboard`.
  const write = async () => navigator.clipboard.writeText(code.textContent);
  const isDone = await write().then(() => true, () => document.execCommand("copy"));
  button.textContent = isDone ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

// A long route may wrap before any of its delimiters.
for (const code of document.querySelectorAll("td code, .tree code")) {
  for (const text of [...code.childNodes].filter((node) => node instanceof Text)) {
    const parts = text.data.split(/(?=[/.?&:;])/);
    text.replaceWith(...parts.flatMap((part) => [document.createElement("wbr"), part]));
  }
}

document.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-opens]");
  if (target === dialog) dialog.close();
  else if (target.matches(".copyable button")) copy(target);
  else if (row && (target.matches("button") || !String(getSelection()))) openService(+row.dataset.opens);
});
addEventListener("resize", drawCharts);
drawCharts();
