// The dismissible notification in the corner of the page.
import { createButton, createElement, getElement, setChildren } from "./dom.js";
import { translate } from "./i18n.js";

// Show `message`, or clear the notification if there is none.
export function setNotification(message) {
  const closeButton = createButton("×", () => setNotification(), { "aria-label": translate("close") });
  setChildren(getElement("notice"), message && [createElement("span", {}, message), closeButton]);
}
