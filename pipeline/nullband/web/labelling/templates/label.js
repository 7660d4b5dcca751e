const [labeller, note, reason, typed] = ["labeller", "note", "reason", "typed"].map(byId);
const buttons = [...document.querySelectorAll("button[data-key]")];
const BREAKS = "A model may have answered this case. Changing its label breaks the seal for good.";
const NOTE_STAYS = "A note stays in the ledger. You can replace it, but not remove it.";
const LONGEST_CASE_MS = 5 * 60_000;
const DOUBLE_TAP_MS = 400;
const recent = [];
let card, shownAt, unconfirmed, busy, lastGesture;

// A name that was set on the page lasts until a server is started with a name of its own.
if (!labeller.readOnly && (sessionStorage.address === location.href || !labeller.value)) labeller.value = sessionStorage.labeller ?? labeller.value;
if (sessionStorage.address !== location.href) sessionStorage.page = crypto.randomUUID();
[sessionStorage.address, sessionStorage.labeller] = [location.href, labeller.value];

const pressed = (button, on) => button.setAttribute("aria-pressed", on);
const marks = () => ({ ambiguous: byId("ambiguous").getAttribute("aria-pressed") === "true", note: note.value });
const answerRow = () => byId("answers").querySelector(".line:not([hidden])");
const options = () => [...answerRow().children];
const typing = () => !byId("typing").hidden;
// On a phone, a field with the focus brings up a keyboard that covers the document.
const byTouch = () => options().length && matchMedia("(pointer: coarse)").matches;
const rest = () => (typing() && !byTouch() ? typed : byId("reader")).focus();
const nameOf = (label, question) =>
  buttons.find((b) => b.dataset.label === label && b.parentNode.dataset.question === question)?.querySelector("b").textContent ?? label;

// A case with several fields comes with a line "▸ name" above each.
function underNames(text) {
  if (!text.startsWith("▸ ")) return [text];
  const parts = `\n\n${text}`.split(/\n\n▸ ([^\n]*)/).slice(1);
  return parts.map((part, place) =>
    place % 2
      ? Object.assign(document.createElement("div"), { dir: "auto", textContent: part.slice(1) })
      : Object.assign(document.createElement("h2"), { textContent: part }),
  );
}

function say(text) {
  byId("message").textContent = text ?? "";
  byId("message").hidden = !text;
}

// One request at a time, so that a key can never answer a document that was not yet shown.
async function send(action, move) {
  if (busy) return;
  busy = true;
  try {
    const own = { labeller: sessionStorage.labeller, page: sessionStorage.page, wording: byId("reader").dataset.wording, back: card?.back, handle: card?.case?.handle };
    const saved = action === "show" && hasNewMarks() && (await saveMarks(own));
    const result = await post(action, JSON.stringify({ ...own, ...move }));
    if (result.confirm) {
      unconfirmed = move.label;
      say(`${BREAKS} Give the same answer again to change it.`);
      return;
    }
    const [took, before] = [performance.now() - shownAt, card];
    if (action === "label" && !before.back && result.left < before.left && took < LONGEST_CASE_MS) recent.push(took);
    draw(result, move.label && nameOf(move.label, before.case.question));
    if (saved && card.back === before.back) say(note.value && !saved.note.trim() ? NOTE_STAYS : "Saved. The answer is unchanged.");
  } catch (error) {
    say(error.message);
  } finally {
    busy = false;
  }
}

function hasNewMarks() {
  const [held, now] = [card?.case, marks()];
  return held?.label && (now.ambiguous !== held.ambiguous || now.note !== held.note);
}

// If the server refuses them, the page goes back to what the server holds.
async function saveMarks(own) {
  const given = marks();
  try {
    await post("label", JSON.stringify({ ...own, ...given, label: card.case.label }));
    return given;
  } catch (error) {
    draw(await post("show", JSON.stringify(own)));
    throw error;
  }
}

