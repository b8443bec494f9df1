// Draws the kernel's SVG. Pointing at a cell, or reaching it with the arrow keys, lights every
// cell that has its key or one of its links, and shows its note.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const POINTABLE = ".c[data-key], .c[data-note]";

function centre(cell) {
  const box = cell.getBoundingClientRect();
  return [box.x + box.width / 2, box.y + box.height / 2];
}

function neighbour(from, cells, [dx, dy]) {
  const [x0, y0] = centre(from);
  let best = from;
  let least = Infinity;
  for (const cell of cells) {
    const [x, y] = centre(cell);
    const ahead = (x - x0) * dx + (y - y0) * dy;
    const aside = Math.abs((x - x0) * dy) + Math.abs((y - y0) * dx);
    if (ahead > 1 && ahead + 3 * aside < least) [best, least] = [cell, ahead + 3 * aside];
  }
  return best;
}

function render({ model, el }) {
  const stage = Object.assign(document.createElement("div"), { className: "course-stage" });
  const note = Object.assign(document.createElement("div"), { className: "course-note" });
  stage.tabIndex = 0;
  // Without this, JupyterLab takes the arrow keys to move between notebook cells.
  stage.dataset.lmSuppressShortcuts = "true";
  note.setAttribute("aria-live", "polite");
  el.append(note, stage);
  let cells = [];
  let current = null;

  function light(target) {
    current = target;
    const { key = "", links = "", note: words = "" } = target?.dataset ?? {};
    const keys = new Set(`${key} ${links}`.split(" ").filter(Boolean));
    for (const cell of cells) {
      cell.classList.toggle("lit", cell === target || keys.has(cell.dataset.key));
      cell.classList.toggle("pointed", cell === target);
    }
    note.textContent = target ? words : cells.length ? model.get("invitation") : "";
    note.classList.toggle("idle", !target);
  }

  function draw() {
    stage.innerHTML = model.get("svg");
    cells = [...stage.querySelectorAll(POINTABLE)];
    light(null);
  }

  stage.addEventListener("pointerover", (event) => light(event.target.closest(POINTABLE)));
  stage.addEventListener("pointerleave", () => light(null));
  stage.addEventListener("keydown", (event) => {
    if (!(event.key in ARROWS) || !cells.length) return;
    event.preventDefault();
    event.stopPropagation();
    light(current ? neighbour(current, cells, ARROWS[event.key]) : cells[0]);
  });
  model.on("change:svg", draw);
  draw();

  // The controls' menus need the arrow keys too, and ipywidgets cannot set the attribute.
  function keepKeys({ target }) {
    if (target.matches(".course-controls select")) target.dataset.lmSuppressShortcuts = "true";
  }
  document.addEventListener("focusin", keepKeys);
  return () => document.removeEventListener("focusin", keepKeys);
}

export default { render };
