// The page header: navigation between screens, undo and redo, and the language menu.
import { createButton, createElement, createSelect, getElement, renderIfChanged } from "./dom.js";
import { getLanguage, getSettingLabel, translate } from "./i18n.js";
import { redoChange, serverData, showScreen, state, undoChange, updateSettings } from "./store.js";

const LANGUAGE_NAMES = { en: "English", ja: "日本語", "zh-Hant": "繁體中文" };
const STEP_SCREENS = ["data", "analysis", "save"];

const createStepButton = (screen, index) =>
  createButton(`${index + 1}  ${translate(`step ${screen}`)}`, () => showScreen(screen), {
    class: "step",
    key: `step ${screen}`,
    disabled: !state.study.files.data,
    "aria-current": screen === state.screen ? "step" : null,
  });

function createLanguageSelect() {
  const options = Object.keys(serverData.config.translations).map((lang) => [lang, LANGUAGE_NAMES[lang] ?? lang]);
  const setLanguage = (lang) => updateSettings({ lang: lang === "en" ? null : lang });
  return createSelect(options, getLanguage(), setLanguage, { key: "lang", "aria-label": getSettingLabel("lang") });
}

export function renderHeader() {
  const dataFile = state.study.files.data;
  const canUndo = state.undoStack.length > 0;
  const canRedo = state.redoStack.length > 0;
  renderIfChanged(getElement("app-header"), [state.screen, dataFile, canUndo, canRedo], () => [
    createElement("b", {}, "surveyfa"),
    STEP_SCREENS.map(createStepButton),
    createElement("span", { class: "file" }, dataFile?.name),
    dataFile && createButton(translate("open"), () => showScreen("start"), { key: "open" }),
    createButton(translate("undo"), undoChange, { key: "undo", disabled: !canUndo }),
    createButton(translate("redo"), redoChange, { key: "redo", disabled: !canRedo }),
    createLanguageSelect(),
  ]);
}
