// Controls inserted into the report, which drop items and name factors.
import { createButton, createElement, createTextInput } from "./dom.js";
import { translate } from "./i18n.js";
import { getSettings, serverData, updateSettings } from "./store.js";
import { stripSign, toArray } from "./values.js";

export const LOADINGS_SELECTOR = ".table:has(> [id^=table-loadings-])";

function dropItem(item) {
  const { drop } = getSettings();
  const droppedItems = drop === "auto" ? serverData.result.dropped : toArray(drop);
  updateSettings({ drop: [...new Set([...droppedItems, item])] });
}

// `rowItems` has a [row header, item] pair for each item. A row whose header is not unique gets no button.
export function addDropButtons(report, rowItems) {
  for (const table of report.querySelectorAll(LOADINGS_SELECTOR)) {
    table.classList.add("droppable");
    table.querySelectorAll("tbody tr:not(.band) > :first-child").forEach((cell, index) => {
      const matches = rowItems.filter(([header]) => header === cell.textContent);
      if (matches.length !== 1) return;
      const [, item] = matches[0];
      cell.append(createButton("", () => dropItem(item), {
        class: "drop",
        key: `drop ${index}`,
        "data-item": item,
        "data-label": translate("drop"),
        "aria-label": translate("drop item", { name: item }),
      }));
    });
  }
}

const renameKey = (object, oldKey, newKey) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key === oldKey ? newKey : key, value]));

// Update `names` and `scales` from a card's inputs. Return false if another factor has the name.
function renameFactor(card, name, high, low) {
  const { names = {}, scales = {} } = getSettings();
  const oldName = card.factor;
  // An empty name deletes the entry, unless the factor is a scale or has endpoint labels.
  const newName = name || (Object.hasOwn(scales, oldName) || high || low ? oldName : "");
  if (newName !== oldName && (Object.hasOwn(names, newName) || Object.hasOwn(scales, newName))) return false;
  const oldEntry = Object.hasOwn(names, oldName) ? names[oldName] : card.markers;
  const markers = oldEntry.markers ?? oldEntry;
  const newEntry = high || low ? { markers, ...(high && { high }), ...(low && { low }) } : markers;
  const updatedNames = renameKey({ ...names, [oldName]: newEntry }, oldName, newName);
  delete updatedNames[""];
  card.factor = newName || oldName;
  updateSettings({ names: updatedNames, scales: renameKey(scales, oldName, newName) });
  return true;
}

export function addNamingInputs(report, cards) {
  report.querySelectorAll(".card").forEach((cardElement, cardIndex) => {
    const card = cards[cardIndex];
    const warning = createElement("p", { class: "error", role: "alert", hidden: true }, translate("name taken"));
    const commitInputs = () => (warning.hidden = renameFactor(card, ...inputs.map((input) => input.value.trim())));
    const values = { name: card.isNamed ? card.factor : "", high: card.high, low: card.low };
    // The markers identify a card across renders, even if its factor is renamed or reflected.
    const cardKey = card.markers.map(stripSign).sort().join();
    const inputs = Object.entries(values).map(([field, value]) =>
      createTextInput(value, commitInputs, { key: `card ${cardKey} ${field}`, name: `card-${field}` }));
    const labels = Object.keys(values).map((field, index) => createElement("label", {}, translate(field), inputs[index]));
    cardElement.append(createElement("div", { class: "naming" }, labels, warning));
  });
}
