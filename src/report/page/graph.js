// The list of steps, with the flow of data between them.

function memberChips(kernel) {
  const counts = new Map();
  for (const { kind } of kernel.members) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  return [...counts].map(([kind, count]) => chip(tintOf({ kind }), count > 1 ? `${count} ${kind}` : kind));
}

function showGraph() {
  const list = byId("graph");
  const slowest = most(program.steps.map((step) => step.seconds));
  const rows = program.steps.map((step) => ({
    tint: step.kernel.tint,
    element: html(
      "div",
      { class: "row", role: "option", title: step.name, click: () => choice.set(step) },
      html("span", { class: "number" }, step.number),
      html("span", { class: "name" }, step.name),
      html("span", { class: "members" }, memberChips(step.kernel)),
      html("span", { class: "time", style: `--share: ${(100 * step.seconds) / slowest}%` }, asTime(step.seconds)),
    ),
  }));
  let shown = [];
  let edges = [];
  let arcs = [];

  function mark(chosen) {
    rows.forEach(({ element }, number) => {
      element.classList.toggle("chosen", number === chosen.number);
      element.setAttribute("aria-selected", number === chosen.number);
    });
    edges.forEach(({ from, to }, i) => {
      const touches = arcs[i].classList.toggle("chosen", [from, to].includes(chosen.number));
      if (touches) arcs[i].parentNode.append(arcs[i]);
    });
    // Scrolling the row into view would move the whole page too.
    const { offsetTop, offsetHeight } = rows[chosen.number].element;
    if (offsetTop < list.scrollTop || offsetTop + offsetHeight > list.scrollTop + list.clientHeight) {
      list.scrollTop = offsetTop - list.clientHeight / 4;
    }
  }

  function draw() {
    const wanted = byId("search").value.toLowerCase();
    const byTime = byId("order").value === "time";
    shown = program.steps.filter((step) => step.name.toLowerCase().includes(wanted));
    if (byTime) shown.sort((a, b) => b.seconds - a.seconds);
    const isWhole = !byTime && shown.length === program.steps.length;
    edges = isWhole ? shown.flatMap((step) => step.sources.map((source) => ({ from: source.number, to: step.number }))) : [];
    const picture = withArcs(shown.map((step) => rows[step.number]), edges, isWhole ? 84 : 16);
    arcs = picture.arcs;
    list.replaceChildren(...picture.children);
    if (choice.step) mark(choice.step);
  }

  byId("search").addEventListener("input", draw);
  byId("order").addEventListener("change", draw);
  list.addEventListener("keydown", (event) => {
    const move = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!move) return;
    event.preventDefault();
    choice.set(shown[shown.indexOf(choice.step) + move] ?? choice.step);
  });
  choice.views.push(mark);
  draw();
}
