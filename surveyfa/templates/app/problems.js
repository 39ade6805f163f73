// Displays why a run did not complete: a cancellation, a choice of items, ambiguities, or an error message.
import { applySettings, createControlGroup, renderControl } from "./controls.js";
import { createButton, createElement, getElement, renderIfChanged } from "./dom.js";
import { getSettingLabel, translate } from "./i18n.js";
import { openCodingEditor } from "./questions.js";
import { revealControl } from "./settings_panel.js";
import { findControl, getSettings, serverData, showScreen, state, storeEvents, undoChange } from "./store.js";
import { truncateText } from "./values.js";

// Split `text` into nodes, in which each setting name in backticks is a link to its control.
const linkSettingNames = (text) =>
  text.split(/`(\w+)`/).map((part, index) => {
    if (index % 2 === 0 || !findControl(part)) return part;
    return createButton(getSettingLabel(part), () => revealControl(part), { class: "link" });
  });

// This also sets `items` to the displayed selection: once labels are coded, other columns could be detected as the same battery.
function createResolutionButton(label, changes, properties) {
  const resolveAmbiguity = () => applySettings({ ...(!getSettings().items && { items: serverData.overview?.items }), ...changes });
  return createButton(label, resolveAmbiguity, properties);
}

function createAmbiguityPrompt({ text, proposed, alternatives, columns }, index) {
  const editManually = () => {
    showScreen("data");
    openCodingEditor(columns[0]);
  };
  return createElement("div", { class: "ambiguity" },
    createElement("p", {}, linkSettingNames(text)),
    createElement("div", { class: "row" },
      proposed && createResolutionButton(translate("as proposed"), proposed, { class: "primary", key: `ambiguity ${index}` }),
      alternatives.map(({ description, settings }) => createResolutionButton(description, settings)),
      columns.length > 0 && createButton(translate("set manually"), editManually)));
}

const createChoiceButton = ({ description, settings }) =>
  createButton(truncateText(description, 220), () => applySettings(settings), { class: "choice-button" });

// Return a second control for a setting, to display beside the message that suggests it.
function createInlineControl(name) {
  const group = createControlGroup(findControl(name));
  group.removeAttribute("id");
  renderControl(group);
  return group;
}

function createProblemContent({ message, suggestedSetting, choices, ambiguities, allProposed, isCancelled }) {
  const undoButton = createButton(translate("undo"), undoChange);
  if (isCancelled) {
    const retryButton = createButton(translate("retry"), () => storeEvents.dispatchEvent(new Event("retry")), { key: "retry" });
    return createElement("div", { class: "row" }, translate("cancelled"), retryButton, undoButton);
  }
  if (choices) return [createElement("h3", {}, translate("which items")), choices.map(createChoiceButton)];
  if (ambiguities) {
    const canAcceptAll = allProposed && ambiguities.length > 1;
    return [
      createElement("h3", {}, translate("ambiguity count", { n: ambiguities.length })),
      canAcceptAll && createElement("p", {}, createResolutionButton(translate("all as proposed"), allProposed, { key: "all" })),
      ambiguities.map(createAmbiguityPrompt),
    ];
  }
  return [
    createElement("p", {}, linkSettingNames(message)),
    suggestedSetting && createInlineControl(suggestedSetting),
    state.undoStack.length > 0 && undoButton,
  ];
}

export function renderProblem() {
  const { problem } = serverData;
  renderIfChanged(getElement("problem"), problem, () => problem && !problem.isServerStopped && createProblemContent(problem));
}
