// Fills each card's annotation bar, and gives the cards their keys. See annotating.py.
// An edit shows at once, and stays in `outbox` until the server has answered it.
const BAR = ".vb-annotate[data-case]";
const KEYS = "j k move · t tag · s star · n note · m score";
const HIGHEST_BUTTON = 9; // a scale that one key cannot give has a box to type in
const NOTHING = { tags: [], star: false, note: "", score: null };
const RESEND_MS = 3000;
const WARNING_MS = 15000;

function make(name, properties = {}, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children.filter(Boolean));
  return element;
}

function button(className, label, onclick, ...children) {
  const element = make("button", { type: "button", className, title: label, onclick }, ...children);
  element.setAttribute("aria-label", label);
  // Taking the focus would close the open editor, and move this button before the click lands.
  element.onmousedown = (event) => event.preventDefault();
  return element;
}

// The nearest box with a border.
function cardOf(bar) {
  let card = bar.parentElement;
  while (card.parentElement && !parseFloat(getComputedStyle(card).borderLeftWidth)) {
    card = card.parentElement;
  }
  return card === document.documentElement ? bar.parentElement : card;
}

const shownBars = () => [...document.querySelectorAll(BAR)].filter((bar) => bar.offsetParent);
const caseOf = (bar) => Number(bar.dataset.case);

class Annotator {
  states = new Map(); // by case, as the server last said
  messages = new Map(); // by case
  outbox = [];
  editors = new Map(); // by case: one that the user is in, and any whose text was refused
  current = null; // the case that keys act on
  tags = [];

  constructor() {
    this.prefix = Math.random().toString(36).slice(2);
    this.count = 0;
    const watched = { childList: true, subtree: true };
    new MutationObserver(() => this.fill()).observe(document.body, watched);
    addEventListener("keydown", (event) => this.onKey(event));
    addEventListener("click", (event) => this.onClick(event), true);
    // An editor that closed on the press would move what is about to be clicked.
    addEventListener("pointerdown", () => (this.isPointerDown = true), true);
    for (const name of ["click", "pointercancel", "keydown"]) {
      addEventListener(name, () => (this.isPointerDown = false), true);
    }
    addEventListener("beforeunload", (event) => {
      const isTyped = [...this.editors.values()].some((one) => one.input && one.isChanged());
      if (this.outbox.length || isTyped || document.querySelector(".vb-unsaved")) {
        event.preventDefault();
      }
    });
    setInterval(() => this.resend(), 1000);
  }

  // What a case has, with the edits that are on their way.
  stateOf(id) {
    const state = { ...NOTHING, ...this.states.get(id), ...this.scope };
    for (const { kind, value } of this.outbox.filter((edit) => edit.case === id)) {
      if (kind === "tag") {
        const known = (name) => state.tags.some((own) => own.toLowerCase() === name.toLowerCase());
        const names = value.split(",").map((name) => name.trim());
        state.tags = [...state.tags, ...new Set(names.filter((name) => name && !known(name)))];
      } else if (kind === "untag") state.tags = state.tags.filter((name) => name !== value);
      else state[kind] = kind === "score" && value === "" ? null : value;
    }
    return state;
  }

  // An editor keeps its own scope, since it may be saved after the page has gone to another study.
  edit(id, kind, value, more = {}, { study, criterion } = this.scope) {
    const name = `${this.prefix}${this.count++}`;
    this.outbox.push({ id: name, case: id, study, criterion, kind, value, made: Date.now(), ...more });
    this.messages.delete(id);
    this.send();
    this.fill();
  }

  send() {
    this.sentAt = Date.now();
    this.trigger("edits", [...this.outbox]);
  }

  // A click elsewhere can end a run before it has read the edits.
  resend() {
    if (!this.outbox.length) return;
    const isIdle = document.querySelector('[data-test-script-state="notRunning"]');
    if (isIdle && Date.now() - this.sentAt > RESEND_MS) this.send();
    this.fill();
  }

  learn(state) {
    if (state && !(this.states.get(state.case)?.at >= state.at)) this.states.set(state.case, state);
  }

