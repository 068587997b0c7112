const MOST_TABLE_ROWS = 200;

const textColumn = (title, valueOf) => ({title, valueOf, format: (value) => String(value ?? UNKNOWN)});
const numberColumn = (title, valueOf, format = (value) => String(value ?? UNKNOWN)) =>
  ({title, valueOf, format, className: "number"});

// Unknown values come last, whichever way.
function sortedBy(rows, valueOf, sign) {
  const collator = new Intl.Collator("en", {numeric: true});
  const order = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
  const keyed = rows.map((row) => [valueOf(row), row]);
  keyed.sort(([a], [b]) => (known(a) && known(b) ? sign * order(a, b) : known(b) - known(a)));
  return keyed.map(([, row]) => row);
}

// A click on a title sorts all the rows, of which the first are shown.
function table(fields, rows) {
  const body = element("tbody");
  const cell = ({valueOf, format, className = ""}, row) =>
    element("td", {className, title: valueOf(row) ?? ""}, format(valueOf(row), row));
  const show = (list) => body.replaceChildren(
    ...list.slice(0, MOST_TABLE_ROWS).map((row) => element("tr", {}, fields.map((field) => cell(field, row)))));
  const heads = fields.map(({title, valueOf, className = ""}) => {
    const head = element("th", {className}, element("button", {}, title));
    head.onclick = () => {
      const rising = head.ariaSort !== "ascending";
      for (const other of heads) other.removeAttribute("aria-sort");
      head.ariaSort = rising ? "ascending" : "descending";
      show(sortedBy(rows, valueOf, rising ? 1 : -1));
    };
    return head;
  });
  show(rows);
  return element("div", {},
    element("div", {className: "scroll"}, element("table", {}, element("thead", {}, element("tr", {}, heads)), body)),
    rows.length > MOST_TABLE_ROWS &&
      paragraph(`The first ${MOST_TABLE_ROWS} of ${counted(rows.length, "row")}. Sort by a column to see others.`));
}

const foldedTable = (title, fields, rows) => element("details", {}, element("summary", {}, title), table(fields, rows));
