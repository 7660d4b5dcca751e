let latest = 0;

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

// A browser refuses to read a file that has changed since it was chosen.
async function input() {
  const [file] = byId("file").files;
  if (!file) return [byId("pairs").value, {}];
  try {
    return [await file.arrayBuffer(), { name: file.name }];
  } catch {
    byId("file").value = "";
    throw new Error(`${file.name} has changed or moved since you chose it. Choose it again.`);
  }
}

// A picker keeps its column if the new input has it too.
function fillPickers({ columns, patterns }) {
  for (const picker of document.querySelectorAll("[data-columns]")) {
    const names = picker.name === "probability" ? [...patterns, ...columns] : columns;
    const options = names.map((name) => new Option(name, name, false, name === picker.value));
    picker.replaceChildren(picker.options[0], ...options);
    picker.selectedIndex = 1 + options.findIndex((option) => option.selected);
  }
}

async function measure(example) {
  const own = ++latest;
  show({ caution: "Measuring…" });
  try {
    const [body, more] = example ? ["", { example }] : await input();
    if (!example) fillPickers(await post(`columns?${new URLSearchParams(more)}`, body));
    const query = new URLSearchParams([...new FormData(byId("options")), ...Object.entries(more)]);
    const result = await post(`panel?${query}`, body);
    if (own === latest) show(result);
  } catch (error) {
    if (own !== latest) return;
    tell(error.message);
    const named = (field) => error.message.includes(`--${field.name}`);
    byId("more").open ||= [...byId("more").querySelectorAll("[name]")].some(named);
  }
}

// What is on offer must be what the form says.
function outdate() {
  if (!byId("panel")) return;
  offer("policy", null);
  tell("The panel below is from before this change. Press Measure.");
}

byId("options").addEventListener("submit", (event) => {
  event.preventDefault();
  measure();
});
byId("options").addEventListener("input", outdate);
byId("file").addEventListener("change", () => byId("file").files.length && measure());
byId("pairs").addEventListener("input", () => {
  byId("file").value = "";
  outdate();
});
// The pickers learn a paste's columns before it is measured. What is wrong with it is said then.
byId("pairs").addEventListener("change", () => post("columns", byId("pairs").value).then(fillPickers, () => {}));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  byId("file").files = event.dataTransfer.files;
  measure();
});
for (const button of document.querySelectorAll("[data-example]")) {
  button.addEventListener("click", () => measure(button.dataset.example));
}
