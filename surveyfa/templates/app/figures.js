// Lazy loading of the report's figures. The server renders each one when it is requested.
import { createElement, getElement } from "./dom.js";
import { translate } from "./i18n.js";

const PIXELS_PER_POINT = 4 / 3;
// Content that is less than this far below the pane's top counts as above the reading position.
export const READING_OFFSET_PX = 100;

const pane = getElement("results");

function loadFigure(placeholder) {
  const image = Object.assign(new Image(), { src: placeholder.dataset.src });
  image.onload = () => {
    image.style.setProperty("--points", image.naturalWidth / PIXELS_PER_POINT);
    image.alt = placeholder.alt;
    const { bottom } = placeholder.getBoundingClientRect();
    placeholder.replaceWith(image);
    // Compensate for the layout shift of a figure above the reading position.
    if (bottom < pane.getBoundingClientRect().top + READING_OFFSET_PX) pane.scrollTop += image.getBoundingClientRect().bottom - bottom;
  };
  image.onerror = () => placeholder.replaceWith(createElement("p", { class: "error" }, translate("no figure")));
}

const figureObserver = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    figureObserver.unobserve(target);
    loadFigure(target);
  }
}, { root: pane, rootMargin: "150px" });

function getFigureKey(image) {
  const section = image.closest("section");
  return `${section.id} ${[...section.querySelectorAll("img")].indexOf(image)}`;
}

// Load each figure in `report` when it nears the viewport. Until then the previous figure is its placeholder,
// marked as stale if it differs.
export function observeFigures(report) {
  const previousImages = new Map([...pane.querySelectorAll("section img[src]")].map((image) => [getFigureKey(image), image]));
  figureObserver.disconnect();
  for (const image of report.querySelectorAll("img[data-src]")) {
    const previousImage = previousImages.get(getFigureKey(image));
    const isUnchanged = previousImage?.getAttribute("src") === image.dataset.src;
    if (previousImage) {
      previousImage.alt = image.alt;
      previousImage.className = isUnchanged ? "" : "stale";
      previousImage.dataset.src = image.dataset.src;
      image.replaceWith(previousImage);
    }
    if (!isUnchanged) figureObserver.observe(previousImage ?? image);
  }
}
