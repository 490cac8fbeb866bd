// From a table of readings to the regular rows that a model takes.
import { makeClock } from "./clock.js";
import { parseCsv } from "./csv.js";

const NO_VALUE = /^(|nan|na|n\/a|null|none|-|\?)$/i;
const FULL_SHARE = 0.8; // of its readings, that a bin needs for its sum to be known

/** A Map from each series' name to its readings in order of time, each as { position, values }. */
export function readTable(text, spec) {
  const [header, ...lines] = parseCsv(text);
  const clock = makeClock(spec.clock);
  const absent = [...spec.time, ...spec.columns].filter((name) => !header.includes(name));
  if (absent.length) throw new Error(`The table lacks the columns ${absent.join(", ")}.`);
  const [times, columns] = [spec.time, spec.columns].map((names) =>
    names.map((name) => header.indexOf(name)),
  );
  const series = new Map();
  lines.forEach((cells, row) => {
    if (times.length && cells.every((cell) => !cell)) return;
    const refuse = (problem) => {
      throw new Error(`Row ${row + 2} of the table: ${problem}.`);
    };
    if (cells.length !== header.length)
      refuse(`${cells.length} cells, where the header has ${header.length}`);
    const name = cells[header.indexOf(spec.series)] ?? "";
    const readings = series.get(name) ?? series.set(name, []).get(name);
    const time = times.map((at) => cells[at]).join(" ");
    const position = times.length ? clock.read(time) : readings.length;
    if (!Number.isFinite(position)) refuse(`"${time}" is not ${clock.wanted}`);
    const values = columns.map((at) => {
      if (NO_VALUE.test(cells[at])) return NaN;
      const value = Number(spec.decimal === "," ? cells[at].replace(",", ".") : cells[at]);
      if (!Number.isFinite(value)) refuse(`${header[at]} is "${cells[at]}", which is not a finite number`);
      return spec.missing.includes(value) ? NaN : value;
    });
    readings.push({ position, values });
  });
  if (!series.size) throw new Error("The table has no rows.");
  for (const readings of series.values()) readings.sort((a, b) => a.position - b.position);
  return series;
}

/** What `forecast` needs, and `label(k)` for the time k steps after the history's end. */
export function cutRequest(readings, spec, horizon) {
  const clock = makeClock(spec.clock);
  const [targets, known] = [spec.targets, spec.future].map((names) =>
    names.map((it) => spec.columns.indexOf(it)),
  );
  const observed = readings.filter(({ values }) => targets.some((column) => !Number.isNaN(values[column])));
  if (!observed.length) throw new Error(`The table has no reading of ${spec.targets.join(", ")}.`);
  const grid = makeGrid(spec.clock, observed);
  const slots = Map.groupBy(readings, ({ position }) => grid.slot(position));
  const row = (slot) =>
    spec.columns.map((_, column) =>
      grid.combine((slots.get(slot) ?? []).map(({ values }) => values[column]).filter(Number.isFinite)),
    );
  const hasTarget = (values) => targets.some((column) => !Number.isNaN(values[column]));
  const last = [...slots.keys()].findLast((slot) => slot <= grid.lastFinished && hasTarget(row(slot)));
  if (last === undefined) throw new Error("The readings do not fill one of the model's steps yet.");

  const rows = (first, length) => Array.from({ length }, (_, k) => row(first + k));
  const length = Math.min(spec.window, last - grid.slot(readings[0].position) + 1);
  const label = (steps) => clock.label(grid.start(last + steps));
  const future = rows(last + 1, horizon).map((values) => known.map((column) => values[column]));
  const gap = future.findIndex((values) => values.some(Number.isNaN));
  if (gap >= 0)
    throw new Error(
      `The forecast needs ${spec.future.join(", ")} for ${label(gap + 1)}: ` +
        "end the table with rows that hold them and no target.",
    );
  return { history: rows(last + 1 - length, length), end: clock.wall(grid.start(last)), future, label };
}

function makeGrid({ count, origin, aggregate, source }, observed) {
  const latest = observed.at(-1).position;
  const total = (values) => values.reduce((sum, value) => sum + value, 0);
  const mean = (values) => total(values) / values.length;
  // A table of finished bins is taken as it is.
  const binned = aggregate && (observed.length < 2 || observed.some((it) => (it.position - origin) % count));
  const gaps = observed.map((it, k) => it.position - observed[k - 1]?.position).filter((gap) => gap > 0);
  const usual = gaps.length < 5 ? count : Float64Array.from(gaps).sort()[gaps.length >> 2];
  if (usual > 1.5 * count || (!binned && usual < 0.6 * count))
    throw new Error(`The table's step is ${+(usual / count).toPrecision(3)} times the model's.`);
  if (!binned) {
    const first = gaps.at(-1) % count === 0 ? latest : snap(latest, count, origin);
    const slot = (position) => Math.round((position - first) / count);
    return { slot, start: (k) => first + k * count, combine: mean, lastFinished: 0 };
  }
  const slot = (position) =>
    Math.floor(((source ? snap(position, source.count, source.origin) : position) - origin) / count);
  const room = source ? count / source.count : 0;
  const sum = (values) => (values.length >= FULL_SHARE * room ? mean(values) * (room || values.length) : NaN);
  return {
    slot,
    start: (k) => origin + k * count,
    combine: aggregate === "sum" ? sum : mean,
    lastFinished: slot(latest + (source?.count ?? 0)) - 1,
  };
}

/** Takes the jitter off a time that is near the training table's grid. */
function snap(position, step, origin) {
  const nearest = origin + Math.round((position - origin) / step) * step;
  return Math.abs(position - nearest) <= step / 5 ? nearest : position;
}
