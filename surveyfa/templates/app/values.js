// Conversions and predicates for JSON values.

export const toArray = (value) => (value == null ? [] : [value].flat());
export const isPlainObject = (value) => value?.constructor === Object;
export const omitKey = (object, omittedKey) => Object.fromEntries(Object.entries(object).filter(([key]) => key !== omittedKey));

// Remove the minus sign that marks an item as reversed.
export const stripSign = (item) => item.replace(/^-/, "");

// Replace the middle of `text` with an ellipsis if it is longer than `maxLength`.
export const truncateText = (text, maxLength) =>
  text.length > maxLength ? `${text.slice(0, maxLength / 2)}…${text.slice(-maxLength / 2)}` : text;
