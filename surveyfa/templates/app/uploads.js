// Uploading files and attaching them to the study. A file's role is "data" or the name of a setting, such as "codebook".
import { createButton, createElement } from "./dom.js";
import { translate } from "./i18n.js";
import { setNotification } from "./notifications.js";
import { RequestChannel } from "./requests.js";
import { getSettings, replaceStudy, serverData, state } from "./store.js";
import { omitKey } from "./values.js";

const uploadChannel = new RequestChannel();

// Post `body` to `url`, and return the study in the response, or undefined on failure.
async function requestStudy(url, body, displayName) {
  const statusText = translate("opening", { name: displayName });
  setNotification(statusText);
  const { payload, problem } = (await uploadChannel.send(url, statusText, { options: { method: "POST", body } })) ?? {};
  setNotification(problem?.message);
  return payload;
}

function uploadFile(file) {
  const { maxUploadBytes } = serverData.config;
  if (file.size > maxUploadBytes) return setNotification(translate("too large", { name: file.name, size: maxUploadBytes / 2 ** 20 }));
  return requestStudy(`files?name=${encodeURIComponent(file.name)}`, file, file.name);
}

// Return `study` with the current `lang`, unless it sets one itself.
function inheritLanguage(study) {
  const { lang } = getSettings();
  return { ...study, settings: { ...(lang && { lang }), ...study.settings } };
}

const attachFile = (study, role, file) => ({
  ...study,
  files: { ...study.files, [role]: file },
  missingFiles: omitKey(study.missingFiles, role),
});

export function detachFile(role) {
  const { files, settings, missingFiles } = state.study;
  replaceStudy({ files: omitKey(files, role), settings: omitKey(settings, role), missingFiles: omitKey(missingFiles, role) });
}

// Attach each file that `study` names and that is already uploaded. The others stay in `missingFiles`.
function resolveMissingFiles(study) {
  const uploadedFiles = Object.values(state.study.files);
  for (const [role, name] of Object.entries(study.missingFiles)) {
    const matchingFile = uploadedFiles.find((file) => file.name === name);
    if (matchingFile) study = attachFile(study, role, matchingFile);
  }
  if (study.missingFiles.templates) setNotification(translate("no templates"));
  return { ...study, missingFiles: omitKey(study.missingFiles, "templates") };
}

const isStudyFile = (file) => /\.toml$/i.test(file.name);

// Return the role of the missing file with this name, or else "data" if the data file is missing.
const findMissingRole = ({ missingFiles }, fileName) =>
  Object.keys(missingFiles).find((role) => missingFiles[role] === fileName) ?? (missingFiles.data && "data");

// Upload `files`, with study files first because they determine the roles of the others.
async function openFiles(files, explicitRole) {
  let { study } = state;
  let screen = "data";
  for (const file of [...files].sort((left, right) => isStudyFile(right) - isStudyFile(left))) {
    const uploadedStudy = await uploadFile(file);
    if (!uploadedStudy) return;
    const role = explicitRole ?? findMissingRole(study, file.name);
    if (isStudyFile(file)) study = resolveMissingFiles(inheritLanguage(uploadedStudy));
    else study = role ? attachFile(study, role, uploadedStudy.files.data) : inheritLanguage(uploadedStudy);
    const isResumed = !explicitRole && (isStudyFile(file) || role) && !Object.keys(study.missingFiles).length;
    screen = isResumed ? "analysis" : "data";
  }
  replaceStudy(study, screen);
}

export async function openExample(name) {
  const study = await requestStudy(`examples/${name}`, null, translate(`example ${name}`));
  if (study) replaceStudy(inheritLanguage(study), "data");
}

// Return a button and its hidden file input. Without a `role`, it accepts several files and infers their roles.
export function createFilePicker(label, role, properties = {}) {
  const input = createElement("input", { type: "file", hidden: true, multiple: role ? null : "" });
  input.onchange = () => input.files.length && openFiles(input.files, role).then(() => (input.value = ""));
  return [createButton(label, () => input.click(), properties), input];
}

export function enableFileDrop() {
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    document.body.classList.remove("dragging");
    openFiles(event.dataTransfer.files);
  });
}