// A case that has its answer already will get no other to carry its mark and note.
function keepMarks() {
  if (hasNewMarks()) send("show", {});
}

function drawQuestion(shown) {
  if (shown) for (const part of document.querySelectorAll("[data-question]")) part.hidden = part.dataset.question !== shown.question;
  for (const turn of byId("turns").children) {
    const name = turn.dataset.turn;
    const label = name === shown?.question ? shown.label : shown?.others[name];
    turn.hidden = label === undefined;
    turn.setAttribute("aria-current", name === shown?.question);
    turn.lastChild.textContent = label ? ` ${nameOf(label, name)}` : "";
  }
  const { hint } = answerRow().dataset;
  byId("typing").hidden = !(shown && hint);
  [typed.placeholder, typed.value] = [hint ?? "", shown?.label ?? ""];
  drawTyped();
}

// Shows the options that fit what is typed, and what Enter would seal.
function drawTyped() {
  const start = typing() && typed.value !== card.case.label ? typed.value.trim().toLowerCase() : "";
  for (const option of options()) option.hidden = !option.dataset.label.toLowerCase().startsWith(start);
  const sure = typing() && previewed();
  byId("preview").textContent = sure ? `Enter seals: ${sure}` : "";
}

function draw(next, sealed) {
  const shown = next.case;
  const same = shown && shown.document === card?.case?.document;
  [card, unconfirmed] = [next, undefined];
  if (!same) [shownAt, reason.value, byId("reader").scrollTop] = [performance.now(), "", 0];
  drawQuestion(shown);
  const text = shown?.text ?? "This document has changed or is gone.";
  const whole = shown ? text.trim() || "This document is empty." : "";
  const [front] = whole.match(/^---\n[^]*?\n---\n/) ?? [""];
  byId("front").textContent = front;
  byId("text").replaceChildren(...underNames(whole.slice(front.length)));
  const length = shown && `${whole.split(/\s+/).length.toLocaleString("en")} words`;
  const finality = shown && byId("back").hidden && "each answer is final";
  byId("about").textContent = [length, finality, sealed && `just sealed: ${sealed}`].filter(Boolean).join(" · ");
  [byId("finished").hidden, byId("answers").hidden] = [Boolean(shown), !shown];
  const ending = card.at_most ? "You can stop: this round needs no more labels." : "No case is left to label.";
  const title = card.left ? "Other labellers have the last cases." : ending;
  byId("finished-title").textContent = card.waits ? "Nothing for you just now." : title;
  [byId("ended").hidden, byId("waiting").hidden] = [card.waits, !card.waits];
  for (const button of buttons) button.disabled = !shown;
  for (const button of buttons.filter((b) => b.dataset.label)) pressed(button, button.dataset.label === shown?.label);
  options().find((option) => option.dataset.label === shown?.label)?.scrollIntoView({ block: "nearest" });
  byId("skip").disabled = !shown || Boolean(shown.label);
  byId("back").disabled = card.back >= card.earlier;
  byId("forward").disabled = !card.back;
  pressed(byId("ambiguous"), Boolean(shown?.ambiguous));
  note.value = shown?.note ?? "";
  byId("ambiguous").disabled = byId("add-note").disabled = note.readOnly = !shown || shown.answered;
  [note.hidden, reason.hidden] = [!note.value, true];
  if (shown?.answered) say(card.final ?? `${BREAKS} Its mark and note are final.`);
  else if (shown?.skipped) say(`Skipped: ${shown.skipped}`);
  else say(shown?.label && "You labelled this case. Answer again to change it.");
  drawProgress();
  rest();
  if (document.activeElement === typed) typed.select();
}

