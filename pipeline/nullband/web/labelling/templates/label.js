// Keys and taps. One that comes during a save waits for its turn.
const DOUBLE_TAP_MS = 400;
const REFRESH_MS = 10_000;
const HOLD_MS = 30_000;
const UNREAD = "An answer that came before this was on the screen was not used.";
let lastGesture;

// Its `moment` tells what was on the screen when the input came.
const input = (gesture) => ({ gesture, at: performance.now(), moment });

// The second half of a double tap would answer what has not been read.
function isSecondHalf(given) {
  return lastGesture?.gesture === given.gesture && given.at - lastGesture.at < DOUBLE_TAP_MS;
}

function sayUnread() {
  say(byId("message").textContent.replace(UNREAD, "").trim(), UNREAD);
  if (document.activeElement === typed) typed.select();
}

function wasRead(given) {
  if (given.moment < readableSince) sayUnread();
  return given.moment >= readableSince;
}

function answer(label, given) {
  if (!label || !card?.case || isSecondHalf(given) || !wasRead(given)) return;
  lastGesture = given;
  seal(label);
}

function confirmSkip(given) {
  if (byId("skipping").hidden || !wasRead(given)) return;
  if (reason.value.trim()) rest();
  else reason.focus();
  skip(reason.value);
}

function cancelSkip() {
  closeSkip();
  note.hidden = !note.value;
  say(notice());
  rest();
}

const commands = {
  a: () => {
    pressed(byId("ambiguous"), !marks().ambiguous);
    keepDraft(card.case);
    inTurn(keepMarks);
  },
  m: () => {
    note.hidden = false;
    note.focus();
  },
  // A skip stores only its reason, so that starts as the mark and the note.
  s: () => {
    say(card.case.label ? "This case has its answer, so it cannot be skipped." : card.skipping);
    reason.value ||= [marks().ambiguous && "Ambiguous.", marks().note].map((part) => (part ? `${part} ` : "")).join("");
    [note.hidden, byId("skipping").hidden] = [true, false];
    reason.focus();
    reason.setSelectionRange(reason.value.length, reason.value.length);
  },
  b: () => go(card.back + 1),
  f: () => go(card.back - 1),
};

// The key of a note or a skip always opens its field, or the text that follows would be answers.
function use(button, given) {
  const opensField = card?.case && ["m", "s"].includes(button.dataset.key);
  if (!card || button.hidden || (button.disabled && !opensField)) return;
  rest();
  if (!button.dataset.label) commands[button.dataset.key]();
  else if (button.parentNode === answerRow()) answer(button.dataset.label, given);
  else if (!isSecondHalf(given)) sayUnread();
}

// A mark or a note is for the case that is on the screen, unless a step back or forward is under way.
const marksAtOnce = (key) => ["a", "m"].includes(key) && !waiting.length && busy !== "show";

for (const button of buttons) {
  button.addEventListener("click", (event) => {
    const given = input(event.detail ? "pointer" : button.dataset.key);
    rest(); // This ends the typing of a name, also where a button takes no focus.
    if (marksAtOnce(button.dataset.key)) use(button, given);
    else inTurn(() => use(button, given));
  });
}

// The letter of a shortcut. Alt, or a Mac's Option, also types letters, and never gives an answer.
function shortcutOf(event, field) {
  if (!event.altKey) return field ? "" : event.key.toLowerCase();
  const isInAnOption = /[^\0-\x7f]/.test(event.key) && options().some((option) => option.textContent.includes(event.key));
  if (field && (field !== typed || isInAnOption)) return "";
  return event.code.match(/^Key([ABFMSW])$/)?.[1].toLowerCase() ?? "";
}

// Whether the key has done something here. If not, it is text.
function pressKey(event, given) {
  const field = document.activeElement.closest("input");
  const key = shortcutOf(event, field);
  const button = key && [...options(), ...byId("commands").children].find((own) => own.dataset.key === key);
  if (button) use(button, { ...given, gesture: key });
  else if (key === "w") editName();
  else if (field && ["Enter", "Escape"].includes(event.key)) leaveField(field, event.key === "Enter", given);
  else {
    if (!field && typing() && /^(\S|Backspace)$/u.test(event.key)) typed.focus();
    return false;
  }
  return true;
}

function leaveField(field, isEnter, given) {
  if (field === reason) return isEnter ? confirmSkip(given) : cancelSkip();
  if (field === typed && isEnter) return answer(completed(), given);
  if (field === typed) drawField(card?.case, true);
  rest();
  if (field === note) keepMarks();
}

// The browser was kept from typing a key that had to wait.
function typeLate(key) {
  const field = document.activeElement.closest("input");
  if (!field || field.readOnly) return;
  if (key === "Backspace") document.execCommand("delete");
  else if ([...key].length === 1) document.execCommand("insertText", false, key);
}

function mustWait(event) {
  const field = event.target.closest("input");
  const key = shortcutOf(event, field);
  if (!busy || marksAtOnce(key)) return false;
  if (["Enter", "Escape"].includes(event.key)) return Boolean(field || waiting.length);
  const isText = /^(.|Backspace)$/u.test(event.key);
  if (waiting.length) return isText || (event.altKey && Boolean(key));
  return event.altKey ? Boolean(key) : !field && isText && event.key !== " ";
}

// While the answer's field has the focus, the browser would not scroll the document by itself.
function scroll(event) {
  const screenful = byId("reader").clientHeight * 0.85;
  const space = typed.value ? 0 : event.shiftKey ? -screenful : screenful;
  const distance = { ArrowDown: 40, ArrowUp: -40, PageDown: screenful, PageUp: -screenful, " ": space }[event.key];
  if (!distance) return;
  event.preventDefault();
  byId("reader").scrollBy(0, distance);
}

document.addEventListener("keydown", (event) => {
  // Safari sends the Enter that ends a composition after it, with nothing but this code to show it.
  if (event.isComposing || event.keyCode === 229) return;
  if (event.target === typed && !waiting.length) scroll(event);
  if (event.repeat || event.ctrlKey || event.metaKey) return;
  const given = input(event.key);
  if (mustWait(event)) {
    event.preventDefault();
    inTurn(() => pressKey(event, given) || typeLate(event.key));
  } else if (pressKey(event, given)) event.preventDefault();
});

for (const kind of ["change", "blur"]) labeller.addEventListener(kind, () => inTurn(rename));
note.addEventListener("input", () => keepDraft(card?.case));
typed.addEventListener("input", () => {
  offered = "";
  drawTyped();
});
byId("confirm-skip").addEventListener("click", () => {
  const given = input("pointer");
  inTurn(() => confirmSkip(given));
});
byId("cancel-skip").addEventListener("click", cancelSkip);
byId("again").addEventListener("click", () => inTurn(() => go(0)));

setInterval(() => {
  if (card && !card.case && !busy && !document.hidden && performance.now() - askedAt > REFRESH_MS) refresh();
}, 500);
setInterval(() => ask("hold").catch(() => {}), HOLD_MS);
addEventListener("pagehide", () => ask("leave", {}, { keepalive: true }).catch(() => {}));
go(0);
