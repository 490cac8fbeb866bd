// A fan chart in SVG: recent readings, then the median and the 50% and 90% intervals.

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [900, 340, 80, 16, 12, 30];

/** readings: the last values of the history. steps: each step's quantiles. label: steps ahead to a time. */
export function drawFan(svg, readings, steps, label) {
  const values = [...readings, ...steps.flatMap((step) => [step["q0.05"], step["q0.95"]])].filter(
    Number.isFinite,
  );
  const ticks = roundTicks(Math.min(...values), Math.max(...values));
  const first = 1 - readings.length;
  const x = (step) => LEFT + ((step - first) / (steps.length - first)) * (WIDTH - LEFT - RIGHT);
  const y = (value) => TOP + ((ticks.at(-1) - value) / (ticks.at(-1) - ticks[0])) * (HEIGHT - TOP - BOTTOM);

  function add(tag, attributes, text = "") {
    const node = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
  }

  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${WIDTH} ${HEIGHT}`);
  for (const tick of ticks) {
    add("path", { class: "rule", d: `M${LEFT},${y(tick)}H${WIDTH - RIGHT}` });
    add("text", { x: LEFT - 8, y: y(tick) + 4, "text-anchor": "end" }, +tick.toPrecision(12));
  }
  add("path", { class: "now", d: `M${x(0)},${TOP}V${HEIGHT - BOTTOM}` });
  const times = [
    [steps.length, "end"],
    [first, "start"],
  ];
  if (x(0) > LEFT + 200 && x(0) < WIDTH - 210) times.push([0, "middle"]);
  for (const [step, anchor] of times)
    add("text", { x: x(step), y: HEIGHT - 8, "text-anchor": anchor }, label(step));

  const positions = steps.length > 1 ? steps.map((_, k) => k + 1) : [0.3, 1]; // a lone step needs a width
  const edge = (name) => positions.map((at) => [x(at), y(steps[Math.ceil(at) - 1][name])]);
  for (const [low, high] of [
    ["q0.05", "q0.95"],
    ["q0.25", "q0.75"],
  ])
    add("polygon", { class: "band", points: [...edge(low), ...edge(high).reverse()].join(" ") });
  add("polyline", { class: "median", points: edge("q0.5").join(" ") });
  const strokes = readings.map((value, k) =>
    Number.isNaN(value) ? "" : `${Number.isFinite(readings[k - 1]) ? "L" : "M"}${x(first + k)},${y(value)}h0`,
  );
  add("path", { class: "readings", d: strokes.join("") });
}

function roundTicks(low, high) {
  const rough = (high - low || Math.abs(high) || 1) / 6;
  const step = [1, 2, 5, 10].map((it) => it * 10 ** Math.floor(Math.log10(rough))).find((it) => it >= rough);
  const [from, to] = [Math.floor(low / step), Math.floor(high / step) + 1];
  return Array.from({ length: to - from + 1 }, (_, k) => (from + k) * step);
}
