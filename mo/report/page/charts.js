// Cost by operator, and live memory along the graph.

const MAX_BARS = 9;

function drawBars() {
  const measure = byId("measure").value;
  const rows = [...costsBy((node) => node.op, measure)].filter((row) => row[1] > 0).sort((a, b) => b[1] - a[1]);
  const sum = (some) => some.reduce((total, row) => total + row[1], 0);
  if (rows.length > MAX_BARS) rows.push(["others", sum(rows.splice(MAX_BARS - 1))]);
  const [total, longest] = [sum(rows), Math.max(...rows.map((row) => row[1]))];
  const spell = measure.endsWith("bytes") ? inBytes : inUnits;
  const cells = rows.flatMap(([op, amount]) => [
    span("cut", shortened(op, 26)),
    html("div", { class: "bar", style: `width: ${(100 * amount) / longest}%` }),
    span("muted", `${spell(amount)} · ${Math.round((100 * amount) / total)}%`),
  ]);
  byId("bars").replaceChildren(...(cells.length ? cells : [span("muted", "None.")]));
}

function drawMemory(live) {
  if (!live.length) return;
  const [width, height, left, top, bottom] = [580, 190, 68, 8, 170];
  const peak = indexOfPeak(live);
  const y = (bytes) => bottom - ((bottom - top) * bytes) / (live[peak] || 1);

  // One column per pixel at most, each as high as the highest of its nodes.
  const count = Math.min(live.length, width - left);
  const columns = Array.from({ length: count }, (_, column) => {
    const [first, end] = [column, column + 1].map((edge) => Math.floor((edge * live.length) / count));
    return first + indexOfPeak(live.slice(first, end));
  });
  const x = (column) => left + ((width - left) * column) / count;
  const steps = columns.map((index, column) => `V${y(live[index]).toFixed(1)}H${x(column + 1).toFixed(1)}`);

  const indexAt = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const share = (((event.clientX - box.left) / box.width) * width - left) / (width - left);
    return columns[Math.min(Math.max(Math.floor(share * count), 0), count - 1)];
  };
  const tell = (index, lead = "") => {
    byId("pointed").textContent = `${lead}${inBytes(live[index])} at ${nodes[index].op} ${shortened(nodes[index].name, 44)}`;
  };
  const events = {
    mousemove: (event) => tell(indexAt(event)),
    mouseleave: () => tell(peak, "Peak: "),
    click: (event) => choose(nodes[indexAt(event)].outputs[0], true),
  };
  const rules = [0, 0.5, 1].map((share) => share * live[peak]).flatMap((bytes) => [
    svg("line", { class: "rule", x1: left, x2: width, y1: y(bytes), y2: y(bytes) }),
    svg("text", { class: "muted", x: left - 6, y: y(bytes) + 4, "text-anchor": "end" }, inBytes(bytes)),
  ]);
  byId("memory").replaceChildren(
    svg("svg", { viewBox: `0 0 ${width} ${height}`, style: "cursor: crosshair", ...events },
      ...rules,
      svg("path", { class: "area", d: `M${left},${bottom}${steps.join("")}V${bottom}` }),
      svg("text", { class: "muted", x: left, y: height - 3 }, "first node"),
      svg("text", { class: "muted", x: width, y: height - 3, "text-anchor": "end" }, `node ${live.length}`),
    ),
  );
  tell(peak, "Peak: ");
}
