let latest = 0;

async function measure(body, more) {
  const query = new URLSearchParams([...new FormData(byId("options")), ...Object.entries(more)]);
  const [message, frame, save, own] = [byId("message"), byId("panel"), byId("save"), ++latest];
  message.textContent = "Measuring…";
  [message.hidden, frame.hidden, save.hidden] = [false, true, true];
  try {
    const { panel } = await post(`panel?${query}`, body);
    if (own !== latest) return;
    frame.srcdoc = panel;
    URL.revokeObjectURL(save.href);
    save.href = URL.createObjectURL(new Blob([panel], { type: "text/html" }));
    [message.hidden, frame.hidden, save.hidden] = [true, false, false];
  } catch (error) {
    message.textContent = error.message;
    byId("more").open ||= error.message.includes("--");
  }
}

function measureInput(event) {
  event.preventDefault();
  if (event.dataTransfer?.files.length) byId("file").files = event.dataTransfer.files;
  const [file] = byId("file").files;
  measure(file ?? byId("pairs").value, file ? { name: file.name } : {});
}

byId("options").addEventListener("submit", measureInput);
byId("file").addEventListener("change", measureInput);
byId("pairs").addEventListener("input", () => (byId("file").value = ""));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => event.dataTransfer.files.length && measureInput(event));
for (const button of document.querySelectorAll("[data-example]")) {
  button.addEventListener("click", () => measure("", { example: button.dataset.example }));
}
