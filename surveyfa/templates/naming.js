// Generates a study file's [names] table from the inputs on the factor cards. Without JavaScript, the inputs stay hidden.
const namesPanel = document.querySelector(".names");
if (namesPanel) {
  const forms = [...document.querySelectorAll(".card .fields")];
  const tomlOutput = namesPanel.querySelector("pre");
  const copyButton = namesPanel.querySelector("button");
  const duplicateWarning = namesPanel.querySelector(".warning");
  const getFieldValue = (form, field) => form.querySelector(`[name=${field}]`)?.value.trim() ?? form.dataset[field];
  const formatEntry = (form, name) => {
    const endpoints = ["high", "low"].filter((endpoint) => getFieldValue(form, endpoint));
    const labels = endpoints.map((endpoint) => `, ${endpoint} = ${JSON.stringify(getFieldValue(form, endpoint))}`).join("");
    const { markers } = form.dataset;
    return `${JSON.stringify(name)} = ${labels ? `{ markers = ${markers}${labels} }` : markers}`;
  };
  const renderEntries = () => {
    const names = forms.map((form) => getFieldValue(form, "name"));
    const duplicates = new Set(names.filter((name, index) => name && names.indexOf(name) !== index)); // TOML keys must be unique
    forms.forEach((form, index) => {
      const isDuplicate = duplicates.has(names[index]);
      form.querySelector("input").setAttribute("aria-invalid", isDuplicate);
      form.querySelector(".warning").hidden = !isDuplicate;
      // One span for each token, so that the line cannot wrap after a marker's minus sign.
      const tokens = formatEntry(form, names[index] || namesPanel.dataset.unnamed).split(" ");
      const spans = tokens.map((token) => Object.assign(document.createElement("span"), { textContent: token }));
      form.parentElement.querySelector("pre")?.replaceChildren(...spans.flatMap((span) => [" ", span]).slice(1));
    });
    const entries = forms.flatMap((form, index) => (names[index] ? [formatEntry(form, names[index])] : []));
    tomlOutput.textContent = ["[names]", ...entries].join("\n");
    tomlOutput.hidden = copyButton.disabled = duplicates.size > 0;
    duplicateWarning.hidden = !duplicates.size;
  };
  for (const form of forms) {
    form.hidden = false;
    for (const input of form.querySelectorAll("input")) {
      // The key includes the markers, so that a stored name is never restored to a different factor in a later report.
      const storageKey = JSON.stringify(["surveyfa", location.pathname, form.dataset.markers, input.name, input.defaultValue]);
      try {
        input.value = localStorage.getItem(storageKey) ?? input.value;
        input.addEventListener("input", () => localStorage.setItem(storageKey, input.value));
      } catch {} // the browser may block localStorage
      input.addEventListener("input", renderEntries);
    }
  }
  copyButton.addEventListener("click", () => copy(copyButton, tomlOutput, tomlOutput.textContent));
  namesPanel.hidden = false;
  renderEntries();
}
