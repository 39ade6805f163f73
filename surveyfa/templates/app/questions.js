// The Data screen: each question of the file, with item checkboxes, response frequencies and its coding.
import { createCodingEditor } from "./coding_editor.js";
import { createCheckbox, createElement, getElement, renderIfChanged } from "./dom.js";
import { getSettingLabel, translate } from "./i18n.js";
import { NO_ITEMS, getSettings, serverData, updateSettings } from "./store.js";
import { stripSign, toArray } from "./values.js";

const MAX_CODE_LENGTH = 24; // a longer column name is treated as a wording
const DISPLAYED_SETTINGS = ["answers", "missing_values", "scale", "preference"];

const pane = getElement("questions");
let previousOverview = null;

// Select or deselect the columns `names`, and remove them from the settings that would conflict.
function setItemsSelected(names, isSelected) {
  const { overview } = serverData;
  // An optimistic update, since the next click can precede the server's response to this one.
  overview.items = [...new Set(isSelected ? [...overview.items, ...names] : overview.items.filter((item) => !names.includes(item)))];
  const isDeselected = (entry) => !isSelected && (names.includes(entry) || names.includes(stripSign(String(entry))));
  const removeDeselected = (value) => (Array.isArray(value) ? value.filter((entry) => !isDeselected(entry)) : value);
  const { drop, reverse, less_is_better, preference, scales = {} } = getSettings();
  const scaleEntries = Object.entries(scales).map(([name, items]) => [name, removeDeselected(items)]);
  updateSettings({
    items: overview.items.length ? overview.items : NO_ITEMS,
    drop: removeDeselected(drop),
    reverse: removeDeselected(reverse),
    less_is_better: removeDeselected(less_is_better),
    preference: isSelected ? toArray(preference).filter((name) => !names.includes(name)) : preference,
    scales: Object.fromEntries(scaleEntries.filter(([, items]) => items.length)),
  });
}

function createSelectionCheckbox(names, selectedItems, key) {
  const selectedCount = names.filter((name) => selectedItems.has(name)).length;
  const indeterminate = selectedCount > 0 && selectedCount < names.length;
  return createCheckbox(selectedCount === names.length, (checked) => setItemsSelected(names, checked), { key, indeterminate });
}

function createFrequencyChart(question, coding, counts) {
  const maxCount = Math.max(1, ...counts);
  const description = question.cells.map((cell, index) => `${cell}: ${counts[index]}`).join("\n") || translate("measure");
  const bars = counts.map((count, index) => {
    const bar = createElement("i", { class: coding.missing.includes(question.cells[index]) ? "missing" : null });
    bar.style.height = `${(100 * count) / maxCount}%`;
    return bar;
  });
  return createElement("span", { class: "bars", role: "img", "aria-label": description, title: description }, bars);
}

function formatRange(question, scale) {
  if (scale) return translate("scale", { low: scale[0], high: scale[1] });
  return question.hasTextLabels ? question.cells.join(" · ") : translate("measure");
}

function formatCoding(question, { scale, valueLabels, missing }) {
  const labelText = valueLabels.map(([code, label]) => `${code} = ${label}`).join(" · ");
  const missingText = missing.length ? ` — ${translate("no answer")}: ${missing.join(", ")}` : "";
  return (labelText || formatRange(question, scale)) + missingText;
}

function createItemRow(question, coding, { name, counts }, selectedItems) {
  const { wordings = {} } = serverData.overview;
  const { stem } = question;
  const wording = Object.hasOwn(wordings, name) ? wordings[name] : name;
  const wordingAfterStem = stem && wording.startsWith(stem) ? wording.slice(stem.length).replace(/^[\s:-]+/, "") : wording;
  return createElement("div", { class: "item" },
    createElement("label", {},
      createSelectionCheckbox([name], selectedItems, `item ${name}`),
      wording !== name && name.length <= MAX_CODE_LENGTH && createElement("b", {}, name),
      wordingAfterStem || name,
      toArray(getSettings().preference).includes(name) && createElement("i", {}, ` — ${getSettingLabel("preference")}`)),
    counts.length > 0 && createFrequencyChart(question, coding, counts));
}

const formatColumnRange = (names) =>
  names.some((name) => name.length > MAX_CODE_LENGTH) ? translate("columns", { n: names.length }) : `${names[0]} – ${names.at(-1)}`;

function createQuestionCard(question, selectedItems) {
  const { codings = {}, problem } = serverData.overview;
  const columnNames = question.columns.map((column) => column.name);
  const [firstName] = columnNames;
  const coding = codings[columnNames.find((name) => Object.hasOwn(codings, name))] ?? question;
  const ambiguities = (problem?.ambiguities ?? []).filter(({ columns }) => columns.some((name) => columnNames.includes(name)));
  const proposedOrder = ambiguities.find((ambiguity) => ambiguity.order)?.order;
  const heading = question.stem || formatColumnRange(columnNames);
  const card = createElement("div", { class: ambiguities.length ? "question ambiguous" : "question" },
    columnNames.length > 1 && createElement("label", {}, createSelectionCheckbox(columnNames, selectedItems, `question ${firstName}`), heading),
    question.columns.map((column) => createItemRow(question, coding, column, selectedItems)),
    createElement("details", { key: `coding ${firstName}` },
      createElement("summary", { key: `coding ${firstName} summary` }, formatCoding(question, coding)),
      createCodingEditor(question, coding, proposedOrder)));
  return Object.assign(card, { columnNames });
}

const createList = (texts) => createElement("ul", {}, texts.map((text) => createElement("li", {}, text)));

function createFindingList(findings, level, className) {
  const messages = findings.filter(([findingLevel]) => findingLevel === level).map(([, message]) => message.replaceAll("`", ""));
  return messages.length > 0 && createElement("div", { class: className }, createList(messages));
}

function createOverviewContent({ items, questions, findings }) {
  const selectedItems = new Set(items);
  return [
    createFindingList(findings, "warning", "points caution"),
    // A correlation matrix has items but no questions, so its items are only listed.
    questions.length ? createElement("p", { class: "guide" }, translate("selection hint")) : createList(items),
    questions.map((question) => createQuestionCard(question, selectedItems)),
    createFindingList(findings, "note", "points small"),
  ];
}

export function renderQuestions() {
  const { overview } = serverData;
  const settingValues = DISPLAYED_SETTINGS.map((name) => getSettings()[name]);
  renderIfChanged(pane, [overview, settingValues], () => overview && createOverviewContent(overview));
  // The first items to be selected may be far down a long file.
  if (overview && overview !== previousOverview && !previousOverview?.items.length) {
    pane.querySelector(".question:has(.item :checked)")?.scrollIntoView({ block: "nearest" });
  }
  previousOverview = overview;
}

export function createQuestionsToolbar() {
  const { overview } = serverData;
  return createElement("b", { id: "selected-count" }, overview && translate("selected count", { n: overview.items.length }));
}

export function openCodingEditor(columnName) {
  const details = [...pane.querySelectorAll(".question")].find((card) => card.columnNames.includes(columnName))?.querySelector("details");
  if (!details) return;
  details.open = true;
  details.scrollIntoView({ block: "start" });
  details.firstChild.focus();
}