function drawProgress() {
  const whole = (n) => n.toLocaleString("en");
  const parts = [`${whole(card.total - card.left)} of ${whole(card.total)}`, `${card.at_most && card.left ? "at most " : ""}${whole(card.left)} to go`];
  if (card.case?.rank) parts.unshift(`rank ${whole(card.case.rank)}`);
  const last = recent.slice(-30);
  if (last.length >= 3 && card.left) {
    const seconds = last.reduce((sum, ms) => sum + ms) / last.length / 1000;
    const minutes = Math.ceil((seconds * card.left) / 60);
    const left = minutes > 90 ? `${(minutes / 60).toFixed(1)} h` : `${minutes} min`;
    parts.push(`${seconds.toFixed(seconds < 10 ? 1 : 0)} s each, about ${left}`);
  }
  byId("progress").textContent = parts.join(" · ");
  byId("bar").value = card.total ? 1 - card.left / card.total : 1;
}

// The second half of a double tap would answer what has not been read.
function answer(label, gesture) {
  const [now, before] = [performance.now(), lastGesture];
  if (!label || busy || (before?.gesture === gesture && now - before.at < DOUBLE_TAP_MS)) return;
  lastGesture = { gesture, at: now };
  send("label", { label, ...marks(), confirmed: unconfirmed === label });
}

// The start of an option is enough, if only one option starts that way.
function completed() {
  const start = typed.value.trim();
  const fits = options().map((option) => option.dataset.label).filter((label) => label.toLowerCase().startsWith(start.toLowerCase()));
  return fits.length === 1 && Number.isNaN(Number(start)) ? fits[0] : start;
}

// The answer that the typed text stands for, or nothing if it is not one yet.
function previewed() {
  const [given, { min, max }] = [completed().toLowerCase(), answerRow().dataset];
  if (min === undefined) return options().find((option) => option.dataset.label.toLowerCase() === given)?.dataset.label;
  return /^-?\d+$/.test(given) && +min <= +given && +given <= +max && String(+given);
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

function reveal(field) {
  field.hidden = false;
  field.focus();
}

const commands = {
  a: () => {
    pressed(byId("ambiguous"), !marks().ambiguous);
    keepMarks();
  },
  m: () => reveal(note),
  s: () => {
    say(card.skipping);
    reveal(reason);
  },
  b: () => send("show", { back: card.back + 1 }),
  f: () => send("show", { back: card.back - 1 }),
};

for (const button of buttons) {
  button.addEventListener("click", (event) => {
    rest();
    if (button.dataset.label) answer(button.dataset.label, event.detail ? "pointer" : button.dataset.key);
    else commands[button.dataset.key]();
  });
}

labeller.addEventListener("change", () => {
  sessionStorage.labeller = labeller.value;
  send("show", { back: 0 });
});

typed.addEventListener("input", drawTyped);
byId("again").addEventListener("click", () => send("show", { back: 0 }));

document.addEventListener("keydown", (event) => {
  if (event.target === typed) scroll(event);
  if (event.repeat || event.ctrlKey || event.metaKey || event.isComposing) return;
  const field = event.target.closest("input");
  if (field && !event.altKey) {
    if (event.key === "Enter" && field === reason) send("skip", { reason: reason.value });
    else if (event.key === "Enter" && field === typed) answer(completed(), "Enter");
    else if (event.key === "Escape" && field === reason) draw(card);
    else if (event.key === "Enter" || event.key === "Escape") {
      rest();
      if (field === note) keepMarks();
    }
    return;
  }
  const key = (event.altKey ? event.code.replace("Key", "") : event.key).toLowerCase();
  const target = key === "w" ? labeller : [...options(), ...byId("commands").children].find((button) => button.dataset.key === key);
  if (!target) {
    if (typing() && /^(\S|Backspace)$/.test(event.key)) typed.focus();
    return;
  }
  event.preventDefault();
  if (target === labeller) labeller.select();
  else target.click();
});

setInterval(() => post("hold", JSON.stringify({ labeller: sessionStorage.labeller })).catch(() => {}), 30_000);
send("show", { back: 0 });
