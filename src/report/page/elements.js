// Building blocks. Strings only ever become text nodes, so a model's names cannot turn into markup.

const byId = (id) => document.getElementById(id);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
/** A window can be given no width at all, as it is while a browser lays out a screenshot. */
const widthOf = (plot) => Math.max(plot.clientWidth, 200);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat()) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const chip = (tint, text) => html("span", { class: `chip ${tint}` }, text);
const figures = (pairs) => pairs.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));

function table(headings, rows) {
  const line = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  return html("table", {}, line("th", headings), rows.map((cells) => line("td", cells)));
}

/** A value to three figures, in the largest of `units` that it fills. Each is `base` times the one before. */
function inUnits(value, base, units) {
  let unit = 0;
  for (; value >= base && unit + 1 < units.length; ++unit) value /= base;
  return `${Number(value.toPrecision(3))}${units[unit]}`;
}

const asTime = (seconds) => inUnits(seconds * 1e6, 1000, [" µs", " ms", " s"]);
const asBytes = (bytes) => inUnits(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
const asCount = (count) => inUnits(count, 1000, ["", " k", " M", " G", " T", " P"]);
const asRate = (rate) => inUnits(rate / 1e6, 1000, [" Mop/s", " Gop/s", " Top/s"]);
const asShare = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;

/**
 * A graph in topological order, as one line for each node with the edges as arcs in the left margin.
 * A row is {element, tint}; an edge is {from, to, tint}, between positions in `rows`. Returns the rows and the arcs.
 */
function withArcs(rows, edges, margin) {
  const pitch = 24;
  const farRows = 16;
  const x = margin - 8;
  const y = (row) => (row + 0.5) * pitch;
  const arcs = edges.map(({ from, to, tint = "" }) => {
    const left = x - (x - 2) * (1 - 1 / (1 + 0.22 * (to - from) ** 0.8));
    const bend = Math.min(x - left, (y(to) - y(from)) / 2);
    return svg("path", {
      class: to - from > farRows ? `${tint} far` : tint,
      d: `M${x} ${y(from)}Q${left} ${y(from)} ${left} ${y(from) + bend}V${y(to) - bend}Q${left} ${y(to)} ${x} ${y(to)}`,
    });
  });
  const dots = rows.map(({ tint }, row) => svg("circle", { class: tint, cx: x, cy: y(row), r: 3.5 }));
  for (const { element } of rows) Object.assign(element.style, { height: `${pitch}px`, paddingLeft: `${margin}px` });
  const picture = svg("svg", { width: margin, height: rows.length * pitch, "aria-hidden": true }, svg("g", {}, arcs), dots);
  return { children: [...rows.map(({ element }) => element), picture], arcs };
}
