// The Save screen's downloads: the results in each format, and the study file and script that reproduce them.
import { createButton, createElement, getElement } from "./dom.js";
import { translate } from "./i18n.js";
import { setNotification } from "./notifications.js";
import { RequestChannel, makeStudyOptions, sendRequest } from "./requests.js";
import { serverData, state } from "./store.js";

const BLOB_URL_LIFETIME_MS = 60_000;
const CODE_FORMATS = ["toml", "python"];

const channelsBySuffix = {};

// Uses a blob URL, because the operating system may record the source URL in the file's metadata, including the token.
function downloadBlob(fileName, blob) {
  const link = createElement("a", { href: URL.createObjectURL(blob), download: fileName });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), BLOB_URL_LIFETIME_MS);
}

async function downloadOutput(suffix, nameSuffix) {
  const name = state.study.files.data.name.replace(/\.[^.]*$/, "") + nameSuffix + suffix;
  const channel = (channelsBySuffix[suffix] ??= new RequestChannel());
  const readBody = (response) => response.blob();
  const { payload, problem } = (await channel.send(`save/${suffix.slice(1)}`, translate("exporting", { name }), { readBody })) ?? {};
  if (payload) downloadBlob(name, payload);
  setNotification(payload ? translate("saved", { name }) : problem && (problem.message ?? translate("resolve first")));
}

const fetchStudyCode = async () => (await sendRequest("code", makeStudyOptions())).json();

async function downloadStudyCode(format, name) {
  try {
    const code = await fetchStudyCode();
    downloadBlob(name, new Blob([code[format]], { type: "application/octet-stream" }));
    setNotification(translate("saved", { name }));
  } catch (error) {
    setNotification(error.message);
  }
}

// Fill the code previews, unless the study changes before the response arrives.
export async function loadStudyCode() {
  const { study } = state;
  const code = await fetchStudyCode().catch(() => ({}));
  if (study !== state.study) return;
  for (const format of CODE_FORMATS) {
    const preview = getElement(format);
    if (preview) preview.textContent = code[format] ?? "";
  }
}

// `nameSuffix` is inserted between the data file's stem and `suffix`.
const createDownloadButton = (suffix, nameSuffix = "") =>
  createButton(translate(`format ${suffix}`) ?? suffix, () => downloadOutput(suffix, nameSuffix), { key: `save ${suffix}` });

const createButtonRow = (...buttons) => createElement("div", { class: "row formats" }, ...buttons);

export function createDownloadSection() {
  const { reports, numbers } = serverData.config.formats;
  return [
    createElement("h3", {}, translate("save report")),
    createButtonRow(reports.map((suffix) => createDownloadButton(suffix, suffix === ".xlsx" ? "_report" : ""))),
    createElement("h3", {}, translate("save numbers")),
    createButtonRow(numbers.map((suffix) => createDownloadButton(suffix, suffix === ".json" ? "" : "_scores"))),
    createElement("h3", {}, translate("save study")),
    createElement("p", { class: "hint" }, translate("study hint")),
    createButtonRow(
      createButton("study.toml", () => downloadStudyCode("toml", "study.toml"), { key: "save .toml" }),
      createButton("Python", () => downloadStudyCode("python", "study.py"), { key: "save .py" }),
      createDownloadButton(".zip")),
    createElement("details", { key: "code" },
      createElement("summary", {}, translate("show code")),
      CODE_FORMATS.map((format) => createElement("pre", { id: format, tabindex: 0 }))),
  ];
}
