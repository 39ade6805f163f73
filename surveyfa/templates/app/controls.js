// The form controls for settings. Each `control` is a description from surveyfa/app/controls.py.
import { createButton, createCheckbox, createElement, createSelect, createTextInput, renderIfChanged } from "./dom.js";
import { getSettingLabel, translate } from "./i18n.js";
import { NO_ITEMS, getSettings, serverData, state, updateSettings } from "./store.js";
import { createFilePicker, detachFile } from "./uploads.js";
import { isPlainObject, toArray, truncateText } from "./values.js";

// These settings refer to item or brand names, which change with the `wide` pattern.
const LAYOUT_DEPENDENT_SETTINGS = [
  "items", "preference", "best", "drop", "reverse", "names", "scales", "scale", "answers", "missing_values",
  "focus", "keep_brands", "less_is_better", "competitors",
];
const ROLE_SECTIONS = ["roles", "brands"];
const EMPTY_OPTION = ["", "—"];

// Like `updateSettings`, but a change of `wide` also resets LAYOUT_DEPENDENT_SETTINGS.
export function applySettings(changes) {
  const hasLayoutChanged = "wide" in changes && (changes.wide || null) !== (getSettings().wide ?? null);
  const resets = hasLayoutChanged ? Object.fromEntries(LAYOUT_DEPENDENT_SETTINGS.map((name) => [name, null])) : {};
  updateSettings({ ...resets, ...changes });
}

function setControlValue(control, value) {
  const changes = { [control.name]: value === control.default ? null : value };
  // A column has only one role, so assigning it another removes it from `items`.
  const items = serverData.overview?.items ?? [];
  const remainingItems = items.filter((item) => !toArray(value).includes(item));
  const assignsRole = ROLE_SECTIONS.includes(control.section) || control.optionSource === "columns";
  if (assignsRole && getSettings().items && remainingItems.length < items.length) changes.items = remainingItems;
  applySettings(changes);
}

const makeSetter = (control) => (value) => setControlValue(control, value);

// Return the control's [value, label] options that come from the data file.
function getDataOptions(control) {
  const { columns = [], questions = [], items = [], brands = [], layouts = [], wordings = {} } = serverData.overview ?? {};
  if (control.optionSource === "layouts") return layouts;
  const questionColumns = questions.flatMap((question) => question.columns.map((column) => column.name));
  const names = { columns, questions: questionColumns, items, brands }[control.optionSource] ?? [];
  return names.map((name) => {
    const hasWording = Object.hasOwn(wordings, name) && wordings[name] !== name;
    return [name, truncateText(hasWording ? `${name}: ${wordings[name]}` : name, 90)];
  });
}

// Return `options`, with one added for `value` if there is none.
const ensureOption = (options, value) =>
  value == null || options.some(([optionValue]) => optionValue === value) ? options : [...options, [value, value]];
const getChoiceLabel = (choice) => translate(`value ${choice}`) ?? choice;
const makeChoiceOption = (choice) => [choice, getChoiceLabel(choice)];

// `suffix` distinguishes the inputs of a control that has several.
const makeInputProperties = (control, suffix = "") => ({ key: control.name + suffix, "aria-label": getSettingLabel(control.name) + suffix });

const createLabelledCheckbox = (label, checked, onChange, properties) =>
  createElement("label", {}, createCheckbox(checked, onChange, properties), " ", label);

const createBooleanControl = (control, value) =>
  createLabelledCheckbox(translate("on"), value ?? control.default, makeSetter(control), makeInputProperties(control));

function createChoiceControl(control, value) {
  const options = [...(control.default == null ? [EMPTY_OPTION] : []), ...control.choices.map(makeChoiceOption)];
  return createSelect(ensureOption(options, value), value ?? control.default ?? "", makeSetter(control), makeInputProperties(control));
}

