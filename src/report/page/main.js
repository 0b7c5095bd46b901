function showTotals() {
  const { machine, steps } = program;
  const caches = machine.caches.map(({ name, bytes }) => `${name} ${asBytes(bytes)}`).join(", ");
  const operations = sum(steps.map((step) => step.kernel.operations));
  document.title = byId("title").textContent = program.title;
  byId("machine").textContent = `${machine.name}; workers: ${machine.workers}, each with ${caches}`;
  byId("totals").append(
    ...figures([
      ["One run", asTime(runSeconds)],
      ["Workers busy", asShare(busySeconds / runSeconds || 0)],
      ["Operations", asCount(operations)],
      ["Speed", asRate(operations / runSeconds || 0)],
      ["Steps", steps.length],
      ["Kernels", program.kernels.filter((kernel) => kernel.steps.length > 0).length],
      ["Steps run once, on constants", program.setup_steps],
      ["Arena", asBytes(program.arena_bytes)],
      ["Scratch for each worker", asBytes(program.scratch_bytes)],
    ]),
  );
  byId("kinds").append(...tints.map((tint) => chip(tint, tint === "ordered" ? "scan, sort, scatter" : tint)));
}

showTotals();
if (runSeconds > 0) {
  showGraph();
  showTimeline();
  choice.views.push(showGroup, drawRoofline);
  addEventListener("resize", drawRoofline);
  choice.set(program.steps.reduce((a, b) => (b.seconds > a.seconds ? b : a)));
} else {
  byId("timeline-section").replaceChildren("A run of this program has nothing to compute.");
  document.querySelector("main").remove();
}
