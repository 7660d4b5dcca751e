// Requests to the server, one at a time. An answer counts only for a card that could be read when it came.
const NOTE_STAYS = "A note stays in the ledger. You can replace it, but not remove it.";
const LONGEST_CASE_MS = 5 * 60_000;
const waiting = []; // What was pressed during a request.
const firstShown = new Map();
let busy, askedAt, unconfirmed;
let [moment, readableSince] = [0, Infinity]; // `moment` counts the replies.

function ask(action, move = {}, options = {}) {
  const shown = card?.case;
  const who = { labeller: sessionStorage.labeller, page: pageId, wording: byId("reader").dataset.wording };
  const where = { back: card?.back, handle: shown?.handle, seen: shown && [shown.label, shown.ambiguous, shown.note] };
  return post(action, JSON.stringify({ ...who, ...where, ...move }), options);
}

function inTurn(act) {
  if (busy) waiting.push(act);
  else act();
}

// After a refusal or a warning, no answer counts that was given before it could be read.
function interrupt(...sentences) {
  readableSince = ++moment;
  firstShown.clear();
  say(...sentences);
}

async function request(kind, work) {
  busy = kind;
  try {
    await work();
  } catch (error) {
    if (card) drawButtons(card.case);
    interrupt(error.message, card && strandedDrafts(card));
  } finally {
    [busy, askedAt] = ["", performance.now()];
    while (!busy && waiting.length) waiting.shift()();
  }
}

// Someone who knows the questions may answer the next one ahead, while the document stays.
function isNextQuestion(shown, before) {
  const names = [...byId("turns").children].map((turn) => turn.dataset.turn);
  return shown.document === before?.document && !shown.label && names.indexOf(shown.question) === names.indexOf(before.question) + 1;
}

// With `sought`, the labeller has stepped to this card, and may have read it before.
function show(next, { sealed, sought } = {}) {
  const [shown, before] = [next.case, card?.case];
  moment += 1;
  if (!shown) readableSince = moment;
  else if (shown.handle !== before?.handle && !isNextQuestion(shown, before)) readableSince = (sought && firstShown.get(shown.handle)) || moment;
  if (shown && !firstShown.has(shown.handle)) firstShown.set(shown.handle, readableSince);
  unconfirmed = undefined;
  draw(next, sealed);
  keepDraft(shown?.answered ? undefined : shown);
}

function present(next, how) {
  show(next, how);
  say(strandedDrafts(next), notice());
}

function seal(label) {
  const [before, given, search] = [card, marks(), typed.value];
  clearField();
  byId("back").disabled = false;
  request("label", async () => {
    let next;
    try {
      next = await ask("label", { label, ...given, confirmed: unconfirmed === label });
    } finally {
      if (!next || next.confirm) typed.value ||= search;
    }
    if (next.confirm) {
      unconfirmed = label;
      drawButtons(card.case);
      return interrupt(BREAKS, "Give the same answer again to change it.");
    }
    const took = performance.now() - shownAt;
    if (!before.back && next.left < before.left && took < LONGEST_CASE_MS) recent.push(took);
    const sealed = nameOf(label, before.case.question);
    if (sameMarks(marks(), given) && document.activeElement !== note) {
      setDraft(before.case.handle);
      present(next, { sealed });
    } else if (next.earlier) await stay(sealed);
    else carryOver(next, sealed);
  });
}

// A mark or a note was begun during the save, so the page keeps its case on the screen.
async function stay(sealed) {
  show(await ask("show", { back: card.back || 1 }), { sealed });
  interrupt(notice());
}

// Where an answer is final, a note that was begun after it has no way back to its case.
function carryOver(next, sealed) {
  const [handle, late] = [card.case.handle, note.value];
  const isWritingNote = document.activeElement === note && next.case;
  if (isWritingNote) setDraft(handle);
  present(next, { sealed });
  if (!isWritingNote) return;
  note.value = late;
  keepDraft(next.case);
  say("The last answer was sealed before this note. Delete the note if it is not about the case now shown.");
}

function skip(why) {
  clearField();
  request("show", async () => {
    const next = await ask("skip", { reason: why });
    setDraft(card.case.handle);
    closeSkip();
    present(next);
  });
}

const hasNewMarks = () => card?.case?.label && !sameMarks(marks(), card.case);

// If the server refuses them, the page shows what the server holds, and quotes the note.
async function saveMarks() {
  const [given, shown] = [marks(), card.case];
  try {
    await ask("label", { ...given, label: shown.label });
  } catch (error) {
    show(await ask("show"));
    throw error;
  }
  if (sameMarks(marks(), given)) setDraft(shown.handle);
  return given;
}

function go(back) {
  clearField();
  request("show", async () => {
    if (hasNewMarks()) await saveMarks();
    present(await ask("show", { back }), { sought: true });
  });
}

// A case that has its answer already will get no other to carry its mark and note.
function keepMarks() {
  if (!hasNewMarks()) return;
  request("marks", async () => {
    const given = await saveMarks();
    const next = await ask("show");
    const stays = next.case?.note && !given.note && !marks().note;
    if (stays) [note.value, note.hidden] = [next.case.note, false];
    show(next);
    say(stays ? NOTE_STAYS : "Saved. The answer is unchanged: go forward when you are done.");
  });
}

function rename() {
  if (labeller.value === sessionStorage.labeller) return;
  takeName();
  request("name", async () => present(await ask("show")));
}

// A page that has finished says nothing when its server stops.
function refresh() {
  const isExpected = card.waits || card.left;
  request("show", async () => {
    const next = await ask("show").catch((error) => (isExpected ? Promise.reject(error) : card));
    if (next.case) present(next);
    else show(next);
  });
}
