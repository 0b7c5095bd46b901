// One lane for each worker, with a bar for each task that it ran.

/** Round times between `from` and `to`, about `count` of them. */
function roundTimes(from, to, count) {
  const decade = 10 ** Math.floor(Math.log10((to - from) / count));
  const gap = decade * [1, 2, 5, 10].find((factor) => (to - from) / (decade * factor) <= count);
  const first = Math.ceil(from / gap);
  return Array.from({ length: Math.floor(to / gap) - first + 1 }, (_, i) => (first + i) * gap);
}

/** The tasks in view. Those narrower than a few pixels join their neighbours of the same step. */
function visibleBars(from, to, secondsPerPixel) {
  const bars = [];
  const latest = [];
  for (const task of program.tasks) {
    if (task.end < from || task.start > to) continue;
    const bar = latest[task.worker];
    if (bar?.step === task.step && task.start - bar.end < secondsPerPixel && task.end - task.start < 4 * secondsPerPixel) {
      bar.end = task.end;
    } else {
      bars.push((latest[task.worker] = { ...task }));
    }
  }
  return bars;
}

function showTimeline() {
  const plot = byId("timeline");
  const { workers } = program.machine;
  const left = 28;
  const lane = Math.max(12, Math.min(30, 240 / workers));
  const height = workers * lane;
  let [from, to] = [0, runSeconds];
  const secondsPerPixel = () => (to - from) / (widthOf(plot) - left);
  const pixelAt = (time) => left + (Math.min(Math.max(time, from), to) - from) / secondsPerPixel();
  const timeAt = (event) => from + (event.clientX - plot.getBoundingClientRect().left - left) * secondsPerPixel();

  function bar({ worker, step: number, start, end }) {
    const step = program.steps[number];
    const width = pixelAt(end) - pixelAt(start);
    const attributes = {
      class: `task ${step.kernel.tint} ${step === choice.step ? "chosen" : ""}`,
      x: pixelAt(start),
      y: worker * lane,
      width: width > 3 ? width - 0.7 : width,
      height: lane - 2,
      "data-step": number,
    };
    return svg("rect", attributes, svg("title", {}, `${number} ${step.name}\n${asTime(end - start)}`));
  }

  function tick(time) {
    const x = pixelAt(time);
    return svg(
      "g",
      {},
      svg("line", { class: "grid", x1: x, x2: x, y1: 0, y2: height + 14 }),
      svg("text", { x: x + 3, y: height + 12 }, `${Number((time * 1e3).toPrecision(7))} ms`),
    );
  }

  function draw() {
    const lanes = Array.from({ length: workers }, (_, worker) => svg("text", { x: 0, y: (worker + 0.5) * lane + 3 }, worker));
    const ticks = roundTimes(from, to, widthOf(plot) / 110).map(tick);
    plot.setAttribute("height", height + 18);
    plot.replaceChildren(svg("g", {}, ticks, lanes, visibleBars(from, to, secondsPerPixel()).map(bar)));
    byId("whole-run").disabled = to - from === runSeconds;
  }

  function zoom(start, end) {
    [from, to] = [start, Math.max(end, start + Math.min(runSeconds, 1e-6))];
    draw();
  }

  plot.addEventListener("pointerdown", (press) => {
    const brush = plot.appendChild(svg("rect", { class: "brush", height }));
    const range = (event) => [timeAt(press), timeAt(event)].sort((a, b) => a - b).map((t) => Math.min(Math.max(t, from), to));
    plot.setPointerCapture(press.pointerId);
    plot.onpointermove = (event) => {
      const [start, end] = range(event).map(pixelAt);
      filled(brush, { x: start, width: end - start }, []);
    };
    plot.onpointerup = (event) => {
      if (Math.abs(event.clientX - press.clientX) > 4) zoom(...range(event));
      else if (press.target.dataset.step) choice.set(program.steps[press.target.dataset.step]);
    };
    plot.onlostpointercapture = () => {
      plot.onpointermove = plot.onpointerup = null;
      brush.remove();
    };
  });
  byId("whole-run").addEventListener("click", () => zoom(0, runSeconds));
  addEventListener("resize", draw);
  choice.views.push(draw);
}
