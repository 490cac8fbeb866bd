// Connects the form to the model, the chart, the table and the downloads.
import { drawFan } from "./chart.js";
import { formatCsv } from "./csv.js";
import { forecast, load, quantile } from "./model.js";
import { cutRequest, readTable } from "./table.js";

const LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95];
const FIGURES = ["mean", ...LEVELS.map((level) => `q${level}`)];
const $ = (id) => document.getElementById(id);

let model, table, result;
let queue = Promise.resolve();

/** Takes changes in turn, so that a slow load cannot overwrite a later one. */
function whenChanged(ids, ...stages) {
  const run = async () => {
    $("error").textContent = "";
    $("result").hidden = true;
    document.body.ariaBusy = true;
    try {
      for (const stage of stages) await stage();
    } catch (error) {
      $("error").textContent = error.message ?? String(error);
    }
    document.body.ariaBusy = false;
  };
  for (const id of ids) $(id).addEventListener("change", () => (queue = queue.then(run)));
}

async function openModel() {
  const [file] = $("model").files;
  await model?.session.release();
  model = undefined;
  $("about").textContent = "";
  if (!file) return;
  model = await load(new Uint8Array(await file.arrayBuffer()));
  const { kind, time, columns, targets, window, horizon } = model.spec;
  $("about").textContent =
    `This ${kind.toUpperCase()} uses up to ${window} steps of history, from the columns ${[...time, ...columns].join(", ")}.`;
  $("horizon").value = horizon;
  offer($("target"), targets);
}

async function openTable() {
  const [file] = $("readings").files;
  table = undefined;
  if (model && file) table = readTable(await file.text(), model.spec);
  offer($("series"), [...(table?.keys() ?? [])]);
}

function offer(select, names) {
  select.replaceChildren(...names.map((name) => new Option(name, name)));
  select.parentElement.hidden = names.length < 2;
}

async function draw() {
  result = undefined;
  if (!table) return;
  const invalid = document.querySelector("input:invalid");
  if (invalid) throw new Error(`${invalid.parentElement.textContent.trim()}: ${invalid.validationMessage}`);
  const [horizon, samples, seed] = [
    $("horizon").valueAsNumber,
    $("samples").valueAsNumber,
    BigInt($("seed").value),
  ];
  if (seed !== BigInt.asIntN(64, seed)) throw new Error("Seed: it must fit a 64-bit integer.");
  const request = cutRequest(table.get($("series").value), model.spec, horizon);
  const paths = await forecast(model, { ...request, horizon, samples, seed });
  const { targets } = model.spec;
  const cells = Array.from({ length: horizon * targets.length }, (_, cell) => {
    const values = Float64Array.from(
      { length: samples },
      (_, path) => paths[path * horizon * targets.length + cell],
    );
    const sorted = values.toSorted();
    return {
      time: request.label(Math.floor(cell / targets.length) + 1),
      target: targets[cell % targets.length],
      values,
      mean: values.reduce((sum, value) => sum + value) / samples,
      ...Object.fromEntries(LEVELS.map((level) => [`q${level}`, quantile(sorted, level)])),
    };
  });
  result = { ...request, cells };
}

function show() {
  if (!result) return;
  const target = $("target").value;
  const steps = result.cells.filter((cell) => cell.target === target);
  const column = model.spec.columns.indexOf(target);
  const readings = result.history.slice(-Math.max(3 * steps.length, 48)).map((row) => row[column]);
  $("title").textContent = [target, $("series").value].filter(Boolean).join(" in ");
  drawFan($("chart"), readings, steps, result.label);
  const spread = Math.max(...steps.map((step) => step["q0.95"] - step["q0.05"])) || 1;
  const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(spread)), 0), 20);
  $("rows").replaceChildren();
  for (const step of steps) {
    const row = $("rows").insertRow();
    for (const text of [step.time, ...FIGURES.map((name) => step[name].toFixed(decimals))])
      row.insertCell().append(text);
  }
  $("result").hidden = false;
}

function save(name, rows) {
  const href = URL.createObjectURL(new Blob([formatCsv(rows)], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

$("save-forecast").onclick = () => {
  const header = ["time", "target", ...FIGURES];
  save("forecast.csv", [header, ...result.cells.map((cell) => header.map((name) => cell[name]))]);
};
$("save-paths").onclick = () => {
  const path = (number) =>
    result.cells.map(({ time, target, values }) => [number, time, target, values[number]]);
  save("paths.csv", [
    ["path", "time", "target", "value"],
    ...[...result.cells[0].values.keys()].flatMap(path),
  ]);
};
whenChanged(["model"], () => (table = result = undefined), openModel, openTable, draw, show);
whenChanged(["readings"], () => (result = undefined), openTable, draw, show);
whenChanged(["series", "horizon", "samples", "seed"], draw, show);
$("target").onchange = show;
