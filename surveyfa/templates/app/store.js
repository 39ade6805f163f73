// The client's state and undo history. They are kept in sessionStorage, so they are per tab and survive a reload.
import { isPlainObject } from "./values.js";

const MAX_UNDO_STEPS = 100;
// The settings that determine which rows are in the holdout sample.
const SPLIT_SETTINGS = ["holdout", "seed", "group", "respondent", "where", "exclude", "missing"];
const STORAGE_KEY = `surveyfa-state:${location.port}`;
const INITIAL_STATE = {
  study: { files: {}, settings: {}, missingFiles: {} },
  screen: "start",
  undoStack: [],
  redoStack: [],
  isInitial: true,
};

// The value of `items` when the user has deselected every item. If `items` is unset, they are detected instead.
export const NO_ITEMS = false;

export const state = JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? INITIAL_STATE;
// The server's latest responses. They can be requested again, so they are not persisted.
export const serverData = { config: null, overview: null, result: null, problem: null };
// Dispatches "change" after each change of `state`, and "retry" when the user repeats a cancelled request.
export const storeEvents = new EventTarget();

export const getSettings = () => state.study.settings;
export const findControl = (name) => serverData.config.controls.find((control) => control.name === name);

function commitState() {
  state.isInitial = false;
  if (!state.study.files.data) state.screen = "start";
  for (const snapshot of [state, { ...state, undoStack: [], redoStack: [] }]) {
    try {
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify(snapshot));
      break;
    } catch {} // the quota is exceeded, so retry without the history
  }
  storeEvents.dispatchEvent(new Event("change"));
}

export function showScreen(screen) {
  state.screen = screen;
  commitState();
}

export function replaceStudy(study, screen = state.screen) {
  if (JSON.stringify(study) !== JSON.stringify(state.study)) {
    if (!state.isInitial) state.undoStack = [...state.undoStack, state.study].slice(-MAX_UNDO_STEPS);
    Object.assign(state, { study, redoStack: [] });
  }
  showScreen(screen);
}

const isEmpty = (value) =>
  value == null || value === "" || ((Array.isArray(value) || isPlainObject(value)) && !Object.keys(value).length);

// Merge `changes` into the settings. An empty value resets its setting to the default.
export function updateSettings(changes) {
  const previous = getSettings();
  const updated = { ...previous, ...changes };
  // Scales derived from one exploratory sample are not independent of a different holdout sample.
  const hasSplitChanged = SPLIT_SETTINGS.some((name) => JSON.stringify(updated[name]) !== JSON.stringify(previous[name]));
  if (updated.scales_from === "explored-rows" && hasSplitChanged) updated.scales_from = "all-rows";
  if (isEmpty(updated.scales)) delete updated.scales_from;
  const entries = Object.entries(updated).filter(([, value]) => !isEmpty(value));
  replaceStudy({ ...state.study, settings: Object.fromEntries(entries) });
}

function restoreStudy(sourceStack, oppositeStack) {
  if (!sourceStack.length) return;
  oppositeStack.push(state.study);
  state.study = sourceStack.pop();
  if (state.screen === "start") state.screen = "data";
  commitState();
}

export const undoChange = () => restoreStudy(state.undoStack, state.redoStack);
export const redoChange = () => restoreStudy(state.redoStack, state.undoStack);