  receive({ answers, scope, tags, notBlind }, trigger) {
    Object.assign(this, { scope, tags, notBlind, trigger });
    const answered = this.outbox.filter((edit) => answers[edit.id]);
    this.outbox = this.outbox.filter((edit) => !answers[edit.id]);
    for (const edit of answered) {
      const { state, error, warning } = answers[edit.id];
      this.learn(state);
      if (error) this.refused(edit, error);
      else if (warning) this.warn(edit.case, warning);
    }
    this.fill();
  }

  warn(id, text) {
    const message = { kind: "warning", text };
    this.messages.set(id, message);
    setTimeout(() => {
      if (this.messages.get(id) === message) this.messages.delete(id);
      this.fill();
    }, WARNING_MS);
  }

  // Give the text back: in its editor if that can open, and else in a box of its own.
  refused(edit, error) {
    const bar = shownBars().find((one) => caseOf(one) === edit.case);
    const isTyped = ["tag", "note"].includes(edit.kind);
    const open = this.editors.get(edit.case);
    if (!bar || (isTyped && open?.input && open.isChanged())) {
      return this.showUnsaved(error, isTyped ? edit.value : "");
    }
    if (isTyped) {
      this.close(edit.case);
      this.open(bar, edit.kind, edit.value);
    }
    this.messages.set(edit.case, { kind: "error", text: error });
  }

  showUnsaved(error, text) {
    const box = make("div", { className: "vb-unsaved", role: "alert" }, `Not saved. ${error}`);
    if (text) box.append(make("textarea", { value: text, readOnly: true, dir: "auto" }));
    box.append(make("button", { onclick: () => box.remove() }, "Dismiss"));
    document.body.append(box);
  }

  fill() {
    for (const carrier of document.querySelectorAll("[data-annotation]")) {
      if (carrier.wasRead !== carrier.dataset.annotation) {
        carrier.wasRead = carrier.dataset.annotation;
        this.learn(JSON.parse(carrier.wasRead));
      }
    }
    const bars = [...document.querySelectorAll(BAR)];
    bars.forEach((bar, place) => this.draw(bar, place === 0));
    for (const [id, editor] of this.editors) {
      if (editor.element.isConnected) continue;
      const bar = bars.find((one) => caseOf(one) === id && one.editorPlace);
      if (!bar) this.save(id); // its card has left the page
      else {
        bar.editorPlace.append(editor.element);
        if (document.activeElement === document.body) editor.input?.focus({ preventScroll: true });
      }
    }
  }

  draw(bar, isFirst) {
    const id = caseOf(bar);
    const { tags, star, note, score, scale, criterion } = this.stateOf(id);
    const isLate = this.outbox.some((edit) => edit.case === id && Date.now() - edit.made > RESEND_MS);
    const waiting = { kind: "warning", text: "Not saved yet. Keep this tab open." };
    const message = isLate ? waiting : this.messages.get(id);
    const isCurrent = id === this.current;
    const hint = isCurrent ? KEYS : isFirst && !this.hasCurrent() ? "Press j for keys" : "";
    const editor = this.editors.get(id);
    // While a note is edited it is hidden, unless someone else has changed it.
    const isNoteShown = note && !(editor?.kind === "note" && message?.kind !== "error");
    const drawn = JSON.stringify([tags, star, note, score, criterion, message, hint, isNoteShown]);
    if (bar.drawn === drawn) return;
    bar.drawn = drawn;
    if (!bar.editorPlace) {
      bar.editorPlace = make("div");
      bar.append(make("div"), bar.editorPlace, make("div"));
    }
    cardOf(bar).toggleAttribute("data-current-card", isCurrent);
    const starring = button("vb-star", "Star", () => this.toggleStar(id), star ? "★" : "☆");
    starring.setAttribute("aria-pressed", star);
    const chip = (name) =>
      make(
        "span",
        { className: "vb-tag vb-own" },
        make("bdi", {}, name),
        button("vb-untag", `Remove the tag ${name}`, () => this.edit(id, "untag", name), "×"),
      );
    const onWhat = criterion === "overall" ? "" : ` on ${criterion.replaceAll("_", " ")}`;
    const scored = score === null ? "Score" : `Your score${onWhat} ${score} / ${scale[1]}, not blind`;
    const scoring = button(score === null ? "" : "vb-tag vb-own", "Your score", () => this.open(bar, "score"), scored);
    scoring.title = this.notBlind;
    const row = make(
      "div",
      { className: "vb-tags" },
      starring,
      ...tags.map(chip),
      button("", "Add a tag", () => this.open(bar, "tag"), "+ Tag"),
      button("", note ? "Edit the note" : "Write a note", () => this.open(bar, "note"), note ? "Edit note" : "Note"),
      scoring,
      hint && make("span", { className: "vb-keys" }, hint),
    );
    const focused = bar.firstChild.contains(document.activeElement) && document.activeElement.ariaLabel;
    const text = isNoteShown && make("div", { className: "vb-text vb-short vb-note", dir: "auto" }, note);
    bar.firstChild.replaceChildren(...[row, text].filter(Boolean));
    [...row.querySelectorAll("button")].find((one) => one.ariaLabel === focused)?.focus();
    const role = message?.kind === "error" ? "alert" : "status";
    const said = message && make("div", { className: `vb-notice vb-${message.kind}`, role }, message.text);
    bar.lastChild.replaceChildren(said || "");
  }

