// The table of tensors. Only the rows in view exist, so its size does not matter.

const [ROW_HEIGHT, ROWS_DRAWN] = [26, 24];
const COLUMNS = [
  { title: "name", text: (tensor) => tensor.name },
  { title: "made by", text: roleOf },
  { title: "type", text: (tensor) => tensor.dtype ?? "?" },
  { title: "shape", text: formulaText },
  { title: "at these sizes", text: sizeText },
  { title: "bytes", text: (tensor) => inBytes(bytesOf(tensor)), key: (tensor) => bytesOf(tensor) || 0 },
];
const table = { rows: [], column: null, direction: 1, chosen: null };

function listTensors() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const withConstants = byId("with-constants").checked || words.length > 0;
  table.rows = tensors.filter((tensor) => {
    if (words.length) tensor.text ??= COLUMNS.slice(0, 4).map((column) => column.text(tensor)).join(" ").toLowerCase();
    return (withConstants || !tensor.isConstant) && words.every((word) => tensor.text.includes(word));
  });
  if (table.column) {
    const keys = new Map(table.rows.map((tensor) => [tensor, (table.column.key ?? table.column.text)(tensor)]));
    table.rows.sort((a, b) => table.direction * ((keys.get(a) > keys.get(b)) - (keys.get(a) < keys.get(b))));
  }
  byId("count").textContent = `${table.rows.length} of ${tensors.length}`;
  byId("columns").replaceChildren(...COLUMNS.map((column) => {
    const arrow = column === table.column ? (table.direction > 0 ? " ▲" : " ▼") : "";
    return html("button", { click: () => sortBy(column) }, column.title + arrow);
  }));
  drawRows();
}

function sortBy(column) {
  table.direction = column === table.column ? -table.direction : column.key ? -1 : 1;
  table.column = column;
  listTensors();
}

function drawRows() {
  const rows = byId("rows");
  rows.style.height = `${table.rows.length * ROW_HEIGHT}px`;
  const first = Math.min(Math.floor(byId("viewport").scrollTop / ROW_HEIGHT), Math.max(table.rows.length - ROWS_DRAWN, 0));
  rows.style.paddingTop = `${first * ROW_HEIGHT}px`;
  rows.replaceChildren(...table.rows.slice(first, first + ROWS_DRAWN).map((tensor) =>
    html("div", { class: tensor === table.chosen ? "row chosen" : "row", click: () => choose(tensor) },
      ...COLUMNS.map((column) => span("", column.text(tensor)))),
  ));
}

function choose(tensor, scrolls = false) {
  if (!tensor) return;
  table.chosen = tensor;
  drawRows();
  drawNeighbours(tensor);
  if (scrolls) byId("neighbours").scrollIntoView({ behavior: "smooth", block: "center" });
}
