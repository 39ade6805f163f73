// HTTP requests, their progress and their cancellation. URLs are relative to the page's, which contains the token.
import { createButton, createElement, getElement, setChildren } from "./dom.js";
import { translate } from "./i18n.js";
import { serverData, state } from "./store.js";

const PROGRESS_INTERVAL_MS = 400;
const HEARTBEAT_INTERVAL_MS = 2000;

// Dispatches "cancel" when the user cancels the active requests.
export const requestEvents = new EventTarget();

// `problem` has the format of surveyfa/app/problems.py.
class RequestError extends Error {
  constructor(problem) {
    super(problem.message);
    this.problem = problem;
  }
}

function setServerStopped(isStopped) {
  const banner = getElement("stopped");
  banner.hidden = !isStopped;
  if (isStopped && serverData.config) banner.textContent = translate("stopped");
}

// Like `fetch`, but throws a RequestError if the server is unreachable or the status is not 2xx.
export async function sendRequest(url, options = {}) {
  let response;
  try {
    response = await fetch(url, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    setServerStopped(true);
    throw new RequestError({ message: translate("stopped"), isServerStopped: true });
  }
  setServerStopped(response.status === 403); // another instance of the app, with another token, now has this port
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new RequestError(body?.problem ?? { message: response.statusText });
}

// Return the `fetch` options that post the current study.
export const makeStudyOptions = () => ({
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(state.study),
});

const waitForPaint = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

// Read a response of two JSON lines. The first goes to `onPartial` as soon as it arrives, and the second is returned.
export async function readStreamedResponse(response, onPartial) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  let hasPartial = false;
  for (let chunk; !(chunk = await reader.read()).done; ) {
    text += chunk.value;
    if (hasPartial || !text.includes("\n")) continue;
    hasPartial = true;
    onPartial(JSON.parse(text.slice(0, text.indexOf("\n"))));
    if (!document.hidden) await waitForPaint();
  }
  return JSON.parse(text.slice(text.indexOf("\n")));
}

// Poll the server, so that the page reports when it has stopped.
export const startHeartbeat = () => setInterval(() => sendRequest("progress").catch(() => {}), HEARTBEAT_INTERVAL_MS);

const readJson = (response) => response.json();

// Has at most one active request: a new one aborts the previous one. The disconnection cancels the run on the server.
export class RequestChannel {
  static instances = [];
  activeRequest = null;

  constructor() {
    RequestChannel.instances.push(this);
  }

  cancel() {
    this.activeRequest?.controller.abort();
    this.activeRequest = null;
    renderStatus();
  }

  // Return { payload } or { problem }, or null if the request was cancelled or superseded, even after its response arrived.
  async send(url, statusText, { options = makeStudyOptions(), readBody = readJson } = {}) {
    this.cancel();
    const request = { controller: new AbortController(), statusText, progress: null, isSlow: false };
    this.activeRequest = request;
    const runId = crypto.randomUUID();
    const progressTimer = setInterval(async () => {
      request.progress = (await sendRequest(`progress?run_id=${runId}`).then(readJson, () => ({}))).progress;
      request.isSlow = true;
      renderStatus();
    }, PROGRESS_INTERVAL_MS);
    renderStatus();
    try {
      const runUrl = `${url}${url.includes("?") ? "&" : "?"}run_id=${runId}`;
      const payload = await readBody(await sendRequest(runUrl, { ...options, signal: request.controller.signal }));
      return this.activeRequest === request ? { payload } : null;
    } catch (error) {
      return this.activeRequest === request ? { problem: error.problem ?? { message: error.message } } : null;
    } finally {
      clearInterval(progressTimer);
      if (this.activeRequest === request) this.activeRequest = null;
      renderStatus();
    }
  }
}

function cancelAllRequests() {
  for (const channel of RequestChannel.instances) channel.cancel();
  requestEvents.dispatchEvent(new Event("cancel"));
}

function renderStatus() {
  const request = RequestChannel.instances.find((channel) => channel.activeRequest)?.activeRequest;
  const status = getElement("status");
  if (!request) return setChildren(status);
  if (!status.firstChild) {
    setChildren(status, createElement("span"), createElement("progress"), createButton(translate("cancel"), cancelAllRequests, { id: "cancel" }));
  }
  const [label, progressBar, cancelButton] = status.children;
  const [task, completed, total] = request.progress ?? [];
  label.textContent = total ? `${task}: ${completed} / ${total}` : request.statusText;
  if (total) Object.assign(progressBar, { max: total, value: completed });
  else progressBar.removeAttribute("value");
  progressBar.hidden = cancelButton.hidden = !request.isSlow;
}
