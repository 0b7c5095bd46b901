// Each kernel's speed against its operations for each byte of memory traffic, under the machine's limits.

/** A logarithmic axis over whole decades that covers `values`, from pixel `start` to pixel `end`. */
function decadeAxis(values, start, end) {
  const low = Math.floor(Math.log10(least(values)));
  const high = Math.ceil(Math.log10(most(values)));
  return {
    ticks: Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i)),
    at: (value) => start + ((end - start) * (Math.log10(value) - low)) / (high - low),
  };
}

function drawRoofline() {
  const plot = byId("roofline");
  const [left, right, top, bottom] = [72, widthOf(plot) - 16, 14, 250];
  const { peaks, bandwidths } = program.machine;
  const peak = most(peaks.map(({ rate }) => rate));
  const points = program.kernels
    .map((kernel) => {
      const seconds = secondsOf(kernel.steps);
      const rate = (kernel.operations * kernel.steps.length) / seconds;
      return { kernel, share: seconds / busySeconds, rate, intensity: kernel.operations / kernel.bytes };
    })
    // The many tiny kernels would stretch the axes and hide those that matter.
    .filter(({ share, rate, intensity }) => share > 1e-3 && rate > 0 && intensity < Infinity)
    .sort((a, b) => b.share - a.share);
  const ridges = bandwidths.map(({ rate }) => peak / rate);
  const x = decadeAxis([...points.map((point) => point.intensity), least(ridges) / 2, most(ridges) * 2], left, right);
  const y = decadeAxis([...points.map((point) => point.rate), peak / 100, peak * 1.1], bottom, top);

  const line = (style, x1, y1, x2, y2) => svg("line", { class: style, x1, y1, x2, y2 });
  const label = (anchor, px, py, text) => svg("text", { x: px, y: py, "text-anchor": anchor }, text);
  const slope = ({ name, rate }) => {
    const start = Math.max(x.ticks[0], y.ticks[0] / rate);
    const [x1, y1, x2, y2] = [x.at(start), y.at(start * rate), x.at(peak / rate), y.at(peak)];
    const caption = label("start", 6, -4, `${name} ${asCount(rate)}B/s`);
    caption.setAttribute("transform", `translate(${x1} ${y1}) rotate(${(Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI})`);
    return [line("roof", x1, y1, x2, y2), caption];
  };
  const ceiling = ({ name, rate }) => [
    line("roof", x.at((rate / peak) * least(ridges)), y.at(rate), right, y.at(rate)),
    label("end", right, y.at(rate) - 4, `${name} ${asRate(rate)}`),
  ];
  const circle = ({ kernel, share, rate, intensity }) =>
    svg(
      "circle",
      {
        class: `kernel ${kernel.tint} ${kernel === choice.step?.kernel ? "chosen" : ""}`,
        cx: x.at(intensity),
        cy: y.at(rate),
        r: Math.max(2.5, 24 * Math.sqrt(share)),
        click: () => choice.set(kernel.steps[0]),
      },
      svg("title", {}, `${kernel.steps[0].name}\n${asRate(rate)}, ${asShare(share)} of the time`),
    );

  plot.setAttribute("height", bottom + 34);
  plot.replaceChildren(
    ...x.ticks.flatMap((v) => [line("grid", x.at(v), top, x.at(v), bottom), label("middle", x.at(v), bottom + 14, asCount(v))]),
    ...y.ticks.flatMap((v) => [line("grid", left, y.at(v), right, y.at(v)), label("end", left - 6, y.at(v) + 4, asRate(v))]),
    label("middle", (left + right) / 2, bottom + 29, "operations for each byte"),
    ...bandwidths.flatMap(slope),
    ...peaks.flatMap(ceiling),
    ...points.map(circle),
  );
}