function createTextControl(control, value, options) {
  const setValue = makeSetter(control);
  if (!control.optionSource) return createTextInput(value, setValue, makeInputProperties(control));
  const isPattern = control.optionSource === "layouts";
  const suggestion = value == null && serverData.overview?.suggestedColumns?.[control.name];
  return [
    (options.length > 0 || !isPattern) &&
      createSelect(ensureOption([EMPTY_OPTION, ...options], value), value ?? "", setValue, makeInputProperties(control)),
    isPattern && createTextInput(value, setValue, { ...makeInputProperties(control, " …"), placeholder: "{brand}_{item}" }),
    suggestion &&
      createButton(translate("suggestion", { name: truncateText(suggestion, 30) }), () => setValue(suggestion), { class: "link", key: control.name }),
  ];
}

// Text that is not a number is returned unchanged, for the server to validate.
const parseNumber = (text) => (text === "" || Number.isNaN(Number(text)) ? text : Number(text));

// A setting that also accepts named rules, such as "auto", gets a stepper and a menu of the rules.
function createNumberControl(control, value) {
  const setValue = makeSetter(control);
  const commitText = (text) => setValue(parseNumber(text));
  if (!control.choices.length) {
    return createTextInput(value, commitText, { ...makeInputProperties(control), inputmode: "decimal", placeholder: control.default });
  }
  const isRule = (candidate) => candidate == null || control.choices.includes(candidate);
  const defaultRule = control.choices.includes(control.default) ? control.default : "";
  const getCount = () => {
    const currentValue = getSettings()[control.name];
    return isRule(currentValue) ? serverData.result?.[control.name] : Number(currentValue);
  };
  const stepCount = (increment) => setValue(Math.max(control.minimum, (getCount() || 0) + increment));
  const ruleOptions = [
    !defaultRule && EMPTY_OPTION,
    !isRule(value) && ["custom", translate("custom number")],
    ...control.choices.map(makeChoiceOption),
  ].filter(Boolean);
  return createElement("div", { class: "row tight" },
    createButton("−", () => stepCount(-1), { key: `${control.name} fewer`, "aria-label": translate("fewer") }),
    createTextInput(getCount(), commitText, { ...makeInputProperties(control), inputmode: "numeric", class: "count" }),
    createButton("+", () => stepCount(1), { key: `${control.name} more`, "aria-label": translate("more") }),
    createSelect(ruleOptions, isRule(value) ? (value ?? defaultRule) : "custom", setValue, makeInputProperties(control, " …")));
}

function createListControl(control, value, options) {
  const setValue = makeSetter(control);
  const entries = value === NO_ITEMS || control.choices.includes(value) ? [] : toArray(value);
  const addEntry = (entry) => entry && setValue([...entries, entry]);
  const removeEntry = (removed) => setValue(entries.filter((entry) => entry !== removed));
  const createChoiceCheckbox = (choice, checked, onChange) =>
    createLabelledCheckbox(getChoiceLabel(choice), checked, onChange, { key: `${control.name} ${choice}` });
  if (control.elementChoices.length) {
    return control.elementChoices.map((choice) =>
      createChoiceCheckbox(choice, entries.includes(choice), (checked) => (checked ? addEntry(choice) : removeEntry(choice))));
  }
  const createChip = (entry) =>
    createButton(`${truncateText(toArray(entry).join(", "), 34)} ×`, () => removeEntry(entry),
      { class: "chip", key: control.name, "aria-label": translate("remove", { name: entry }) });
  const unusedOptions = options.filter(([optionValue]) => !entries.includes(optionValue));
  return [
    entries.length > 0 && createElement("div", { class: "row" }, entries.map(createChip)),
    control.optionSource
      ? createSelect([["", translate("add")], ...unusedOptions], "", addEntry, makeInputProperties(control, " +"))
      : createTextInput("", addEntry, { ...makeInputProperties(control, " +"), placeholder: translate("add") }),
    control.choices.map((choice) => createChoiceCheckbox(choice, value === choice, (checked) => setValue(checked ? choice : null))),
  ];
}

// Format `value` in the command line's syntax: a list with commas, and a range as 18..65.
function formatValue(value) {
  if (!isPlainObject(value)) return toArray(value).join(", ");
  if (value.markers) return formatValue(value.markers);
  if (Number.isFinite(value.min ?? value.max)) return `${value.min ?? ""}..${value.max ?? ""}`;
  return formatValue(Object.entries(value).map((entry) => entry.join("=")));
}

