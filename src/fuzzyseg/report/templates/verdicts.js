// A reader's verdicts and points: kept in the browser, saved as a table, and loaded from one.

// The number is the format's version.
const STORE = "fuzzyseg-review-1";
const COLUMNS = ["reader", "dataset", "case", "mask_id", "verdict", "seed_x", "seed_y"];
const FORMULA = /^'*[=+\-@\t\r]/;

/** "Ann" and "ann" are one reader. */
const folded = (name) => name.normalize().trim().replace(/\s+/g, " ").toLowerCase();

class Verdicts {
  /** `onTrouble` is called where the browser keeps nothing. */
  constructor(data, reader, onTrouble) {
    Object.assign(this, { data, reader, onTrouble, kept: new Map() });
    this.refresh();
  }

  stored(action) {
    try {
      return action();
    } catch {
      this.onTrouble();
    }
  }

  /** Take in what other tabs have done. Entries under the name as it is spelt in keys come last, and so hold. */
  refresh() {
    const entries = (this.stored(() => Object.entries(localStorage)) ?? []).filter(([key]) => key.startsWith(`["${STORE}",`));
    const own = entries.map(([key, value]) => [JSON.parse(key), value]).filter(([[, reader]]) => folded(reader) === folded(this.reader));
    own.sort(([[, a]], [[, b]]) => (a === folded(a)) - (b === folded(b)));
    for (const [[, , ...subject], value] of own) this.kept.set(this.key(...subject), value);
  }

  key(...subject) {
    return JSON.stringify([STORE, folded(this.reader), ...subject]);
  }

  keep(key, value) {
    this.kept.set(key, value);
    this.stored(() => localStorage.setItem(key, value));
  }

  // A verdict belongs to a mask. A point belongs to the image, and so outlives the rerun that it causes.
  // Browsers give all pages on a disk one store, so the image's checksum is part of a key.
  keyOf(item, kind) {
    const { dataset, case: cases, pixels, maskId, row: rows } = this.data;
    return this.key(decoded(dataset, rows[item]), cases[rows[item]], pixels[rows[item]], kind === "seed" ? kind : maskId[item]);
  }

  get(item, kind) {
    return this.kept.get(this.keyOf(item, kind)) ?? "";
  }

  set(item, kind, value) {
    if (value === this.get(item, kind)) return;
    this.keep(this.keyOf(item, kind), value);
    this.note("unsaved", this.note("unsaved") + 1);
  }

  /** Give, or replace, what is noted for this reader and experiment. */
  note(name, value) {
    const key = this.key(this.data.experiment, name);
    if (value !== undefined) this.keep(key, JSON.stringify(value));
    return JSON.parse(this.stored(() => localStorage.getItem(key)) ?? this.kept.get(key) ?? "0");
  }

  namesOf(item) {
    const row = this.data.row[item];
    return [decoded(this.data.dataset, row), this.data.case[row], this.data.maskId[item]];
  }

  toCsv() {
    this.refresh();
    const items = this.data.row.map((_, item) => item);
    const own = items.map((item) => [...this.namesOf(item), this.get(item, "verdict"), ...(this.get(item, "seed") || ",").split(",")]);
    const asked = new Set(own.map((row) => JSON.stringify(row.slice(0, 3))));
    const others = (this.note("others") || []).filter((row) => !asked.has(JSON.stringify(row.slice(0, 3))));
    // With an apostrophe before text that a spreadsheet would run as a formula.
    const cell = (text) => `"${(FORMULA.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
    const lines = [...others, ...own].filter((row) => row[3] || row[4]).map((row) => [this.reader, ...row].map(cell).join());
    this.note("unsaved", 0);
    // Without the byte order mark, Excel misreads accents.
    return `\ufeff${[COLUMNS.join(), ...lines, ""].join("\r\n")}`;
  }

  /** What is in the browser already stays. Rows on masks that this page does not ask about are saved again as they are. */
  load(text) {
    const [header = [], ...lines] = parseCsv(text);
    const places = COLUMNS.map((name) => header.findIndex((heading) => folded(heading) === name));
    if (places.slice(0, 5).includes(-1)) throw new Error("This is not a file of verdicts that this page saved.");
    const all = lines.map((line) => places.map((place) => (line[place] ?? "").trim().replace(/^'(?='*[=+\-@])/, ""))).filter((row) => row[2]);
    const rows = all.filter(([reader]) => folded(reader) === folded(this.reader)).map((row) => row.slice(1));
    if (!rows.length) throw new Error(`This file holds no verdict of ${this.reader}${all.length ? `, but those of ${all[0][0]}` : ""}.`);
    const items = new Map(this.data.row.map((_, item) => [JSON.stringify(this.namesOf(item)), item]));
    const others = new Map((this.note("others") || []).map((row) => [JSON.stringify(row.slice(0, 3)), row]));
    let taken = 0;
    for (const row of rows) {
      const names = JSON.stringify(row.slice(0, 3));
      const item = items.get(names);
      if (item === undefined) {
        others.set(names, row);
        continue;
      }
      const given = { verdict: row[3].toLowerCase().match(/^(in)?correct$/)?.[0], seed: `${row[4]},${row[5]}`.match(/^\d+,\d+$/)?.[0] };
      for (const [kind, value] of Object.entries(given)) if (value && !this.get(item, kind)) this.keep(this.keyOf(item, kind), value);
      taken++;
    }
    this.note("others", [...others.values()]);
    return `Loaded: ${counted(taken)}.${rows.length > taken ? ` On other outlines than these: ${counted(rows.length - taken)}.` : ""}`;
  }
}

/** A spreadsheet may have saved it again with semicolons or tabs. */
function parseCsv(text) {
  const separator = text.match(/[,;\t]/)?.[0] ?? ",";
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(new RegExp(`(?:"((?:[^"]|"")*)"|([^${separator}\\r\\n]*))(${separator}|\\r?\\n|\\r|$)`, "g"))) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== separator) rows.push([]);
  }
  return rows;
}
