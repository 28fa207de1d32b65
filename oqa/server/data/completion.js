// Completes names and columns in the question box.

import { createElement, fetchJson } from "./dom.js";

const DEBOUNCE_MILLISECONDS = 120;

export function attachCompletion(input, list) {
  let timer;
  let requestNumber = 0;
  let activeIndex = -1;

  const showOptions = (options) => {
    list.replaceChildren(...options);
    list.hidden = !options.length;
    input.ariaExpanded = options.length > 0;
    activateOption(-1);
  };
  const activateOption = (index) => {
    activeIndex = index;
    [...list.children].forEach((option, position) => (option.ariaSelected = position === index));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
  };
  const closeList = () => {
    clearTimeout(timer);
    requestNumber++;
    showOptions([]);
  };
  const updateList = async () => {
    const number = ++requestNumber;
    const text = input.value.slice(0, input.selectionStart);
    const completions = await fetchJson(`api/complete?${new URLSearchParams({ text })}`).catch(() => []);
    if (number !== requestNumber) return;
    showOptions(completions.map(({ name, kind, owner, start }, index) => {
      // `start` counts code points.
      const onclick = () => {
        input.setRangeText(`${name} `, [...text].slice(0, start).join("").length, input.selectionStart, "end");
        closeList();
      };
      return createElement("li", { id: `completion-${index}`, role: "option", onclick },
        name, createElement("span.faint", {}, owner ? `${kind} of ${owner}` : kind));
    }));
  };

  input.addEventListener("input", () => {
    requestNumber++;
    activateOption(-1);
    clearTimeout(timer);
    timer = setTimeout(updateList, DEBOUNCE_MILLISECONDS);
  });
  input.addEventListener("keydown", (event) => {
    const count = list.children.length;
    if (!count) return;
    if (event.key === "ArrowDown") activateOption((activeIndex + 1) % count);
    else if (event.key === "ArrowUp") activateOption((Math.max(activeIndex, 0) + count - 1) % count);
    else if (event.key === "Escape") closeList();
    else if (["Enter", "Tab"].includes(event.key) && activeIndex >= 0) list.children[activeIndex].click();
    else return;
    event.preventDefault();
  });
  input.addEventListener("blur", closeList);
  input.form.addEventListener("submit", closeList);
  // Keeps the focus in the input.
  list.addEventListener("mousedown", (event) => event.preventDefault());
}
