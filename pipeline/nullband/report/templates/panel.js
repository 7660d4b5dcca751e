// The sliders only look up rows that were computed beforehand.
for (const section of document.querySelectorAll(".operating")) {
  const data = JSON.parse(section.querySelector("script").textContent);
  const field = (name) => section.querySelector(`[name="${name}"]`);
  const whole = (n) => Math.round(n).toLocaleString("en");
  const percent = (share) => `${(100 * Math.max(share, 0)).toFixed(share > 1e-9 && share < 0.001 ? 2 : 1)}%`;
  const money = (cost) => cost.toLocaleString("en", cost < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
  const show = (name, text) => {
    for (const node of section.querySelectorAll(`[data-show="${name}"]`)) node.textContent = text;
  };

  // Each signal has stops of its own, so a change of signal goes to the one with the nearest share.
  let coverage;
  const showReview = (moved) => {
    const signal = field("signal")?.selectedIndex ?? 0;
    const { stops } = data.review[signal];
    field("review").max = stops.length - 1;
    if (moved?.name === "signal") {
      const gaps = stops.map(([, , share]) => Math.abs(share - coverage));
      field("review").value = gaps.indexOf(Math.min(...gaps));
    }
    const [kept, errors, share, risk] = stops[field("review").valueAsNumber];
    coverage = share;
    show("review-percent", percent(1 - share));
    show("reviewed", whole(data.n - kept));
    show("kept", whole(kept));
    show("risk", percent(risk));
    if (data.wrong) show("wrong", data.wrong[signal]);
    show("left", whole(errors));
    field("review").setAttribute("aria-valuetext", percent(1 - share));
    section.querySelector(".marker_marks").setAttribute("transform", `translate(${(1 - share) * data.width} 0)`);
  };

  const PROOFS = {
    certified: "certified",
    unproven: "unproven",
    off: "",
  };
  const sides = { upper: data.accept, lower: data.reject };
  const stop = (name) => sides[name].stops[field(name).valueAsNumber];

  const showStop = (name) => {
    if (!sides[name]) return [0, 0, 0, null];
    const { text, state, passing } = stop(name);
    const proof = section.querySelector(`[data-proof="${name}"]`);
    show(name, state === "off" ? "for no case" : text);
    section.querySelector(`[data-rule="${name}"]`).hidden = state === "off";
    proof.textContent = PROOFS[state];
    proof.className = `tone ${state}`;
    field(name).setAttribute("aria-valuetext", `${text} ${PROOFS[state]}`);
    return passing;
  };

  // As `parse_cost`: 1.200 and 1,200 are 1.2 to some people and 1200 to others, so both are refused.
  const amount = (name) => {
    const typed = field(name).value.trim();
    if (!typed) return null;
    const plain = /^\d{0,15}[.,]?\d*$/.test(typed) && !/^[1-9]\d{0,2}[.,]\d{3}$/.test(typed);
    return plain ? Number(typed.replace(",", ".")) : NaN;
  };

  const showBuckets = (moved) => {
    while (sides.lower && stop("lower").at >= stop("upper").at) {
      if (moved === field("lower")) field("upper").stepUp();
      else field("lower").stepDown();
    }
    const [accept, reject] = ["upper", "lower"].map(showStop);
    const review = [data.n - accept[0] - reject[0], 0, Math.max(0, 1 - accept[2] - reject[2]), null];
    for (const [name, [n, errors, share, rate]] of Object.entries({ accept, reject, review })) {
      show(`${name}-n`, whole(n));
      show(`${name}-share`, percent(share));
      show(`${name}-errors`, rate === null ? "–" : `${whole(errors)} (${percent(rate)})`);
    }
    const [ofError, ofReview] = ["error-cost", "review-cost"].map(amount);
    const slipping = accept[2] * accept[3] + reject[2] * reject[3];
    const cost = 1000 * (slipping * ofError + review[2] * ofReview);
    const told = `Per 1,000 cases this costs ${money(cost)}, and reviewing them all ${money(1000 * ofReview)}.`;
    if (ofError === null || ofReview === null) show("cost", "");
    else show("cost", ofError >= 0 && ofReview >= 0 ? told : "Write each cost as a plain number, such as 2.50 or 1200, with no mark between thousands.");
  };

  const update = (event) => {
    showReview(event?.target);
    showBuckets(event?.target);
  };
  section.addEventListener("input", update);
  // The browser can restore a field after this script has run, without an input event. WebKit does
  // so only after "pageshow".
  addEventListener("pageshow", () => setTimeout(() => update()));
  update();
}

// On a phone, a line could otherwise end between the hyphens of a flag.
for (const code of document.querySelectorAll("p code")) {
  const flag = (text) => Object.assign(document.createElement("span"), { className: "flag", textContent: text });
  code.replaceChildren(...code.textContent.split(/(--[a-z-]+)/).map((part, i) => (i % 2 ? flag(part) : part)));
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

// Any other fold is printed only if the reader has opened it.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details.printed:not([open])");
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});
