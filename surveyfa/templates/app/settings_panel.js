// The side panel, with the controls of the current screen.
import { createControlGroup, renderControl } from "./controls.js";
import { createButton, createElement, getElement, renderIfChanged } from "./dom.js";
import { createDownloadSection } from "./downloads.js";
import { translate } from "./i18n.js";
import { findControl, getSettings, serverData, showScreen, state } from "./store.js";

const SCREEN_BY_SECTION = { roles: "data", brands: "data", reading: "data", basic: "analysis", advanced: "analysis", output: "save" };
const NEXT_SCREEN = { data: "analysis", analysis: "save" };

const createSectionControls = (section) =>
  serverData.config.controls.filter((control) => control.section === section).map(createControlGroup);

// `key` is both the element's key and the translation key of its summary.
const createDetails = (key, ...children) =>
  createElement("details", { key }, createElement("summary", { key: `${key} summary` }, translate(key)), children);

const PANEL_FACTORIES = {
  data: () => [
    createDetails("brand study", createElement("p", { class: "hint" }, translate("brand hint")), createSectionControls("brands")),
    createElement("h3", {}, translate("roles")),
    createSectionControls("roles"),
    createDetails("more reading", createSectionControls("reading")),
  ],
  analysis: () => [createSectionControls("basic"), createDetails("more settings", createSectionControls("advanced"))],
  save: () => [createSectionControls("output"), createDownloadSection()],
};

const getControlGroup = (name) => getElement(`set-${name}`);
const expandControl = (name) => getControlGroup(name)?.closest("details")?.setAttribute("open", "");

export function renderSettingsPanel() {
  const container = getElement("controls");
  if (renderIfChanged(container, state.screen, PANEL_FACTORIES[state.screen])) container.scrollTop = 0;
  container.querySelectorAll(".control").forEach(renderControl);

  const settings = getSettings();
  const isBrandStudy = Boolean(settings.brand || settings.wide);
  if (isBrandStudy) expandControl("brand");
  if (state.study.missingFiles.codebook) expandControl("codebook");
  for (const name of ["focus", "wave"]) getControlGroup(name)?.toggleAttribute("hidden", !isBrandStudy && !settings[name]);
  // A brand study's report is a deck, to which `style` does not apply.
  getControlGroup("style")?.toggleAttribute("hidden", (isBrandStudy || serverData.result?.kind === "deck") && !settings.style);

  const nextScreen = NEXT_SCREEN[state.screen];
  const createNextButton = () =>
    nextScreen && createButton(translate(`to ${nextScreen}`), () => showScreen(nextScreen), { class: "primary", key: "next" });
  renderIfChanged(getElement("next"), nextScreen, createNextButton);
}

// Switch to the screen that has the control for setting `name`, then scroll to the control and focus it.
export function revealControl(name) {
  const screen = SCREEN_BY_SECTION[findControl(name)?.section];
  if (screen && screen !== state.screen) showScreen(screen);
  expandControl(name);
  const group = getControlGroup(name);
  group?.scrollIntoView({ block: "center" });
  group?.querySelector(".fields :is(input, select, button)")?.focus();
}
