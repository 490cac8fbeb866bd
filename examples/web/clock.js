// Times as positions on the axis along which a model's steps are even: microseconds, or ticks of an index.

const DAY = 86_400e6;
const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))? ?(Z|[+-]\d\d:?\d\d)?$/;

/** Returns `read` (text to position, or NaN), `wall` (position to the graph's `end`), `label` and `wanted`. */
export function makeClock({ unit, count, zone, local, scale }) {
  if (unit === "M") throw new Error("This page does not read monthly tables: use `rollcast forecast`.");
  if (unit === "index") {
    const read = (text) => (text ? Math.round(Number(text) * scale) : NaN);
    return { read, wall: () => 0, label: (position) => position / scale, wanted: "a number" };
  }
  const toWall = zone ? wallClock(zone) : (moment) => moment;
  const onWall = local || count % DAY === 0; // days follow the wall clock, and shorter steps elapsed time
  const wall = (position) => (onWall ? position : toWall(position));

  function read(text) {
    const [, day, time = "00:00", offset] = ISO.exec(text) ?? [];
    if (!day || (zone && !offset)) return NaN;
    const moment = 1000 * Date.parse(`${day}T${time}${zone ? offset : "Z"}`);
    return onWall && Number.isFinite(moment) ? toWall(moment) : moment;
  }

  const label = (position) =>
    new Date(wall(position) / 1000)
      .toISOString()
      .replace("T", " ")
      .replace(/(\.000)?Z$/, "");
  return { read, wall, label, wanted: `a time such as 2016-05-27T18:00${zone ? "+02:00" : ""}` };
}

function wallClock(timeZone) {
  const format = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  return (moment) => {
    const offset = format.format(moment / 1000).match(/[+-]\d\d:\d\d/)?.[0] ?? "Z";
    return moment - 1000 * Date.parse(`1970-01-01T00:00${offset}`);
  };
}
