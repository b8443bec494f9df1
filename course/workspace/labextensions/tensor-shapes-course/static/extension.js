// The course's JupyterLab extension. It is loaded as it stands: there is nothing to build.
// It acts on the metadata that course/packs/presenting.py writes, and holds no wording.
(() => {
  const NAME = "tensor-shapes-course";
  const STYLE = new URL("extension.css", document.currentScript.src);

  // anywidget gives a widget two seconds to load, and after that leaves it blank for good.
  // A busy computer needs longer, and anywidget has no setting for it.
  const timeout = AbortSignal.timeout.bind(AbortSignal);
  AbortSignal.timeout = (ms) => timeout(new Error().stack.includes("/anywidget/") ? 60 * ms : ms);

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function uncover(cell) {
    cell.removeClass("course-covered");
    cell.inputHidden = false;
    if (cell.model.type === "code") cell.outputHidden = false;
  }

  // Shows the cells that answer a prediction. Saving the notebook keeps them so.
  // On a slide they stay covered, whatever was answered before, until they are asked for.
  function reveal(notebook, prediction, asked = false) {
    for (const cell of notebook.widgets) {
      const answer = cell.model.getMetadata("course_answer");
      if (answer?.prediction !== prediction) continue;
      if (asked) cell.addClass("course-asked");
      if (answer.shown) continue;
      cell.model.setMetadata("course_answer", { ...answer, shown: true });
      uncover(cell);
    }
  }

  function prepare(notebook, cell) {
    cell.toggleClass("course-photograph", !!cell.model.getMetadata("tags")?.includes("photograph"));
    const answer = cell.model.getMetadata("course_answer");
    if (!answer || cell.hasClass("course-answer")) return;
    cell.addClass("course-answer");
    const unfold = () => cell.node.querySelector("details.course-answer")?.setAttribute("open", "");
    new MutationObserver(unfold).observe(cell.node, { childList: true, subtree: true });
    unfold();
    const labels = notebook.model.getMetadata("course_labels") ?? {};
    const button = element("button", { textContent: labels.show });
    button.onclick = () => reveal(notebook, answer.prediction, true);
    const cover = element("div", { className: "course-cover" }, element("span", {}, labels.hidden), button);
    cover.dataset.lmSuppressShortcuts = "true";
    cell.node.append(cover);
    if (answer.shown) uncover(cell);
    else cell.addClass("course-covered");
  }

  function hideAnswers(panel) {
    const notebook = panel.content;
    const prepareAll = () => notebook.widgets.forEach((cell) => prepare(notebook, cell));
    prepareAll();
    // Moving a cell, or reloading the file, makes new widgets once this signal has been handled.
    notebook.model.cells.changed.connect(() => queueMicrotask(prepareAll), panel);
    const onAnswer = (event) => reveal(notebook, event.detail.prediction);
    document.addEventListener("course-answered", onAnswer);
    panel.disposed.connect(() => document.removeEventListener("course-answered", onAnswer));
  }

  function onScreen(node) {
    return new Promise((resolve) => {
      new ResizeObserver((_, observer) => {
        if (node.clientHeight) resolve(observer.disconnect());
      }).observe(node);
    });
  }

  async function keepPlace(panel, state, restored) {
    const [notebook, key] = [panel.content, `${NAME}:${panel.context.path}`];
    const [id] = await Promise.all([state.fetch(key), panel.revealed, restored]);
    await onScreen(notebook.node);
    const index = notebook.widgets.findIndex((cell) => cell.model.id === id);
    notebook.activeCellChanged.connect((_, cell) => cell && state.save(key, cell.model.id));
    // A link to a section has already chosen the place.
    if (index <= 0 || notebook.activeCellIndex > 0) return;
    notebook.activeCellIndex = index;
    // The cells above are still being drawn, so hold the place until the reader acts.
    const { node } = notebook.activeCell;
    const holder = new ResizeObserver(() => node.scrollIntoView({ block: "center" }));
    notebook.widgets.slice(0, index + 1).forEach((cell) => holder.observe(cell.node));
    for (const action of ["wheel", "pointerdown", "keydown"]) {
      window.addEventListener(action, () => holder.disconnect(), { once: true, capture: true });
    }
    await notebook.scrollToItem(index, "center");
  }

  function activate(app, state) {
    document.head.append(element("link", { rel: "stylesheet", href: STYLE }));
    document.addEventListener("course-save", ({ detail: saving }) => {
      for (const { context } of app.shell.widgets("main")) {
        if (context?.model.dirty) saving.push(context.save());
      }
    });
    app.docRegistry.addWidgetExtension("Notebook", {
      createNew(panel, context) {
        context.ready.then(() => {
          if (!context.model.getMetadata("course")) return;
          panel.addClass("course-notebook");
          // The word stands in for the icon: changing the tab's label would rename the file.
          const iconLabel = context.model.getMetadata("course_labels")?.tab;
          if (iconLabel) Object.assign(panel.title, { icon: undefined, iconClass: "course-tab", iconLabel });
          hideAnswers(panel);
          keepPlace(panel, state, app.restored).catch(console.warn);
        });
      },
    });
  }

  // What webpack would make: a container, to which JupyterLab offers its own packages.
  let shared;
  (window._JUPYTERLAB ??= {})[NAME] = {
    init: (packages) => void (shared = packages),
    async get() {
      const { IStateDB } = (await Object.values(shared["@jupyterlab/statedb"])[0].get())();
      const plugin = { id: `${NAME}:plugin`, autoStart: true, requires: [IStateDB], activate };
      return () => ({ __esModule: true, default: plugin });
    },
  };
})();
