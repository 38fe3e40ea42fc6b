// The summary, and the wiring of the whole page.

const CAUSES = { data: "its size depends on data", rank: "its rank is open", operator: "an unknown operator" };
const VERDICTS = { static: "all static", fixable: "once fixed", never: "not all" };

const line = (...children) => html("div", {}, ...children);
const placeOf = (item) =>
  "input" in item ? `input ${item.input}` : "output" in item ? `output ${item.output}` : `${item.op} ${item.node}`;

function placeLink(item) {
  const show = () => choose(nodes.find((node) => node.name === item.node)?.outputs[0], true);
  return html("span", { class: "muted link cut", title: placeOf(item), click: show }, placeOf(item));
}

function drawSizeFields() {
  const fields = Object.entries(report.symbols).filter(([, symbol]) => "input" in symbol).map(([name, symbol]) => {
    const typed = ({ target }) => {
      setSize(name, target.checkValidity() ? target.valueAsNumber : NaN);
      update();
    };
    const limits = { min: symbol.min, max: symbol.max };
    const field = html("input", { type: "number", "data-symbol": name, ...limits, value: sizes.get(name) ?? "", input: typed });
    return html("label", { class: "code", title: `axis ${symbol.axis} of ${symbol.input}` }, name, field);
  });
  byId("sizes").append(...(fields.length ? [span("muted", "Input sizes"), ...fields] : []));
}

function drawCards(live) {
  const { total, uncounted_nodes: uncounted } = report.costs;
  const [atLeast, isKnown] = [uncounted ? "≥ " : "", ![...sizes.values()].some(Number.isNaN)];
  const cards = [
    ["Parameters", inUnits(total.parameters)],
    ["Weights", inBytes(total.weight_bytes)],
    ["Multiply-accumulates", atLeast + inUnits(valueOf(total.macs))],
    ["Peak of live activations", atLeast + inBytes(isKnown ? live[indexOfPeak(live)] ?? 0 : NaN)],
    ["Static shapes", VERDICTS[report.static.verdict]],
  ];
  byId("cards").replaceChildren(...cards.map(([title, value]) =>
    html("div", { class: "card" }, span("muted", title), html("b", {}, value))));
}

function drawEnds() {
  const rows = [["in", modelInputs], ["out", modelOutputs]].flatMap(([side, ends]) => [...ends].map((tensor) => {
    const [formulas, numbers] = [formulaText(tensor), sizeText(tensor)];
    return line(
      html("span", { class: "muted tag", style: "width: 24px" }, side),
      html("span", { class: "code link tag", click: () => choose(tensor, true) }, shortened(tensor.name, 28)),
      span("muted tag", tensor.dtype ?? ""),
      html("span", { class: "code" }, formulas, html("div", { class: "muted" }, formulas === numbers ? "" : numbers)),
    );
  }));
  byId("ends").replaceChildren(...rows);
}

function drawConstraints() {
  const broken = report.constraints.filter((item) => valueOf(item.expr) === 0);
  const rows = [...new Set([...broken, ...report.constraints])].map((item) => {
    const [state, mark] = [["broken", "✗"], ["holds", "✓"]][valueOf(item.expr)] ?? ["", "?"];
    const text = html("span", { class: "code", style: "flex: 0 0 auto; max-width: 65%" }, item.expr);
    return html("div", { class: state }, span("tag", mark), text, placeLink(item));
  });
  const none = sizes.size ? "No operator limits the input sizes." : "The input sizes are fixed.";
  const assumed = report.assumptions.map((text) => line(html("span", { class: "muted" }, `Assumed: ${text}`)));
  byId("constraints").replaceChildren(...(rows.length ? rows : [line(none)]), ...assumed);
  byId("alarm").hidden = !broken.length;
  byId("alarm").textContent = `The model fails at these sizes. It needs ${broken.map((item) => item.expr).join("; ")}.`;
}

function drawVerdict() {
  const { verdict, symbols, causes } = report.static;
  const flag = `--dim ${symbols.map((name) => `${name}=${valueOf(name) >= 0 ? valueOf(name) : "?"}`).join(",")}`;
  const rows = {
    static: () => [line("All shapes are static.")],
    fixable: () => [line(span("tag", "All are static with"), span("code", flag))],
    never: () => causes.map((item) => line(placeLink(item), span("tag", CAUSES[item.cause]))),
  };
  byId("verdict").replaceChildren(...rows[verdict]());
}

function drawRemarks() {
  const rows = report.warnings.map((text) => line(span("tag broken", "Warning"), text));
  for (const [format, result] of Object.entries(report.result ?? {})) {
    const say = (text) => rows.push(line(span("tag muted", format.toUpperCase()), text));
    const files = Object.entries(result.files).map(([name, size]) => `, ${name} (${inBytes(size)})`).join("");
    say(`${Object.values(result.operators).reduce((a, b) => a + b, 0)} nodes${files}`);
    for (const item of result.transposes ?? []) {
      const [before, after] = [item.before, item.after].map((side) => side.map(placeOf).join(" and ") || "constants");
      const remedy = item.flags.length ? ` To remove it: ${item.flags.join(" or ")}` : "";
      say(`Transpose ${item.node} (${item.change}) lies between ${before} and ${after}.${remedy}`);
    }
    for (const item of result.fp16?.kept ?? []) say(`${item.name} stays FP32: ${item.reason}`);
  }
  for (const row of rows) byId("remarks").append(row);
  byId("remarks-section").hidden = !rows.length;
}

function update() {
  const live = liveBytes();
  drawCards(live);
  drawEnds();
  drawConstraints();
  drawVerdict();
  drawBars();
  drawMemory(live);
  listTensors();
  choose(table.chosen ?? nodes[indexOfPeak(live)]?.outputs[0] ?? tensors[0]);
}

document.title = `${report.model.file}: shape report`;
byId("title").textContent = report.model.file;
byId("subtitle").textContent = `ONNX opset ${report.model.opset} · ${nodes.length} nodes · ${tensors.length} tensors`;
byId("sizes").addEventListener("submit", (event) => event.preventDefault());
byId("measure").addEventListener("input", drawBars);
byId("search").addEventListener("input", listTensors);
byId("with-constants").addEventListener("input", listTensors);
byId("viewport").addEventListener("scroll", drawRows);
// One bar makes no chart.
if (Object.values(report.costs.by_operator).filter((cost) => cost.macs).length < 2) byId("measure").value = "activation_bytes";
drawSizeFields();
drawRemarks();
update();
