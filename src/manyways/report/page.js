// Starts every part of the page: galleries, curves, tables and the contents.

// Numbers sort by their full values, and come before text.
function compareCells(one, other) {
  const [a, b] = [one, other].map(cell => parseFloat(cell.dataset.value));
  const words = cell => (cell.querySelector("a") ?? cell).textContent;
  if (isNaN(a) && isNaN(b)) return words(one).localeCompare(words(other), "en", { numeric: true });
  return isNaN(a) - isNaN(b) || a - b;
}

function startTable(table) {
  const heads = [...table.tHead.rows[0].cells], body = table.tBodies[0];
  heads.forEach((head, column) => {
    const sort = () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1, cell = row => row.cells[column] ?? element("td");
      for (const each of heads) each.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      body.append(...[...body.rows].sort((a, b) => sign * compareCells(cell(a), cell(b))));
    };
    if (body.rows.length > 1 && head.textContent) head.replaceChildren(element("button", { onclick: sort }, head.textContent));
  });
  for (const link of body.querySelectorAll("td:first-child a")) {
    const scene = sceneOfFile.get(link.getAttribute("href"));
    if (scene) link.before(element("button", { onclick: () => enlarge(scene, true) }, lastMoment(scene) ? "Play" : "Show"));
  }
}

function startContents(menu) {
  document.querySelectorAll("section").forEach((section, number) => {
    section.id = `part-${number + 1}`;
    const onclick = event => {
      menu.open = false;
      if (framed) event.preventDefault(), section.scrollIntoView();
    };
    menu.lastChild.append(element("li", {}, element("a", { href: `#${section.id}`, onclick }, section.querySelector("h2").textContent)));
  });
}

const galleries = [...document.querySelectorAll(".gallery")].map(startGallery);
document.querySelectorAll(".rows table").forEach(startTable);
document.querySelectorAll(".plot img").forEach(startFigure);
document.querySelectorAll(".curves").forEach(startPlot);
if (framed) for (const link of document.querySelectorAll("header a, main a")) link.removeAttribute("href");
startContents(document.querySelector("nav details"));
Promise.all(galleries).then(() => document.body.classList.add("ready"));
