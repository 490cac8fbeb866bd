// An exported rollcast model on onnxruntime-web. This file stands alone: copy it into your own page.
import * as ort from "./node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";

const SEAL_BYTES = 28; // the last metadata entry, which holds the CRC-32 of all before it
const MAX_VALUES = 5_000_000;
const decode = (bytes) => new TextDecoder().decode(bytes);

ort.env.wasm.numThreads = 1;

/** Open the bytes (a Uint8Array) of an ONNX file. */
export async function load(bytes) {
  if (decode(bytes.subarray(-8)) !== crc32(bytes.subarray(0, -SEAL_BYTES)))
    throw new Error("The model is damaged, or is no rollcast ONNX file.");
  const spec = JSON.parse(metadata(bytes).get("rollcast.spec"));
  if (spec.format !== 1)
    throw new Error(`The model has format version ${spec.format}, and this page reads 1.`);
  if (spec.graph !== "rollout") throw new Error(`The file holds the ${spec.graph} map, not the rollout.`);
  return { spec, session: await ort.InferenceSession.create(bytes) };
}

/**
 * Draw paths, as a Float64Array of (samples, horizon, targets).
 * history: rows of spec.columns, NaN where missing. future: `horizon` rows of spec.future.
 * end: the last row's time, in microseconds since 1970 on the training table's wall clock.
 */
export async function forecast(
  { spec, session },
  { history, end, future, horizon, samples = 100, seed = 0 },
) {
  horizon ??= spec.horizon;
  history = history.slice(-spec.window);
  check(spec, history, samples * horizon);
  const integers = (values, shape) => new ort.Tensor("int64", BigInt64Array.from(values, BigInt), shape);
  const numbers = (rows, shape) => new ort.Tensor("float64", Float64Array.from(rows.flat()), shape);
  const feeds = {
    history: numbers(history, [1, history.length, spec.columns.length]),
    seed: integers([seed], [1]),
    paths: integers(Array(samples).keys(), [samples]),
    horizon: integers([horizon], []),
    uncertainty: integers([2], []), // full
  };
  if (spec.needs_end) feeds.end = integers([end], [1]);
  if (spec.future.length) feeds.future = numbers(future, [1, horizon, spec.future.length]);
  // NaN has the model find its latent state from the history.
  if (spec.state_size) feeds.state = numbers(Array(spec.state_size).fill(NaN), [1, spec.state_size]);
  return (await session.run(feeds, ["samples"])).samples.data;
}

/** Plotting positions k / (n + 1), as in rollcast. */
export function quantile(sorted, level) {
  const rank = Math.min(Math.max(level * (sorted.length + 1) - 1, 0), sorted.length - 1);
  const low = sorted[Math.floor(rank)];
  return low + (sorted[Math.ceil(rank)] - low) * (rank % 1);
}

// The graph checks nothing.
function check(spec, history, valuesPerTarget) {
  if (valuesPerTarget * spec.targets.length > MAX_VALUES)
    throw new Error(`Paths x steps x targets is over ${MAX_VALUES.toLocaleString("en")}: ask for fewer.`);
  spec.columns.forEach((name, column) => {
    const lowest = spec.log && spec.targets.includes(name) ? 0 : -1e30;
    const bad = history.find((row) => row[column] < lowest || row[column] > 1e30);
    if (bad) throw new Error(`This model cannot take ${bad[column]} for ${name}.`);
  });
  const targets = spec.targets.map((name) => spec.columns.indexOf(name));
  if (history.every((row) => targets.every((column) => Number.isNaN(row[column]))))
    throw new Error("The history is all missing.");
}

// onnxruntime-web does not expose a model's metadata. It is the protobuf's field 14: pairs of strings.
function metadata(bytes) {
  const entries = [...fields(bytes)].filter(([number]) => number === 14);
  return new Map(entries.map(([, entry]) => [...fields(entry)].map(([, text]) => decode(text))));
}

function* fields(bytes) {
  let at = 0;
  const varint = () => (bytes[at] >= 128 ? bytes[at++] - 128 + 128 * varint() : bytes[at++]);
  while (at < bytes.length) {
    const [tag, length] = [varint(), varint()];
    if (tag % 8 === 2) yield [tag >> 3, bytes.subarray(at, (at += length))];
  }
}

function crc32(bytes) {
  let crc = ~0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return (~crc >>> 0).toString(16).padStart(8, "0");
}
