// The report, indexed, and its numbers at the sizes that are typed in.

const report = JSON.parse(byId("report").textContent);
const sizes = new Map(Object.entries(report.example_sizes ?? {}));
const [compiled, values] = [new Map(), new Map()];

function valueOf(formula) {
  if (typeof formula !== "string") return formula ?? NaN;
  if (!compiled.has(formula)) compiled.set(formula, compile(formula));
  if (!values.has(formula)) values.set(formula, compiled.get(formula)(sizes));
  return values.get(formula);
}

function setSize(name, size) {
  sizes.set(name, size);
  values.clear();
}

function tensorsOf(graph, body) {
  const constants = new Set(graph.constants);
  const own = Object.entries(graph.tensors).map(([name, entry]) => (
    { name, ...entry, body, isConstant: constants.has(name), maker: null, readers: [] }
  ));
  return own.concat(graph.bodies.flatMap((inner) => tensorsOf(inner, `${inner.attribute} of ${inner.node}`)));
}

const tensors = tensorsOf(report, null);
const tensorNamed = new Map(tensors.filter((tensor) => !tensor.body).map((tensor) => [tensor.name, tensor]));
const nodes = report.nodes.map((node, index) => {
  const [inputs, outputs] = [node.inputs, node.outputs].map((names) => names.flatMap((n) => tensorNamed.get(n) ?? []));
  return { ...node, index, inputs, outputs, nodes: 1 };
});
for (const node of nodes) {
  for (const tensor of node.outputs) tensor.maker = node;
  for (const tensor of new Set(node.inputs)) tensor.readers.push(node);
}
const [modelInputs, modelOutputs] = [report.inputs, report.outputs].map(
  (names) => new Set(names.flatMap((name) => tensorNamed.get(name) ?? [])),
);
// JavaScript lists keys that look like numbers first, so the graph's order comes from the nodes.
const position = (tensor) => (tensor.body ? nodes.length : tensor.maker?.index ?? -1);
tensors.sort((a, b) => position(a) - position(b));

const roleOf = (tensor) => tensor.maker?.op ?? (tensor.body ? "in a body" : tensor.isConstant ? "constant" : "input");
const bitsOf = (dtype) => (dtype === "bool" ? 8 : Number(/\d+/.exec(dtype ?? "")?.[0]));
const formulaText = (tensor) => (tensor.shape ? `[${tensor.shape.join(", ")}]` : "unknown rank");
const sizeText = (tensor) =>
  tensor.shape ? `[${tensor.shape.map(valueOf).map((size) => (size >= 0 ? size : "?")).join(", ")}]` : "?";

function bytesOf(tensor) {
  const count = tensor.shape?.reduce((total, size) => total * valueOf(size), 1);
  return count >= 0 ? Math.ceil((count * bitsOf(tensor.dtype)) / 8) : NaN;
}

function costsBy(keyOf, measure) {
  const totals = new Map();
  for (const node of nodes) totals.set(keyOf(node), (totals.get(keyOf(node)) ?? 0) + (valueOf(node[measure]) || 0));
  return totals;
}

// While each node runs: its inputs and outputs, and all that later nodes or the caller still need.
function liveBytes() {
  const changes = new Float64Array(nodes.length + 1);
  for (const tensor of tensorNamed.values()) {
    const bytes = tensor.isConstant ? 0 : bytesOf(tensor) || 0;
    const last = modelOutputs.has(tensor) ? null : tensor.readers.at(-1) ?? tensor.maker;
    changes[tensor.maker?.index ?? 0] += bytes;
    changes[last ? last.index + 1 : nodes.length] -= bytes;
  }
  let live = 0;
  return nodes.map((node) => (live += changes[node.index]));
}

const indexOfPeak = (live) => live.reduce((best, bytes, index) => (bytes > live[best] ? index : best), 0);
