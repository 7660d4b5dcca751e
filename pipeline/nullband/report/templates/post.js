// Calls an action of this page on the server, and throws an Error with its message if it refuses.
async function post(action, body, options = {}) {
  const printed = new URLSearchParams(location.search).get("token"); // Otherwise a cookie has it.
  const headers = printed ? { "X-Nullband-Token": printed } : {};
  const here = location.pathname.replace(/\/$/, "");
  const reply = await fetch(`${here}/api/${action}`, { method: "POST", headers, body, ...options }).catch(() => {
    throw new Error("The server has stopped. Start it again, and open the address that it prints.");
  });
  const result = await reply.json();
  if (!reply.ok) throw new Error(result.error);
  return result;
}
const byId = (id) => document.getElementById(id);