  hasCurrent() {
    return document.querySelector(`.vb-annotate[data-case="${this.current}"]`) !== null;
  }

  toggleStar(id) {
    this.edit(id, "star", !this.stateOf(id).star);
  }

  open(bar, kind, refusedText = null) {
    const id = caseOf(bar);
    const wasOpen = this.editors.get(id)?.kind === kind;
    this.save(id);
    if (wasOpen) return;
    const state = this.stateOf(id);
    const start = { tag: "", note: state.note, score: String(state.score ?? "") }[kind];
    const editor = { kind, start, scope: this.scope, element: make("div", { className: "vb-editor" }) };
    const [low, high] = state.scale;
    if (kind === "score" && low >= 0 && high <= HIGHEST_BUTTON) {
      const give = (level) => () => this.score(id, level);
      for (let level = low; level <= high; level++) {
        editor.element.append(button("vb-choice", `Score ${level}`, give(level), String(level)));
      }
      if (start) editor.element.append(button("", "Remove your score", give(""), "Remove"));
    } else this.addInput(id, editor, refusedText ?? start, state);
    if (kind === "score") editor.element.append(make("span", { className: "vb-caption" }, this.notBlind));
    this.editors.set(id, editor);
    bar.editorPlace.append(editor.element);
    this.fill();
    // Refused text must not take the focus from where the user has gone on typing.
    if (refusedText !== null && document.activeElement.matches("input, textarea")) return;
    editor.input?.focus({ preventScroll: true });
    editor.element.scrollIntoView({ block: "nearest" });
  }

  addInput(id, editor, value, state) {
    const { kind, element } = editor;
    const label = { tag: "Tag", note: "Note", score: `Score, ${state.scale.join(" to ")}` }[kind];
    const input = make(kind === "note" ? "textarea" : "input", { value, dir: "auto", ariaLabel: label });
    Object.assign(input, { placeholder: label, autocomplete: "off", enterKeyHint: "done" });
    if (kind === "score") input.inputMode = state.scale[0] < 0 ? "text" : "decimal";
    if (kind === "tag") input.autocapitalize = "none";
    Object.assign(editor, { input, isChanged: () => input.value.trim() !== editor.start });
    element.append(input, button("vb-choice", `Save the ${kind}`, () => this.save(id), "Save"));
    input.onkeydown = (event) => {
      event.stopPropagation();
      if (event.isComposing) return; // Enter and Escape belong to the input method
      // Escape keeps the text too. To drop it, delete it.
      if (event.key === "Escape" || (event.key === "Enter" && !event.shiftKey)) {
        event.preventDefault();
        this.save(id);
      }
    };
    // A card that is drawn again takes the focus away too, and so does another window.
    element.addEventListener("focusout", () =>
      setTimeout(() => {
        const hasLeft = element.isConnected && !element.contains(document.activeElement);
        if (hasLeft && !this.isPointerDown && this.editors.get(id) === editor) this.save(id);
      }),
    );
    if (kind === "tag") this.suggest(id, editor, state.tags);
  }

