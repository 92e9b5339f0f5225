// The keys of a rating card. A card with criteria is filled in here in the browser, so that digits
// typed in quick succession each land on their own criterion.
const SKIP = '.st-key-rater_page [class*="st-key-skip_"] button';
const SAVE = '.st-key-rater_page [class*="st-key-save_"] button';
const CRITERION = '.st-key-rater_page [class*="st-key-criterion_"]';
// A battle's buttons have the shortcuts A, T and B. These keys do the same.
const VOTES = { 1: "a", ArrowLeft: "a", 2: "b", ArrowRight: "b", "=": "tie" };
const voteButton = (key) => document.querySelector(`[class*="st-key-vote_${VOTES[key]}_"] button`);

const levels = (criterion) => [...criterion.querySelectorAll('button[role="radio"]')];
const isChosen = (level) => level.getAttribute("aria-checked") === "true";
const isScored = (one) => levels(one).some(isChosen) || Boolean(one.querySelector("input")?.value);

const button = (one, score) => levels(one).find((level) => level.textContent.trim() === score);
let mayBeTen = null; // the criterion that the last key gave a 1, if its scale has a 10

function moveTo(criterion) {
  if (!criterion) return document.querySelector(SAVE).focus();
  criterion.tabIndex = -1;
  (criterion.querySelector("input") ?? criterion).focus({ preventScroll: true });
  criterion.scrollIntoView({ block: "nearest" });
}

// A key that is held down, or pressed twice, must not rate the next item unseen. So keys wait for
// the same animation in style.css as taps do.
function isTooSoon(event, skip) {
  const isStep = /^([0-9suabt]|Enter)$/i.test(event.key) || voteButton(event.key);
  if (event.target.matches("input, textarea") || !isStep) return false;
  const isNew = skip.getAnimations().some((one) => one.animationName === "vb-not-yet");
  return event.repeat || (isNew && event.key.toLowerCase() !== "u");
}

// This and `fillIn` return whether the key is used up.
function vote({ key, target }) {
  if (target.matches('input, textarea, [role="tab"], [role="radio"]') || !voteButton(key)) return false;
  voteButton(key).click();
  return true;
}

function fillIn({ key, target }, criteria) {
  const focused = target.closest(CRITERION);
  const after = (one) => criteria[criteria.indexOf(one) + 1];
  const before = mayBeTen;
  mayBeTen = null;
  if (key === "0" && before?.isConnected) {
    button(before, "10").click();
    return true;
  }
  if (target.matches("input, textarea")) {
    if (focused && key === "Enter") setTimeout(() => moveTo(after(focused))); // once it is sent
    return false;
  }
  const unscored = criteria.find((one) => !isScored(one));
  const current = focused ?? unscored;
  if (/^[0-9]$/.test(key) && current) {
    if (current.querySelector("input")) {
      moveTo(current);
      return false; // the digit goes into it
    }
    if (!button(current, key)) return true;
    button(current, key).click();
    mayBeTen = key === "1" && button(current, "10") ? current : null;
    moveTo(after(current));
    return true;
  }
  if (key === "Enter" && (!target.matches("button, summary, a") || (focused && isChosen(target)))) {
    if (unscored) moveTo(unscored);
    else document.querySelector(SAVE).click();
    return true;
  }
  if (key === "Backspace") {
    const at = current ? criteria.indexOf(current) : criteria.length;
    moveTo(criteria[Math.max(0, at - 1)]);
    return true;
  }
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step && current && levels(current).length && !target.matches("button")) {
    const all = levels(current);
    const at = all.findIndex(isChosen);
    (at < 0 ? all.at(step < 0 ? -1 : 0) : all[at + step])?.click();
    moveTo(current);
    return true;
  }
  return false;
}

export default function () {
  if (window.vbenchRatingKeys) return;
  window.vbenchRatingKeys = true;
  const onKey = (event) => {
    const skip = document.querySelector(SKIP);
    if (!skip) return;
    const criteria = [...document.querySelectorAll(CRITERION)];
    const isPlainKey = !(event.ctrlKey || event.metaKey || event.altKey);
    if (isTooSoon(event, skip)) {
      event.stopImmediatePropagation();
      if (event.key === "Enter") event.preventDefault();
    } else if (isPlainKey && (criteria.length ? fillIn(event, criteria) : vote(event))) {
      event.stopImmediatePropagation();
      event.preventDefault();
    }
  };
  window.addEventListener("keydown", onKey, true);
  window.addEventListener("pointerdown", () => (mayBeTen = null), true);
}
