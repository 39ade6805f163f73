// The entry point. After each change of the state, it requests what the current screen needs and renders the page.
import { getElement, renderIfChanged } from "./dom.js";
import { loadStudyCode } from "./downloads.js";
import { renderHeader } from "./header.js";
import { detectLanguageSettings, getLanguage, translate } from "./i18n.js";
import { renderProblem } from "./problems.js";
import { createQuestionsToolbar, renderQuestions } from "./questions.js";
import { RequestChannel, readStreamedResponse, requestEvents, sendRequest, startHeartbeat } from "./requests.js";
import { createResultsToolbar, getVisibleSectionIds, renderPartialResult, renderResult } from "./results.js";
import { renderSettingsPanel } from "./settings_panel.js";
import { createStartScreen } from "./start_screen.js";
import { getSettings, redoChange, replaceStudy, serverData, state, storeEvents, undoChange } from "./store.js";
import { enableFileDrop } from "./uploads.js";

// A query is the request state of one pane. Its keys identify the inputs of the latest request and of the displayed response.
const createQuery = (paneId) => ({ paneId, channel: new RequestChannel(), requestedKey: null, displayedKey: null, problem: null });
const overviewQuery = createQuery("questions");
const resultsQuery = createQuery("results");
const QUERIES = [overviewQuery, resultsQuery];

let currentDataKey;

const getResultsView = () => (state.screen === "save" ? "saved" : "working");
const computeQueryKey = (query) => JSON.stringify([state.study, query === resultsQuery && getResultsView()]);
const getActiveQuery = () => (state.screen === "data" ? overviewQuery : resultsQuery);
const isStale = (query) => query.displayedKey !== computeQueryKey(query);
const isPending = (query) => Boolean(query.channel.activeRequest);

// Send the request unless it was already sent for the same inputs. A superseded response is discarded.
async function runQuery(query, url, statusText, onResponse, onPartial) {
  const queryKey = computeQueryKey(query);
  const isLatest = () => query.requestedKey === queryKey;
  if (isLatest()) return;
  query.requestedKey = queryKey;
  const readBody = onPartial && ((response) => readStreamedResponse(response, (partial) => isLatest() && onPartial(partial)));
  const outcome = await query.channel.send(url, statusText, { readBody });
  if (!outcome || !isLatest()) return;
  query.problem = outcome.problem ?? outcome.payload.problem ?? null;
  if (outcome.payload) {
    query.displayedKey = queryKey;
    onResponse(outcome.payload);
  }
  renderPage();
}

function cancelQuery(query) {
  if (!isPending(query)) return;
  query.channel.cancel();
  query.requestedKey = null;
}

function resetQueries() {
  for (const query of QUERIES) {
    cancelQuery(query);
    Object.assign(query, { requestedKey: null, displayedKey: null, problem: null });
  }
  serverData.overview = serverData.result = null;
  renderResult();
}

function requestResults() {
  const view = getResultsView();
  const parameters = new URLSearchParams(getVisibleSectionIds().map((id) => ["visible", id]));
  const onResponse = (payload) => {
    serverData.result = { ...payload, view };
    renderResult();
  };
  const onPartial = (payload) => renderPartialResult({ ...payload, view });
  for (const section of getElement("results").querySelectorAll(".updated")) section.classList.remove("updated");
  runQuery(resultsQuery, `results/${view}?${parameters}`, translate("running"), onResponse, onPartial);
}

function handleStateChange() {
  const { screen, study } = state;
  if (currentDataKey !== study.files.data?.key) {
    currentDataKey = study.files.data?.key;
    resetQueries();
  }
  if (screen === "data" || screen === "start") cancelQuery(resultsQuery);
  if (screen !== "start" && (screen === "data" || !serverData.overview)) {
    runQuery(overviewQuery, "questions", translate("reading"), (overview) => (serverData.overview = overview));
  }
  if (screen === "analysis" || screen === "save") requestResults();
  renderPage();
  if (screen === "save") loadStudyCode();
}

function renderPage() {
  const { screen, study } = state;
  const language = getLanguage();
  if (document.documentElement.lang !== language) {
    document.documentElement.lang = language;
    getElement("styles").href = `${language}.css`;
  }
  document.title = [study.files.data?.name, "surveyfa"].filter(Boolean).join(" – ");
  renderHeader();
  getElement("start").hidden = screen !== "start";
  getElement("workspace").hidden = screen === "start";
  if (screen === "start") renderIfChanged(getElement("start"), study.missingFiles, createStartScreen);
  else renderWorkspace();
}

function renderWorkspace() {
  const activeQuery = getActiveQuery();
  serverData.problem = isPending(activeQuery) && activeQuery.problem?.isCancelled ? null : activeQuery.problem;
  getElement("problem").inert = isPending(activeQuery); // its options were computed for the previous settings
  for (const query of QUERIES) {
    const pane = getElement(query.paneId);
    pane.hidden = query !== activeQuery;
    pane.classList.toggle("stale", isStale(query));
    pane.ariaBusy = isPending(query);
  }
  renderSettingsPanel();
  renderProblem();
  const shortcuts = getElement("shortcuts");
  if (state.screen === "data") {
    renderQuestions();
    renderIfChanged(shortcuts, [state.screen, serverData.overview?.items.length], createQuestionsToolbar);
  } else {
    renderIfChanged(shortcuts, [state.screen, resultsQuery.displayedKey, Boolean(getSettings().scales)], createResultsToolbar);
  }
}

function handleUndoShortcut(event) {
  if (!(event.ctrlKey || event.metaKey) || event.target.matches("input[type=text], input[type=number]")) return;
  const key = event.key.toLowerCase();
  if (key !== "z" && key !== "y") return;
  event.preventDefault();
  if (key === "y" || event.shiftKey) redoChange();
  else undoChange();
}

function openInitialStudy() {
  const study = serverData.config.initialStudy ?? state.study;
  const hasSettings = Object.keys(study.settings).length > 0;
  if (hasSettings) replaceStudy(study, "analysis");
  else replaceStudy({ ...study, settings: detectLanguageSettings() }, "data");
}

serverData.config = await (await sendRequest("start")).json();
storeEvents.addEventListener("change", handleStateChange);
storeEvents.addEventListener("retry", () => {
  getActiveQuery().requestedKey = null;
  handleStateChange();
});
requestEvents.addEventListener("cancel", () => {
  const query = getActiveQuery();
  if (isStale(query)) query.problem = { isCancelled: true };
  renderPage();
});
addEventListener("keydown", handleUndoShortcut);
addEventListener("beforeunload", () => document.activeElement?.blur()); // blur commits the text being typed
enableFileDrop();
startHeartbeat();
if (state.isInitial) openInitialStudy();
else handleStateChange();
