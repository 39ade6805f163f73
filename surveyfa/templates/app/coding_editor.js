// The editor of a question's coding: the order of its labels, its missing-value codes and its scale endpoints.
import { createButton, createCheckbox, createElement, createTextInput } from "./dom.js";
import { translate } from "./i18n.js";
import { getSettings, updateSettings } from "./store.js";
import { isPlainObject, omitKey, toArray } from "./values.js";

// Return the entry for `question` in the per-column setting `name`.
function getQuestionSetting(name, question) {
  const setting = getSettings()[name];
  return isPlainObject(setting) ? setting[question.selector] : undefined;
}

// Set the entry for `question`, or delete it if `values` is empty. A value for all columns moves under the key "*".
function setQuestionSetting(name, question, values) {
  const setting = getSettings()[name];
  const entries = isPlainObject(setting) ? setting : setting == null ? {} : { "*": setting };
  const otherEntries = omitKey(entries, question.selector);
  updateSettings({ [name]: values.length ? { ...otherEntries, [question.selector]: values } : otherEntries });
}

const makeKey = (question, suffix) => `${question.selector} ${suffix}`;

function createScaleEditor(question, coding) {
  const scale = getQuestionSetting("scale", question) ?? coding.scale;
  const commitScale = () => {
    const endpoints = inputs.filter((input) => input.value).map((input) => Number(input.value));
    if (endpoints.length !== 1) setQuestionSetting("scale", question, endpoints); // both endpoints, or neither
  };
  const endpointNames = ["lowest", "highest"];
  const inputs = endpointNames.map((name, index) => createTextInput(scale?.[index], commitScale, { type: "number", key: makeKey(question, name) }));
  return createElement("div", { class: "row" }, endpointNames.map((name, index) => createElement("label", {}, translate(name), " ", inputs[index])));
}

// `proposedOrder` is the order of the labels that an ambiguity proposes, if any.
export function createCodingEditor(question, coding, proposedOrder) {
  const { hasTextLabels } = question;
  const declaredMissing = toArray(getQuestionSetting("missing_values", question)).map(String);
  const isMissing = (cell) => declaredMissing.includes(cell) || coding.missing.includes(cell);
  const codedLabels = coding.valueLabels.map(([, label]) => label);
  const orderedLabels = toArray(getQuestionSetting("answers", question) ?? proposedOrder ?? codedLabels).map(String);
  const cells = hasTextLabels ? [...new Set([...orderedLabels, ...question.cells])] : question.cells;
  const order = cells.filter((cell) => !isMissing(cell));
  const setOrder = (labels) => setQuestionSetting("answers", question, labels);

  const createMoveButton = (cell, offset, arrow, labelKey) => {
    const index = order.indexOf(cell);
    const targetIndex = index + offset;
    return createButton(arrow, () => setOrder(order.with(index, order[targetIndex]).with(targetIndex, cell)), {
      disabled: index < 0 || !order[targetIndex],
      key: makeKey(question, cell + arrow),
      "aria-label": translate(labelKey, { name: cell }),
    });
  };

  const setMissing = (cell, checked) => {
    const isOtherCell = (candidate) => candidate !== cell;
    const answers = getQuestionSetting("answers", question);
    if (answers && checked) setOrder(toArray(answers).filter(isOtherCell));
    setQuestionSetting("missing_values", question, checked ? [...declaredMissing, cell] : declaredMissing.filter(isOtherCell));
  };

  const createCellRow = (cell) => {
    const isDetectedMissing = isMissing(cell) && !declaredMissing.includes(cell);
    const checkboxProperties = { disabled: isDetectedMissing, key: makeKey(question, cell) };
    const valueLabels = coding.valueLabels.filter(([code]) => String(code) === cell).map(([, label]) => ` = ${label}`);
    return createElement("div", { class: "row" },
      hasTextLabels && [createMoveButton(cell, -1, "↑", "move up"), createMoveButton(cell, 1, "↓", "move down")],
      createElement("span", { class: "cell" }, cell, !hasTextLabels && valueLabels),
      createElement("label", {},
        createCheckbox(isMissing(cell), (checked) => setMissing(cell, checked), checkboxProperties), translate("no answer")));
  };

  if (!hasTextLabels) return [cells.map(createCellRow), createScaleEditor(question, coding)];
  return [
    createElement("div", { class: "row" }, translate("lowest first"),
      createButton(translate("use order"), () => setOrder(order), { key: makeKey(question, "use") }),
      createButton(translate("reverse order"), () => setOrder(order.toReversed()), { key: makeKey(question, "reverse") })),
    cells.map(createCellRow),
  ];
}
