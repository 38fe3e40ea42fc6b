// Building elements. Text from the model only ever becomes a text node or an attribute's value.

const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const span = (classes, text) => html("span", { class: classes, title: text }, text);

function scaled(number, step, units) {
  if (!Number.isFinite(number)) return "?";
  let power = 0;
  while (Math.abs(number) >= step && power < units.length - 1) [number, power] = [number / step, power + 1];
  return `${power ? number.toFixed(1) : Math.round(number)} ${units[power]}`.trim();
}

const inBytes = (number) => scaled(number, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const inUnits = (number) => scaled(number, 1000, ["", "k", "M", "G", "T"]);
const shortened = (text, length) => (text.length > length ? `…${text.slice(1 - length)}` : text);
