// The chosen step: its members, its tiles, and where its tensors live.

const levelTint = (tensor) => (["registers", "memory"].includes(tensor.level) ? tensor.level : "cache");
const levelChip = (tensor) => chip(levelTint(tensor), tensor.level);

function memberRows({ members, tensors }) {
  const rows = members.map((member, position) => ({
    tint: tintOf(member),
    element: html(
      "div",
      { class: "row" },
      html("span", { class: "number" }, `m${position}`),
      html("span", { class: "name" }, `${member.kind} over ${member.axes || "one point"}`),
      html("span", { class: "members quiet" }, member.detail),
      tensors.filter((tensor) => tensor.producer === position).map(levelChip),
    ),
  }));
  const edges = tensors
    .filter((tensor) => tensor.producer >= 0)
    .flatMap((tensor) => tensor.readers.map((to) => ({ from: tensor.producer, to, tint: levelTint(tensor) })));
  return html("div", { class: "rows" }, withArcs(rows, edges, 44).children);
}

function axisTable({ axes }) {
  const rows = axes.map((axis) => [axis.name, axis.extent, axis.task_tile || "all", axis.loop_tile || "all"]);
  return table(["Axis", "Extent", "In one task", "In one turn of its loop"], rows);
}

function tensorTable({ tensors }) {
  const rows = tensors.map((tensor) => [
    tensor.producer < 0 ? "outside" : `m${tensor.producer}`,
    tensor.readers.map((reader) => `m${reader}`).join(" ") || "outside",
    levelChip(tensor),
    ...(tensor.level === "registers" ? ["", ""] : [tensor.type, asBytes(tensor.bytes)]),
  ]);
  return table(["From", "To", "Level", "Buffer", "Size"], rows);
}

function stepLinks(heading, steps) {
  if (steps.length === 0) return [];
  const link = (step) => html("button", { type: "button", click: () => choice.set(step) }, `${step.number} ${step.name}`);
  return [html("h3", {}, heading), html("div", { class: "links" }, steps.map(link))];
}

function showGroup(step) {
  const { kernel } = step;
  const totals = [
    ["Measured", `${asTime(step.seconds)}, ${asShare(step.seconds / busySeconds)}`],
    ["Modelled", asTime(kernel.modelled_seconds)],
    ["Operations", asCount(kernel.operations)],
    ["Speed", asRate(kernel.operations / step.seconds || 0)],
    ["Memory traffic", asBytes(kernel.bytes)],
    ["Tasks", step.tasks],
  ];
  byId("group").replaceChildren(
    html("h2", {}, `Step ${step.number}: ${step.name}`),
    html("dl", {}, figures(totals)),
    html("h3", {}, "Members ", html("span", { class: "quiet" }, "and where each result goes; + marks a reduced axis")),
    memberRows(kernel),
    html("h3", {}, "Tiles"),
    axisTable(kernel),
    html("h3", {}, "Tensors"),
    tensorTable(kernel),
    ...stepLinks("Reads from", step.sources),
    ...stepLinks("Read by", step.readers),
    ...stepLinks("The same kernel runs", kernel.steps.filter((other) => other !== step)),
  );
}
