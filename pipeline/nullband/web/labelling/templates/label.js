const [labeller, note, reason, typed] = ["labeller", "note", "reason", "typed"].map(byId);
const buttons = [...document.querySelectorAll("button[data-key]")];
const BREAKS = "A model may have answered this case. Changing its label breaks the seal for good.";
const LONGEST_CASE_MS = 5 * 60_000;
const recent = [];
let card, shownAt, unconfirmed, busy;

labeller.value = sessionStorage.labeller ?? labeller.value;
const pressed = (button, on) => button.setAttribute("aria-pressed", on);
const ambiguous = () => byId("ambiguous").getAttribute("aria-pressed") === "true";
const rest = () => (card?.case && typed ? typed : byId("reader")).focus();

function say(text) {
  byId("message").textContent = text ?? "";
  byId("message").hidden = !text;
}

// One request at a time, so that a key can never answer a document that was not yet shown.
async function send(action, move) {
  if (busy) return;
  busy = true;
  try {
    const own = { labeller: labeller.value, back: card?.back, handle: card?.case?.handle };
    const result = await post(action, JSON.stringify({ ...own, ...move }));
    if (result.confirm) {
      unconfirmed = move.label;
      say(`${BREAKS} Give the same answer again to change it.`);
      return;
    }
    const took = performance.now() - shownAt;
    if (action === "label" && !card.back && took < LONGEST_CASE_MS) recent.push(took);
    draw(result, { true: "yes", false: "no" }[move.label] ?? move.label);
  } catch (error) {
    say(error.message);
  } finally {
    busy = false;
  }
}

function draw(next, sealed) {
  [card, shownAt, unconfirmed] = [next, performance.now(), undefined];
  const shown = card.case;
  const text = shown?.text ?? "This document has changed or is gone.";
  const whole = shown ? text.trim() || "This document is empty." : "";
  const [front] = whole.match(/^---\n[^]*?\n---\n/) ?? [""];
  byId("front").textContent = front;
  byId("text").textContent = whole.slice(front.length);
  const length = shown && `${whole.split(/\s+/).length.toLocaleString("en")} words`;
  byId("about").textContent = [length, sealed && `just sealed: ${sealed}`].filter(Boolean).join(" · ");
  byId("finished").hidden = Boolean(shown);
  const ending = card.at_most ? "You can stop: this round needs no more labels." : "No case is left to label.";
  byId("finished-title").textContent = card.left ? "Other labellers have the last cases." : ending;
  byId("reader").scrollTop = 0;
  for (const button of buttons) button.disabled = !shown;
  for (const button of buttons.filter((b) => b.dataset.label)) pressed(button, button.dataset.label === shown?.label);
  byId("back").disabled = card.back >= card.earlier;
  byId("forward").disabled = !card.back;
  pressed(byId("ambiguous"), Boolean(shown?.ambiguous));
  [note.value, reason.value] = [shown?.note ?? "", ""];
  [note.hidden, reason.hidden] = [!note.value, true];
  if (typed) typed.value = shown?.label ?? "";
  if (shown?.answered) say(BREAKS);
  else if (shown?.skipped) say(`Skipped: ${shown.skipped}`);
  else say(shown?.label && "You labelled this case. Answer again to change it, or to save a mark or a note.");
  drawProgress();
  rest();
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

function answer(label) {
  send("label", { label, ambiguous: ambiguous(), note: note.value, confirmed: unconfirmed === label });
}

// The start of an option is enough, if only one option starts that way.
function completed(start) {
  const options = [...byId("options").options].map((option) => option.value);
  const fits = options.filter((option) => option.toLowerCase().startsWith(start.toLowerCase()));
  return fits.length === 1 && Number.isNaN(Number(start)) ? fits[0] : start;
}

function reveal(field) {
  field.hidden = false;
  field.focus();
}

const commands = {
  a: () => pressed(byId("ambiguous"), !ambiguous()),
  m: () => reveal(note),
  s: () => {
    say("A skipped case is lost. With over 5% lost, the round cannot pass or certify a model.");
    reveal(reason);
  },
  b: () => send("show", { back: card.back + 1 }),
  f: () => send("show", { back: card.back - 1 }),
};

for (const button of buttons) {
  button.addEventListener("click", () => {
    rest();
    if (button.dataset.label) answer(button.dataset.label);
    else commands[button.dataset.key]();
  });
}

labeller.addEventListener("change", () => {
  const former = sessionStorage.labeller ?? labeller.defaultValue;
  sessionStorage.labeller = labeller.value;
  send("show", { back: 0, former_labeller: former });
});

document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.isComposing) return;
  const field = event.target.closest("input");
  if (field && !event.altKey) {
    if (event.key === "Enter" && field === reason) send("skip", { reason: reason.value });
    else if (event.key === "Enter" && field === typed) answer(completed(typed.value.trim()));
    else if (event.key === "Escape" && field === reason) draw(card);
    else if (event.key === "Enter" || event.key === "Escape") rest();
    return;
  }
  const key = (event.altKey ? event.code.replace("Key", "") : event.key).toLowerCase();
  const target = key === "w" ? labeller : buttons.find((button) => button.dataset.key === key);
  if (!target) return;
  event.preventDefault();
  if (target === labeller) labeller.select();
  else target.click();
});

setInterval(() => post("hold", JSON.stringify({ labeller: labeller.value })).catch(() => {}), 30_000);
send("show", { back: 0 });
