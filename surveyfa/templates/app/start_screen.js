// The start screen: the file picker and the example studies.
import { createButton, createElement } from "./dom.js";
import { translate } from "./i18n.js";
import { state } from "./store.js";
import { createFilePicker, openExample } from "./uploads.js";

const EXAMPLE_NAMES = ["questionnaire", "brands"];

const createExampleButton = (name) => createButton(translate(`example ${name}`), () => openExample(name), { key: `example ${name}` });

export function createStartScreen() {
  const missingFileName = state.study.missingFiles.data;
  const prompt = missingFileName ? translate("missing file", { name: missingFileName }) : translate("drop here");
  return [
    createElement("h1", {}, translate("welcome")),
    createElement("p", { class: "guide" }, translate("privacy")),
    createElement("div", { class: "drop-zone" },
      createElement("p", { class: "lead" }, prompt),
      createElement("p", {}, createFilePicker(translate("choose file"), null, { class: "primary", key: "choose" })),
      createElement("p", { class: "hint" }, translate("file types"))),
    createElement("h3", {}, translate("examples")),
    createElement("div", { class: "row" }, EXAMPLE_NAMES.map(createExampleButton)),
  ];
}
