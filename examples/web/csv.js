// CSV text to rows of cells, and back.

/** Cells are split at whichever of comma, semicolon and tab the header has most of. */
export function parseCsv(text) {
  const header = text.split("\n", 1)[0].replaceAll(/"[^"]*"/g, "");
  const [separator] = [",", ";", "\t"].sort((a, b) => header.split(b).length - header.split(a).length);
  const cell = new RegExp(
    `(?:"([^"]*(?:""[^"]*)*)"|([^${separator}\\r\\n]*))(${separator}|\\r\\n?|\\n|$)`,
    "gy",
  );
  const rows = [[]];
  for (const [, quoted, bare, after] of text.replace(/[\r\n]+$/, "").matchAll(cell)) {
    rows.at(-1).push((quoted?.replaceAll('""', '"') ?? bare).trim());
    if (!after) break;
    if (after !== separator) rows.push([]);
  }
  return rows;
}

/** Text that a spreadsheet would run as a formula gets an apostrophe in front. */
export function formatCsv(rows) {
  const quote = (text) => `"${text.replace(/^\s*[=+@-]/, "'$&").replaceAll('"', '""')}"`;
  return rows
    .map((row) => row.map((cell) => (typeof cell === "string" ? quote(cell) : cell)) + "\n")
    .join("");
}
