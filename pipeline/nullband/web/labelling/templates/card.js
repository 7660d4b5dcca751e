// Draws what the server has sent: one question about one case, or that there is none.
const buttons = [...document.querySelectorAll("button[data-key]")];
const reason = byId("reason");
const BREAKS = "A model may have answered this case. Changing its label breaks the seal for good.";
const recent = []; // How long each of the latest cases took.
let card, shownAt;

// On a phone, a field with the focus brings up a keyboard that covers the document.
const byTouch = () => options().length && matchMedia("(pointer: coarse)").matches;
const rest = () => (typing() && !typed.disabled && !byTouch() ? typed : byId("reader")).focus();
const isWriting = () => [note, reason, labeller].includes(document.activeElement);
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

function say(...sentences) {
  byId("message").textContent = sentences.filter(Boolean).join(" ");
  byId("message").hidden = !byId("message").textContent;
}

// It never takes the focus from someone who is writing, since their next letters would be answers.
function draw(next, sealed) {
  const [shown, before, wasWriting] = [next.case, card?.case, isWriting()];
  card = next;
  if (!shown || shown.document !== before?.document) [shownAt, byId("reader").scrollTop] = [performance.now(), 0];
  drawQuestion(shown);
  drawDocument(shown, sealed);
  drawButtons(shown);
  if (shown?.handle !== before?.handle || shown?.answered) drawMarks(shown);
  if (shown?.handle !== before?.handle && document.activeElement !== reason) closeSkip();
  note.readOnly = !shown || shown.answered;
  note.hidden = !note.value && document.activeElement !== note;
  drawField(shown);
  drawEnding();
  drawProgress();
  if (!wasWriting) rest();
  if (document.activeElement === typed && typed.value === offered) typed.select();
}

function notice() {
  const shown = card.case;
  const own = shown?.label && `You labelled this case “${nameOf(shown.label, shown.question)}”.`;
  if (shown?.answered) return `${own} ${card.final ?? `${BREAKS} Its mark and note are final.`}`;
  if (shown?.skipped) return `Skipped: ${shown.skipped}`;
  return own && `${own} Answer again to change it.`;
}

function closeSkip() {
  [byId("skipping").hidden, reason.value] = [true, ""];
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
}

function drawDocument(shown, sealed) {
  const text = shown?.text ?? "This document has changed or is gone.";
  const whole = shown ? text.trim() || "This document is empty." : "";
  const [front] = whole.match(/^---\n[^]*?\n---\n/) ?? [""];
  byId("front").textContent = front;
  byId("text").replaceChildren(...underNames(whole.slice(front.length)));
  const length = shown && `${whole.split(/\s+/).length.toLocaleString("en")} words`;
  const finality = shown && byId("back").hidden && "each answer is final";
  byId("about").textContent = [length, finality, sealed && `just sealed: ${sealed}`].filter(Boolean).join(" · ");
}

function drawButtons(shown) {
  byId("answers").inert = !shown;
  for (const button of buttons) button.disabled = !shown;
  for (const button of buttons.filter((b) => b.dataset.label)) pressed(button, button.dataset.label === shown?.label);
  byId("skip").disabled = !shown || Boolean(shown.label);
  byId("back").disabled = card.back >= card.earlier;
  byId("forward").disabled = !card.back;
  byId("ambiguous").disabled = byId("add-note").disabled = !shown || shown.answered;
}

function drawEnding() {
  const ending = card.at_most ? "You can stop: this round needs no more labels." : "No case is left to label.";
  const title = card.left ? "The last cases are open on other pages." : ending;
  byId("finished").hidden = Boolean(card.case);
  byId("finished-title").textContent = card.waits ? "Nothing for you just now." : title;
  [byId("ended").hidden, byId("waiting").hidden] = [card.waits, !card.waits];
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
