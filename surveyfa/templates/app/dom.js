// Creating and replacing DOM elements. Strings become text nodes, and are never parsed as HTML.

// Assigned as DOM properties. Any other name, except an event handler's, is set as an attribute.
const DOM_PROPERTIES = ["value", "checked", "disabled", "hidden", "open", "indeterminate"];

let isRendering = false;

export const getElement = (id) => document.getElementById(id);

// Falsy children other than 0 are skipped, so a child can be written as `condition && element`.
const flattenChildren = (children) => children.flat(3).filter((child) => child || child === 0);

// `properties.key` becomes `data-key`, which identifies the element across renders.
export function createElement(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  element.append(...flattenChildren(children));
  for (const [name, value] of Object.entries(properties)) {
    if (value == null) continue;
    if (name === "key") element.dataset.key = value;
    else if (name.startsWith("on") || DOM_PROPERTIES.includes(name)) element[name] = value;
    else element.setAttribute(name, value);
  }
  return element;
}

export const createButton = (label, onClick, properties = {}) =>
  createElement("button", { type: "button", onclick: onClick, ...properties }, label);

// `options` is an array of [value, label] pairs.
export function createSelect(options, selectedValue, onChange, properties = {}) {
  const optionElements = options.map(([value, label]) => createElement("option", { value }, label));
  const onchange = (event) => onChange(event.target.value);
  return createElement("select", { ...properties, value: selectedValue, onchange }, optionElements);
}

export const createCheckbox = (checked, onChange, properties = {}) =>
  createElement("input", { type: "checkbox", checked, onchange: (event) => onChange(event.target.checked), ...properties });

// Calls `onCommit` with the changed text on Enter or blur, except for a blur caused by re-rendering.
export function createTextInput(value, onCommit, properties = {}) {
  const input = createElement("input", { type: "text", autocomplete: "off", ...properties, value: value ?? "" });
  input.committedValue = input.value;
  const commitValue = () => {
    if (isRendering || input.value === input.committedValue) return;
    input.committedValue = input.value;
    onCommit(input.value.trim());
  };
  input.onblur = commitValue;
  input.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && commitValue());
  return input;
}

const findByKey = (root, key) => root.querySelector(`[data-key="${CSS.escape(key)}"]`);

// Call `render`, then restore the focus, uncommitted text and open <details> on the elements with the same keys.
export function preserveInputState(root, render) {
  const focused = root.contains(document.activeElement) ? document.activeElement : null;
  const openKeys = [...root.querySelectorAll("details[open][data-key]")].map((details) => details.dataset.key);
  isRendering = true;
  render();
  isRendering = false;
  for (const key of openKeys) findByKey(root, key)?.setAttribute("open", "");
  const replacement = focused?.dataset.key && findByKey(root, focused.dataset.key);
  if (!replacement) return;
  replacement.focus({ preventScroll: true });
  if (focused.committedValue !== undefined && focused.value !== focused.committedValue) replacement.value = focused.value;
  if (replacement.type === "text") replacement.setSelectionRange(focused.selectionStart, focused.selectionEnd);
}

export const setChildren = (root, ...children) => preserveInputState(root, () => root.replaceChildren(...flattenChildren(children)));

// Re-render `root` only if `dependencies` or the language changed, and return whether it did.
// Replacing a button between mousedown and mouseup would lose the click.
export function renderIfChanged(root, dependencies, createChildren) {
  const renderKey = JSON.stringify([document.documentElement.lang, dependencies]);
  if (root.renderKey === renderKey) return false;
  root.renderKey = renderKey;
  setChildren(root, createChildren());
  return true;
}
