// A column's button sorts its table. A second press reverses the order.
for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => {
    const heading = button.closest("th");
    const table = heading.closest("table");
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of table.querySelectorAll("[aria-sort]")) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const value = (row) => row.cells[heading.cellIndex].textContent;
    const rows = [...table.tBodies[0].rows];
    rows.sort((a, b) => sign * value(a).localeCompare(value(b), undefined, { numeric: true }));
    table.tBodies[0].append(...rows);
  });
}
addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
});
