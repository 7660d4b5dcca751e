const MOST_BUTTONS = 8;
const all = (selector) => [...document.querySelectorAll(selector)];
let shown = { start: 0, total: 0, cards: [] };
let busy = 0;
let latest = 0;

// A user's text only ever becomes a text node.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

async function call(action, request) {
  busy += 1;
  try {
    const reply = await post(action, JSON.stringify({ viewer: byId("viewer").value, ...request }));
    byId("message").hidden = true;
    return reply;
  } catch (error) {
    byId("message").textContent = error.message;
    byId("message").hidden = false;
    return null;
  } finally {
    busy -= 1;
  }
}

async function load(start, afresh) {
  const form = new FormData(byId("filters"));
  const { group, ...wanted } = Object.fromEntries(form);
  wanted.groups = form.getAll("group").filter(Boolean);
  const turn = ++latest;
  const reply = await call("list", { wanted, start, afresh });
  if (!reply || turn !== latest) return;
  shown = reply;
  byId("entrance").hidden = true;
  byId("list").hidden = false;
  byId("held").textContent = shown.held;
  byId("held").hidden = !shown.held;
  byId("cards").replaceChildren(...shown.cards.map(drawCard));
  const end = shown.start + shown.cards.length;
  const [first, last, total] = [shown.start + 1, end, shown.total].map((n) => n.toLocaleString("en"));
  const count = shown.total ? `${first} to ${last} of ${total}, surest first` : "No mistakes to show.";
  for (const part of all(".count")) part.textContent = count;
  for (const button of all(".back")) button.disabled = shown.start === 0;
  for (const button of all(".next")) button.disabled = end >= shown.total;
  all("nav")[1].hidden = shown.total <= PER_PAGE;
  scrollTo(0, 0);
}

function drawCard(card) {
  const label = element("strong", "label");
  const title = element("h2", "", `${card.model} said `, element("strong", "", card.answer), ", and the label is ", label);
  const article = element("article", "", title, element("p", "soft", `${card.case_id} · ${card.about}`));
  for (const [heading, text] of card.parts) {
    const part = element("div", "text", text);
    part.dir = "auto";
    if (text.length > 300) part.tabIndex = 0; // It may scroll.
    article.append(element("h3", "", heading), part);
  }
  if (Object.hasOwn(CORRECTIONS, card.question)) article.append(drawCorrection(card));
  card.article = article;
  markLabel(card);
  return article;
}

function drawCorrection(card) {
  const answers = CORRECTIONS[card.question];
  const line = element("div", "correct", "The label should be");
  if (answers.length > MOST_BUTTONS) {
    const list = element("select", "", ...answers.map((name) => new Option(name, name)));
    list.ariaLabel = "The label should be";
    list.onchange = () => correct(card, list.value);
    line.append(list);
    return line;
  }
  for (const name of answers) {
    const button = element("button", "", name);
    button.onclick = () => correct(card, name);
    line.append(button);
  }
  return line;
}

function markLabel({ article, label, answer }) {
  article.querySelector(".label").textContent = label;
  article.classList.toggle("agrees", label === answer);
  for (const list of article.querySelectorAll("select")) list.value = label;
  for (const button of article.querySelectorAll("button")) {
    button.setAttribute("aria-pressed", button.textContent === label);
  }
}

async function correct({ question, case_id }, label) {
  const sealed = await call("correct", { question, case_id, label });
  for (const card of shown.cards) {
    if (sealed && card.question === question && card.case_id === case_id) card.label = label;
    markLabel(card);
  }
}

byId("naming").onsubmit = (event) => {
  event.preventDefault();
  load(0, true);
};
byId("filters").onchange = () => load(0, true);
for (const button of all(".back")) button.onclick = () => load(Math.max(0, shown.start - PER_PAGE), false);
for (const button of all(".next")) button.onclick = () => load(shown.start + PER_PAGE, false);
if (byId("viewer").value) load(0, true);
