// A mark and a note are sealed with their answer. Until then they are a draft, kept by the case's handle.
const note = byId("note");
const drafts = JSON.parse(sessionStorage.drafts ?? "{}")[location.href] ?? {};

const pressed = (button, on) => button.setAttribute("aria-pressed", on);
const marks = () => ({ ambiguous: byId("ambiguous").getAttribute("aria-pressed") === "true", note: note.value.trim() });
const sameMarks = (one, other) => one.ambiguous === other.ambiguous && one.note === other.note;

function setDraft(handle, draft) {
  if (draft) drafts[handle] = draft;
  else delete drafts[handle];
  sessionStorage.drafts = JSON.stringify({ [location.href]: drafts });
}

function keepDraft(shown) {
  if (shown) setDraft(shown.handle, !sameMarks(marks(), shown) && marks());
}

function drawMarks(shown) {
  const own = (shown && !shown.answered && drafts[shown.handle]) || shown;
  pressed(byId("ambiguous"), Boolean(own?.ambiguous));
  note.value = own?.note ?? "";
}

// Says once of each draft that no answer is about to carry it, and quotes it so that it can be copied.
function strandedDrafts(next) {
  const shown = next.case;
  const isStranded = (handle) => (handle === shown?.handle ? shown.answered : !next.back);
  const stranded = Object.entries(drafts).filter(([handle, draft]) => !draft.told && isStranded(handle));
  for (const [handle, draft] of stranded) setDraft(handle, { ...draft, told: true });
  return stranded.map(([, draft]) => (draft.note ? `This note was not saved: “${draft.note}”.` : "A mark of ambiguous was not saved.")).join(" ");
}

addEventListener("beforeunload", (event) => {
  if (Object.values(drafts).some((draft) => draft.note && !draft.told)) event.preventDefault();
});
