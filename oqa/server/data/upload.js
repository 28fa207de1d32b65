// Loads files that are dropped on the page or chosen with its button.

import { createElement, fetchJson, formatNumber, getElement } from "./dom.js";
import { navigate } from "./router.js";

async function uploadFile(file) {
  const { max_upload_bytes: maxBytes } = await fetchJson("api/status");
  if (file.size > maxBytes) throw new Error(`It is larger than ${formatNumber(maxBytes / 1e6)} MB: load it with oqa load.`);
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error("It is a directory or cannot be read: drop files, or load it with oqa load.");
  });
  const options = { method: "POST", headers: { "Content-Type": "application/octet-stream" }, body: file };
  return fetchJson(`api/files?${new URLSearchParams({ name: file.name })}`, options);
}

async function uploadFiles(files) {
  const lines = files.map((file) => createElement("p", {}, `${file.name}: loading…`));
  getElement("uploads").replaceChildren(createElement("div.banner", {}, lines));
  let hasLoaded = false;
  for (const [index, file] of files.entries()) {
    try {
      const { summary, warnings } = await uploadFile(file);
      lines[index].replaceChildren(`${file.name}: ${summary}`, ...warnings.map((warning) => createElement("div.note", {}, warning)));
      hasLoaded = true;
    } catch (error) {
      lines[index].replaceChildren(createElement("span.note", {}, `${file.name} was not loaded. ${error.message}`));
    }
  }
  if (hasLoaded) navigate("?", { isRefresh: true });
}

export function attachUploads() {
  const input = getElement("files");
  getElement("choose-files").onclick = () => input.click();
  input.onchange = () => uploadFiles([...input.files]).finally(() => (input.value = ""));
  for (const type of ["dragover", "dragleave", "drop"]) {
    window.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") uploadFiles([...event.dataTransfer.files]);
    });
  }
}
