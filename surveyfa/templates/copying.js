// Copy buttons. A table is copied as HTML for word processors, and as tab-separated text for other programs.
// Other scripts, including users' edited templates, call the globals `copy` and `offerCopying`.
function copy(button, element, text, html) {
  const setClipboardData = (event) => {
    event.clipboardData.setData("text/plain", text);
    if (html) event.clipboardData.setData("text/html", html);
    event.preventDefault();
  };
  getSelection().selectAllChildren(element); // if the browser denies the command, the user can copy the selection
  document.addEventListener("copy", setClipboardData);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", setClipboardData);
  if (!isCopied) return;
  getSelection().removeAllRanges();
  button.dataset.label ??= button.textContent;
  button.textContent = button.dataset.done;
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
}

const getPlainText = (element) => element.textContent.replace(/\s+/g, " ").trim();

// A spreadsheet needs an ASCII minus in numbers, and must not evaluate text as a formula.
function formatCellText(cell) {
  const text = getPlainText(cell);
  return cell.matches(".text, th") ? text.replace(/^(?=[=@"]|[+-](?![\d.]*$))/, "'") : text.replaceAll("−", "-");
}

function formatTabSeparated(table) {
  const formatRow = (row) => [...row.cells].map((cell) => formatCellText(cell) + "\t".repeat(cell.colSpan - 1)).join("\t");
  return [...table.rows].map(formatRow).join("\n");
}

// Show and activate the copy buttons under `root`.
function offerCopying(root) {
  for (const button of root.querySelectorAll("button.copy")) {
    const table = button.parentElement.querySelector("table");
    const source = table ?? button.previousElementSibling;
    button.hidden = false;
    button.addEventListener("click", () => {
      const clone = source.cloneNode(true);
      for (const cell of clone.querySelectorAll("th, td")) cell.style.fontWeight = cell.matches(".strong") ? "bold" : "normal";
      copy(button, source, table ? formatTabSeparated(table) : getPlainText(source), clone.outerHTML);
    });
  }
}
offerCopying(document);
