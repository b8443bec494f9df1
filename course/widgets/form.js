// The text travels in the message that commits it: a synced value
// lags behind the keyboard while the kernel is busy.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function render({ model, el }) {
  const { prediction, heading, labels, choices = [], text = "", saves } = model.get("form");
  const row = element("div", { className: "course-answer-row" });
  const feedback = element("div", { ariaLive: "polite" });
  const box = element("input", { type: "text", placeholder: labels.example, spellcheck: false });
  box.value = text;
  // Without this, Shift+Enter would run the cell again and lose the text.
  row.dataset.lmSuppressShortcuts = "true";

  async function commit(text) {
    if (box.readOnly) return;
    box.readOnly = true;
    feedback.textContent = labels.waiting;
    if (saves) {
      // The course's extension adds a promise for each notebook that it is saving.
      const saving = [];
      document.dispatchEvent(new CustomEvent("course-save", { detail: saving }));
      await Promise.allSettled(saving);
    }
    model.send({ text });
  }

  function button(textContent, answer) {
    return element("button", { textContent, onclick: () => commit(answer()) });
  }

  box.onkeydown = (event) => {
    // In an input method, Enter picks a word. Safari tells that only by the key code.
    if (event.key !== "Enter" || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    commit(box.value);
  };
  const buttons = choices.length
    ? choices.map(([value, label]) => button(label, () => value))
    : [button(labels.commit, () => box.value)];
  if (!choices.length) row.append(element("label", {}, labels.box, box));
  row.append(...buttons);

  function show() {
    const { html = "", text = "", marked = false } = model.get("reply");
    feedback.innerHTML = html;
    box.readOnly = marked;
    if (!marked) return;
    box.value = text;
    buttons.forEach((each, index) => {
      each.disabled = true;
      each.classList.toggle("picked", choices[index]?.[0] === text);
    });
    // Shift+Enter now goes on to the next cell.
    delete row.dataset.lmSuppressShortcuts;
    if (row.contains(document.activeElement)) el.closest(".jp-Cell")?.focus();
    document.dispatchEvent(new CustomEvent("course-answered", { detail: { prediction } }));
  }

  el.classList.add("course-question");
  el.append(element("div", { innerHTML: heading }), row, feedback);
  model.on("change:reply", show);
  show();
}

export default { render };
