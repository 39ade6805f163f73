// The report preview and its toolbar. Each `result` is a payload from surveyfa/app/preview.py, with its `view`.
import { createButton, createElement, createSelect, getElement, preserveInputState, setChildren } from "./dom.js";
import { READING_OFFSET_PX, observeFigures } from "./figures.js";
import { translate } from "./i18n.js";
import { LOADINGS_SELECTOR, addDropButtons, addNamingInputs } from "./report_editing.js";
import { getSettings, serverData, state, updateSettings } from "./store.js";

const SCROLL_MARGIN_PX = 12;

const pane = getElement("results");

const getTop = (element) => element.getBoundingClientRect().top;
const getSections = () => [...pane.querySelectorAll("section")];
const getLayoutKey = (result) => `${result.view} ${result.kind}`;

// Return a function that scrolls the current section or table back to its position, after the content above it changes.
function captureScrollAnchor() {
  const readingPosition = getTop(pane) + READING_OFFSET_PX;
  const anchor = [...pane.querySelectorAll("section, .caption[id]")].findLast((element) => getTop(element) < readingPosition);
  const anchorTop = anchor && getTop(anchor);
  const { scrollTop } = pane;
  return () => {
    const newAnchor = anchor && scrollTop > 0 && pane.querySelector(`#${CSS.escape(anchor.id)}`);
    if (newAnchor) pane.scrollTop += getTop(newAnchor) - anchorTop;
    else pane.scrollTop = anchor ? 0 : scrollTop;
  };
}

function createReportElements(result) {
  const report = createElement("div");
  report.innerHTML = result.html; // from the built-in templates, which escape the user's text
  for (const element of report.querySelectorAll("[data-style]")) element.style.cssText = element.dataset.style;
  if (result.view === "working") {
    addDropButtons(report, result.rowItems);
    addNamingInputs(report, result.cards);
  }
  offerCopying(report); // a global from copying.js
  observeFigures(report);
  return [...report.children];
}

export function renderResult() {
  const { result } = serverData;
  if (!result) return setChildren(pane);
  const restoreScroll = captureScrollAnchor();
  setChildren(pane, createReportElements(result));
  pane.classList.toggle("manuscript", result.kind === "manuscript");
  if (pane.dataset.layoutKey === getLayoutKey(result)) restoreScroll();
  else pane.scrollTop = 0;
  pane.dataset.layoutKey = getLayoutKey(result);
}

// Replace only the sections in `result`. The others stay marked as stale until the complete result arrives.
export function renderPartialResult(result) {
  if (pane.dataset.layoutKey !== getLayoutKey(result)) return;
  const restoreScroll = captureScrollAnchor();
  for (const section of createReportElements(result)) {
    const previousSection = pane.querySelector(`section#${CSS.escape(section.id)}`);
    section.classList.add("updated");
    if (previousSection) preserveInputState(pane, () => previousSection.replaceWith(section));
  }
  restoreScroll();
}

export function getVisibleSectionIds() {
  const viewport = pane.getBoundingClientRect();
  const isVisible = ({ top, bottom }) => top < viewport.bottom && bottom > viewport.top;
  return getSections().filter((section) => isVisible(section.getBoundingClientRect())).map((section) => section.id);
}

function scrollToSelector(selector) {
  const target = pane.querySelector(selector);
  if (!target) return;
  pane.scrollTop += getTop(target) - getTop(pane) - SCROLL_MARGIN_PX;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

function convertFactorsToScales() {
  const { result } = serverData;
  const { holdout, items } = getSettings();
  updateSettings({ scales: result.scales, scales_from: Number(holdout) ? "explored-rows" : "all-rows", items: items ?? result.items });
}

function createContentsSelect() {
  const label = translate("contents");
  const options = getSections().map((section) => [section.id, section.querySelector("h2").textContent]);
  const scrollToSection = (id) => id && scrollToSelector(`#${CSS.escape(id)}`);
  return createSelect([["", label], ...options], "", scrollToSection, { key: "contents", "aria-label": label });
}

export function createResultsToolbar() {
  const { result } = serverData;
  if (!result) return [];
  if (state.screen !== "analysis") return createContentsSelect();
  const canConfirm = result.kind === "paper" && !getSettings().scales && Object.keys(result.scales).length > 0;
  return [
    createContentsSelect(),
    result.factors > 0 && createButton(translate("to loadings"), () => scrollToSelector(LOADINGS_SELECTOR), { key: "to loadings" }),
    result.cards.length > 0 && createButton(translate("to naming"), () => scrollToSelector("section:has(.cards)"), { key: "to naming" }),
    canConfirm && createButton(translate("as scales"), convertFactorsToScales, { key: "as scales", title: translate("as scales hint") }),
  ];
}