  // The study's tags that fit what is typed. Tab completes the first.
  suggest(id, { input, element }, own) {
    const list = make("span", { className: "vb-tags" });
    const fitting = () => {
      const typed = input.value.trim().toLowerCase();
      const starts = (name) => name.toLowerCase().startsWith(typed);
      const names = this.tags.filter((name) => !own.includes(name) && name.toLowerCase().includes(typed));
      return names.sort((a, b) => starts(b) - starts(a)).slice(0, 8);
    };
    const choose = (name) => () => {
      input.value = name;
      this.save(id);
    };
    const show = () =>
      list.replaceChildren(...fitting().map((name) => button("vb-tag", `Tag as ${name}`, choose(name), name)));
    input.addEventListener("input", show);
    input.addEventListener("keydown", (event) => {
      const [first] = fitting();
      if (event.key !== "Tab" || event.shiftKey || !first || input.value === first) return;
      event.preventDefault();
      input.value = first;
      show();
    });
    show();
    element.append(list);
  }

  close(id) {
    const editor = this.editors.get(id);
    this.editors.delete(id);
    editor?.element.remove();
    return editor;
  }

  // Close a case's editor, and send what was typed in it.
  save(id) {
    const editor = this.close(id);
    if (!editor) return;
    if (this.messages.get(id)?.kind === "error") this.messages.delete(id);
    if (!editor.input || !editor.isChanged()) return this.fill();
    // While an earlier note is on its way, the server may store it in other words.
    const isFollowing = this.outbox.some((edit) => edit.case === id && edit.kind === "note");
    const more = editor.kind === "note" && !isFollowing ? { replacing: editor.start } : {};
    this.edit(id, editor.kind, editor.input.value.trim(), more, editor.scope);
  }

  score(id, level) {
    this.close(id);
    this.edit(id, "score", String(level));
  }

  onClick({ target }) {
    const bar = shownBars().find((one) => cardOf(one).contains(target));
    const before = this.current;
    this.current = bar ? caseOf(bar) : null;
    if (before !== this.current) setTimeout(() => this.fill());
    for (const [id, editor] of this.editors) {
      const isElsewhere = !editor.element.closest(BAR)?.contains(target);
      if (isElsewhere && this.messages.get(id)?.kind !== "error") this.save(id);
    }
  }

  move(bars, step) {
    const at = bars.findIndex((bar) => caseOf(bar) === this.current);
    const inSight = bars.findIndex((bar) => bar.getBoundingClientRect().bottom > 100);
    const next = bars[at < 0 ? Math.max(inSight, 0) : at + step];
    if (!next) return;
    if (this.editors.get(this.current)?.kind === "score") this.save(this.current);
    document.activeElement.blur();
    this.current = caseOf(next);
    this.fill();
    cardOf(next).scrollIntoView({ block: "nearest" });
  }

  onKey(event) {
    const target = event.composedPath()[0];
    const isTyping = target.isContentEditable || target.closest?.(
      'input, textarea, select, [role="listbox"], [role="menu"], [role="dialog"], [role="grid"]',
    );
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const bars = shownBars().filter((one) => one.editorPlace);
    const bar = bars.find((one) => caseOf(one) === this.current);
    // On an Indic or Urdu layout, a key is known by its place.
    const key = /^[^\x00-\x7f]/.test(event.key) ? event.code.replace(/^(Key|Digit)/, "").toLowerCase() : event.key;
    const editor = { t: "tag", n: "note", m: "score" }[key];
    const isScoring = bar && this.editors.get(this.current)?.kind === "score";
    if (bars.length && (key === "j" || key === "k")) this.move(bars, key === "j" ? 1 : -1);
    else if (!bar || event.repeat) return;
    else if (key === "s") this.toggleStar(this.current);
    else if (editor) this.open(bar, editor);
    else if (isScoring && /^\d$/.test(key)) this.score(this.current, key);
    else if (isScoring && key === "Backspace") this.score(this.current, "");
    else if (isScoring && key === "Escape") this.save(this.current);
    else if (key === "Escape") {
      this.current = null;
      this.fill();
    } else return;
    event.preventDefault();
  }
}

export default function ({ data, setTriggerValue }) {
  window.vbenchAnnotator ??= new Annotator();
  window.vbenchAnnotator.receive(data, setTriggerValue);
}
