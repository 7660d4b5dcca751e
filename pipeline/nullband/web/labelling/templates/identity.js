// Who labels, and on which page.
const labeller = byId("labeller");
const YEAR_SECONDS = 365 * 24 * 3600;

// The id is in storage only between two loads, so a reload keeps it and a duplicated tab does not.
const pageId = sessionStorage.page ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
delete sessionStorage.page;
addEventListener("pageshow", () => delete sessionStorage.page);
addEventListener("pagehide", () => (sessionStorage.page = pageId));

// A server that is started again has another port. Only a cookie is shared between ports.
function rememberedName() {
  const start = `${labeller.dataset.cookie}=`;
  const cookie = document.cookie.split("; ").find((own) => own.startsWith(start));
  return cookie && new URLSearchParams(cookie).get(labeller.dataset.cookie);
}

// A token's name wins, then this tab's, then --labeller, then the one last set in this browser.
function startingName() {
  if (labeller.readOnly) return labeller.value;
  if (sessionStorage.address === location.href) return sessionStorage.labeller;
  if ("given" in labeller.dataset) return labeller.value;
  return (!labeller.value && sessionStorage.labeller) || rememberedName() || labeller.value;
}

function editName() {
  labeller.focus();
  labeller.select();
}

function takeName() {
  sessionStorage.labeller = labeller.value;
  document.cookie = `${labeller.dataset.cookie}=${encodeURIComponent(labeller.value)}; max-age=${YEAR_SECONDS}; path=/; samesite=strict`;
}

labeller.value = startingName();
[sessionStorage.address, sessionStorage.labeller] = [location.href, labeller.value];
