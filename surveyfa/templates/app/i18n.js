// Translation of the interface. The keys are defined in surveyfa/app/interface_text.py.
import { getSettings, serverData } from "./store.js";

export function getLanguage() {
  const { lang } = getSettings();
  return Object.hasOwn(serverData.config.translations, lang) ? lang : "en";
}

// Return the text for `key` with its {placeholders} filled from `values`, or undefined if `key` is unknown.
export const translate = (key, values = {}) =>
  serverData.config.translations[getLanguage()][key]?.replace(/\{(\w+)\}/g, (_, name) => values[name]);

export const getSettingLabel = (name) => translate(`setting ${name}`) ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

// Return the `lang` setting that matches the browser's language, or no setting for English.
export function detectLanguageSettings() {
  if (navigator.language.startsWith("ja")) return { lang: "ja" };
  return /^zh-(Hant|TW|HK)/.test(navigator.language) ? { lang: "zh-Hant" } : {};
}
