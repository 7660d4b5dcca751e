// The answers to the question on the screen, and the field that searches them or takes a number.
const typed = byId("typed");
const FEW_OPTIONS = 3;
let offered = ""; // What the page itself last put in the field.

const answerRow = () => byId("answers").querySelector("[data-question]:not([hidden])");
const options = () => [...answerRow().children];
const typing = () => !byId("typing").hidden;
const plain = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const spaced = (text) => ` ${text.replace(/[\s_/.-]+/g, " ")}`;

// Text that was typed since the last answer left is kept, unless it is `stale`.
function drawField(shown, stale) {
  const { hint } = answerRow().dataset;
  [byId("typing").hidden, typed.disabled, typed.placeholder] = [!hint, !shown, hint ?? ""];
  if (stale || !hint || !shown || !typed.value || typed.value === offered) typed.value = offered = shown?.label ?? "";
  drawTyped();
}

function clearField() {
  typed.value = offered = "";
}

// Those whose name or description has every word: at the start of one of its own, or else anywhere.
function optionsWith(words) {
  const having = (form) => options().filter((option) => words.every((word) => spaced(plain(option.textContent)).includes(form(word))));
  const starting = having(spaced);
  return starting.length ? starting : having((word) => word);
}

// Shows the options that fit what is typed, and what Enter would seal.
function drawTyped() {
  const found = optionsWith(typing() && typed.value !== offered ? spaced(plain(typed.value)).split(" ") : []);
  for (const option of options()) option.hidden = !found.includes(option);
  answerRow().classList.toggle("few", found.length <= FEW_OPTIONS);
  const sure = typing() && previewed();
  byId("preview").textContent = sure ? `Enter seals: ${sure}` : options().length && !found.length ? "No option has that." : "";
}

// The start of an option's name is enough if it fits only one, and so is the start of a word in it.
function completed() {
  const given = typed.value.trim();
  if (!Number.isNaN(Number(given))) return given;
  const [labels, start] = [options().map((option) => option.dataset.label), plain(given)];
  const starting = labels.filter((label) => plain(label).startsWith(start));
  const fits = starting.length ? starting : labels.filter((label) => spaced(plain(label)).includes(spaced(start)));
  return fits.length === 1 ? fits[0] : given;
}

// The answer that the typed text stands for, or nothing if it is not one yet.
function previewed() {
  const [given, { min, max }] = [completed().toLowerCase(), answerRow().dataset];
  if (min === undefined) return options().find((option) => option.dataset.label.toLowerCase() === given)?.dataset.label;
  return /^-?\d+$/.test(given) && +min <= +given && +given <= +max && String(+given);
}
