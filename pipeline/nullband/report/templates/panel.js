// The sliders only look up rows that were computed beforehand.
for (const section of document.querySelectorAll(".operating")) {
  const data = JSON.parse(section.querySelector("script").textContent);
  const field = (name) => section.querySelector(`[name="${name}"]`);
  const whole = (n) => Math.round(n).toLocaleString("en");
  const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.001 ? 2 : 1)}%`;
  const show = (name, text) => {
    for (const node of section.querySelectorAll(`[data-show="${name}"]`)) node.textContent = text;
  };

  const showReview = () => {
    const share = field("review").valueAsNumber;
    const [kept, risk] = data.risk[field("signal")?.selectedIndex ?? 0][share];
    show("review-percent", `${share}%`);
    show("reviewed", whole(data.n - kept));
    show("kept", whole(kept));
    show("risk", percent(risk));
    if (data.wrong) show("wrong", data.wrong[field("signal").selectedIndex]);
    show("left", whole(kept * risk));
    section.querySelector(".marker_marks").setAttribute("transform", `translate(${(share * data.width) / 100} 0)`);
  };

  const PROOFS = {
    certified: "certified",
    estimated: "certified (its counts are estimated)",
    unproven: "unproven",
    off: "(a person decides)",
  };
  const sides = { upper: data.accept, lower: data.reject };
  const stop = (name) => sides[name].stops[field(name).valueAsNumber];

  const showStop = (name) => {
    if (!sides[name]) return [0, 0];
    const { text, state, n, errors } = stop(name);
    const proof = section.querySelector(`[data-proof="${name}"]`);
    show(name, state === "off" ? "nothing" : text);
    section.querySelector(`[data-rule="${name}"]`).hidden = state === "off";
    proof.textContent = PROOFS[state];
    proof.className = `tone ${state}`;
    field(name).setAttribute("aria-valuetext", `${text}, ${PROOFS[state]}`);
    return [n, errors];
  };

  // A comma before one or two digits is a decimal comma. Other commas could mean either, so they are refused.
  const amount = (name) => {
    const typed = field(name).value.trim().replace(/^(\d*),(\d{1,2})$/, "$1.$2");
    return typed ? Number(typed) : null;
  };

  const showBuckets = (moved) => {
    while (sides.lower && stop("lower").at >= stop("upper").at) {
      if (moved === field("lower")) field("upper").stepUp();
      else field("lower").stepDown();
    }
    const [accept, reject] = ["upper", "lower"].map(showStop);
    const review = Math.max(0, data.n - accept[0] - reject[0]);
    for (const [name, [n, errors]] of Object.entries({ accept, reject, review: [review] })) {
      show(`${name}-n`, whole(n));
      show(`${name}-share`, percent(n / data.n));
      if (errors !== undefined) show(`${name}-errors`, n ? `${whole(errors)} (${percent(errors / n)})` : "–");
    }
    const [ofError, ofReview] = ["error-cost", "review-cost"].map(amount);
    const cost = (1000 * ((accept[1] + reject[1]) * ofError + review * ofReview)) / data.n;
    const told = `Per 1,000 cases this costs ${whole(cost)}, and reviewing them all ${whole(1000 * ofReview)}.`;
    if (ofError === null || ofReview === null) show("cost", "");
    else show("cost", ofError >= 0 && ofReview >= 0 ? told : "Write each cost as a plain number, such as 2.50 or 1200.");
  };

  const update = (event) => {
    showReview();
    showBuckets(event?.target);
  };
  section.addEventListener("input", update);
  // The browser can restore a field after this script has run, without an input event.
  addEventListener("pageshow", () => update());
  update();
}

// Inside a frame, as in a notebook, a link to "#word" would load the page that holds the frame.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    if (location.protocol !== "about:") return;
    event.preventDefault();
    location.hash = link.getAttribute("href");
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});
