// Only the reply to this is shown. Any edit of the form or the pairs ends it.
let measuring = null;
// Counts the changes of the pairs, so that the pickers never get the columns of earlier ones.
let inputs = 0;

function tell(text) {
  Object.assign(byId("message"), { textContent: text, hidden: !text });
}

function offer(id, text, type) {
  URL.revokeObjectURL(byId(id).href);
  byId(id).hidden = !text;
  if (text) byId(id).href = URL.createObjectURL(new Blob([text], { type }));
}

// Each panel gets a new frame: one that is filled while hidden can stay blank.
function show({ panel, policy, caution }) {
  byId("panel")?.remove();
  offer("save", panel, "text/html");
  offer("policy", policy, "application/json");
  tell(caution ?? "");
  if (!panel) return;
  const frame = Object.assign(document.createElement("iframe"), { id: "panel", title: "The panel" });
  frame.setAttribute("sandbox", "allow-scripts");
  frame.srcdoc = panel;
  document.body.append(frame);
  byId("measure").scrollIntoView();
}

// Most browsers refuse to read a file that has changed since it was chosen.
async function input() {
  const [file] = byId("file").files;
  if (!file) return [byId("pairs").value, {}];
  try {
    return [await file.arrayBuffer(), { name: file.name }];
  } catch {
    forgetFile();
    throw new Error(`${file.name} has changed or moved since you chose it. Choose it again.`);
  }
}

function showFile() {
  const [file] = byId("file").files;
  byId("clear").hidden = !file;
  byId("unused").hidden = !(file && byId("pairs").value);
}

function forgetFile() {
  inputs++;
  byId("file").value = "";
  showFile();
}

// With a file it is measured at once. Without one, nothing of the last file stays on the page.
function takeFile() {
  inputs++;
  showFile();
  if (byId("file").files.length) return measure();
  measuring = null;
  show({});
  fillPickers({ columns: [], patterns: [] });
  if (byId("pairs").value) learnColumns();
}

// The pickers learn a paste's columns before it is measured. What is wrong with it is said then.
async function learnColumns() {
  const own = inputs;
  const found = await post("columns", byId("pairs").value).catch(() => null);
  if (found && own === inputs && !byId("file").files.length) fillPickers(found);
}

// A picker keeps its column if the new input has it too.
function fillPickers({ columns, patterns }) {
  for (const picker of document.querySelectorAll("[data-columns]")) {
    const names = picker.name === "probability" ? [...patterns, ...columns] : columns;
    const options = names.map((name) => new Option(name, name, false, name === picker.value));
    picker.replaceChildren(picker.options[0], ...options);
    picker.selectedIndex = 1 + options.findIndex((option) => option.selected);
  }
  offerVotes();
}

// Under the columns that are picked as votes, there is always one picker more.
function offerVotes() {
  for (const first of document.querySelectorAll("span + [data-votes]")) {
    const [, ...others] = first.parentElement.querySelectorAll("select");
    for (const picker of others) if (!picker.value) picker.remove();
    if (!first.value) continue;
    const next = first.cloneNode(true);
    next.options[0].text = "Add another vote";
    next.ariaLabel = `Another --${first.name}`;
    next.selectedIndex = 0;
    first.parentElement.append(next);
  }
}

// An option that is repeated is sent as one, with a line for each value.
function chosen() {
  const form = new FormData(byId("options"));
  return [...new Set(form.keys())].map((key) => [key, form.getAll(key).filter(Boolean).join("\n")]);
}

async function measure(example) {
  const own = (measuring = {});
  show({ caution: "Measuring…" });
  try {
    const [body, more] = example ? ["", { example }] : await input();
    const columns = example ? null : await post(`columns?${new URLSearchParams(more)}`, body);
    if (own !== measuring) return;
    if (columns) fillPickers(columns);
    const query = new URLSearchParams([...chosen(), ...Object.entries(more)]);
    const result = await post(`panel?${query}`, body);
    if (own === measuring) show(result);
  } catch (error) {
    if (own !== measuring) return;
    tell(error.message);
    const named = (field) => error.message.includes(`--${field.name}`);
    byId("more").open ||= [...byId("more").querySelectorAll("[name]")].some(named);
  } finally {
    if (own === measuring) measuring = null;
  }
}

// What is on offer must be what the form says.
function outdate() {
  if (measuring) tell("That changed while it was being measured. Press Measure.");
  else if (byId("panel")) tell("The panel below is from before this change. Press Measure.");
  measuring = null;
  offer("policy", null);
}

byId("options").addEventListener("submit", (event) => {
  event.preventDefault();
  measure();
});
byId("options").addEventListener("input", outdate);
byId("options").addEventListener("change", (event) => event.target.matches("[data-votes]") && offerVotes());
byId("file").addEventListener("change", takeFile);
byId("clear").addEventListener("click", () => {
  forgetFile();
  takeFile();
  byId("file").focus();
});
byId("pairs").addEventListener("input", () => {
  forgetFile();
  outdate();
});
byId("pairs").addEventListener("change", learnColumns);
// A browser can restore the chosen file on a reload.
addEventListener("pageshow", showFile);
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  if (event.dataTransfer.files.length > 1) return tell("Drop one file at a time.");
  byId("file").files = event.dataTransfer.files;
  takeFile();
});
for (const button of document.querySelectorAll("[data-example]")) {
  button.addEventListener("click", () => measure(button.dataset.example));
}