// Return the value for an edited `text`. Unchanged text keeps `previous`, and a factor name keeps its endpoint labels.
function mergeEditedText(previous, text) {
  if (text === formatValue(previous)) return previous;
  return previous?.markers ? { ...previous, markers: text } : text;
}

// One row for each entry, and an empty row for adding one.
function createMappingControl(control, value, options) {
  const isChoice = control.choices.includes(value);
  const entries = isPlainObject(value) ? Object.entries(value) : value == null || isChoice ? [] : [["*", value]];
  const placeholder = control.name === "group_names" ? "1=…, 2=…" : translate("values");
  const createRow = ([key, entryValue], index) => {
    const replaceEntry = (...newEntries) => setControlValue(control, Object.fromEntries(entries.toSpliced(index, 1, ...newEntries)));
    const commitRow = () => {
      const newKey = keyInput.value.trim();
      const text = valueInput.value.trim();
      if (newKey && text) replaceEntry([newKey, mergeEditedText(entryValue, text)]);
    };
    const keyProperties = makeInputProperties(control, ` ${index + 1}a`);
    const keyInput = control.optionSource
      ? createSelect(ensureOption([["", translate("column")], ...options], key), key, commitRow, keyProperties)
      : createTextInput(key, commitRow, { ...keyProperties, placeholder: translate("name") });
    const valueInput = createTextInput(formatValue(entryValue), commitRow, { ...makeInputProperties(control, ` ${index + 1}b`), placeholder });
    const removeButton = createButton("×", () => replaceEntry(),
      { disabled: index === entries.length, "aria-label": translate("remove", { name: key }) });
    return createElement("div", { class: "row tight" }, keyInput, valueInput, removeButton);
  };
  return [control.choices.length > 0 && createChoiceControl(control, isChoice ? value : null), [...entries, ["", null]].map(createRow)];
}

function createFileControl(control, value) {
  const name = state.study.files[control.name]?.name ?? (value && translate("in the study"));
  if (name) return createButton(`${name} ×`, () => detachFile(control.name), { class: "chip", "aria-label": translate("remove", { name }) });
  if (control.type === "directory") return createElement("p", { class: "hint" }, translate("no templates"));
  const missingFileName = state.study.missingFiles[control.name];
  return [
    missingFileName && createElement("p", { class: "error" }, translate("missing file", { name: missingFileName })),
    createFilePicker(translate("choose file"), control.name),
  ];
}

const CONTROL_FACTORIES = {
  boolean: createBooleanControl,
  choice: createChoiceControl,
  text: createTextControl,
  integer: createNumberControl,
  number: createNumberControl,
  list: createListControl,
  mapping: createMappingControl,
  file: createFileControl,
  directory: createFileControl,
};

// Return an empty container, which `renderControl` fills.
export const createControlGroup = (control) =>
  Object.assign(createElement("div", { class: "control", id: `set-${control.name}`, role: "group" }), { control });

export function renderControl(group) {
  const { control } = group;
  const { name } = control;
  const label = getSettingLabel(name);
  const value = getSettings()[name];
  const options = getDataOptions(control);
  const errorMessage = serverData.problem?.setting === name && serverData.problem.message.replaceAll("`", "");
  const dependencies = [
    value, options, errorMessage, state.study.files[name], state.study.missingFiles[name],
    serverData.overview?.suggestedColumns?.[name], control.type === "integer" && serverData.result?.[name],
  ];
  group.classList.toggle("set", value != null);
  group.setAttribute("aria-label", label);
  renderIfChanged(group, dependencies, () => {
    const helpText = createElement("p", { class: "hint", hidden: control.section !== "advanced" }, control.helpText.replaceAll("`", ""));
    const toggleHelp = () => (helpText.hidden = !helpText.hidden);
    const helpButton = createButton("?", toggleHelp, { class: "help", "aria-label": translate("explain", { name: label }) });
    return [
      createElement("div", { class: "name" }, createElement("span", {}, label), helpText.hidden && helpButton),
      helpText,
      createElement("div", { class: "fields" }, CONTROL_FACTORIES[control.type](control, value, options)),
      errorMessage && createElement("p", { class: "error" }, errorMessage),
    ];
  });
  if (errorMessage) group.closest("details")?.setAttribute("open", "");
}
