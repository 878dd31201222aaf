// Take a reader's verdicts and seeds, keep them in the browser, and save them as a table.

const data = JSON.parse(document.getElementById("data").textContent);
const part = (id) => document.getElementById(id);
const total = data.row.length;
const OUTLINE = { colour: "#F0E442", dashes: [] };
// The number is the format's version.
const STORE = "fuzzyseg-review-1";
const COLUMNS = ["reader", "dataset", "case", "mask_id", "verdict", "seed_x", "seed_y"];

const kept = new Map();
let reader = "";
let position = 0;
let judged = 0;
// The position whose picture is on screen; no other can be judged.
let onScreen = null;

function stored(action) {
  try {
    return action();
  } catch {
    part("warning").hidden = false;
  }
}

function keep(key, value) {
  kept.set(key, value);
  stored(() => localStorage.setItem(key, value));
}

// Browsers give all pages on a disk one store, so the image's checksum is part of a key.
function keyOf(item, subject) {
  const row = data.row[item];
  return JSON.stringify([STORE, reader, decoded(data.dataset, row), data.case[row], data.pixels[row], subject]);
}

// A verdict belongs to a mask. A seed belongs to the image, and so outlives the rerun that it causes.
const verdictOf = (item) => kept.get(keyOf(item, data.maskId[item])) ?? "";
const seedOf = (item) => kept.get(keyOf(item, "seed")) ?? "";
const load = (item) => loadCase("packs", data, data.row[item], [decoded(data.masks, item)]);

function nextOpen(start) {
  for (let step = 0; step < total; step++) {
    if (!verdictOf((start + step) % total)) return (start + step) % total;
  }
  return total;
}

function begin() {
  reader = part("reader").value.trim();
  if (!reader) return;
  for (const [key, value] of stored(() => Object.entries(localStorage)) ?? []) kept.set(key, value);
  keep(`${STORE}-reader`, reader);
  judged = data.row.filter((_, item) => verdictOf(item)).length;
  part("who").textContent = reader;
  document.activeElement.blur();
  document.body.classList.add("reading");
  go(nextOpen(0));
}

async function go(wanted) {
  const item = (position = Math.max(0, Math.min(wanted, total)));
  onScreen = null;
  part("progress").value = judged;
  part("count").textContent = `${counted(judged)} of ${counted(total)} judged`;
  part("position").textContent = item < total ? `Mask ${counted(item + 1)}` : "The end";
  part("remark").textContent = part("seed").textContent = "";
  for (const verdict of ["correct", "incorrect"]) part(verdict).ariaPressed = item < total && verdictOf(item) === verdict;
  const say = (text) => position === item && part("stage").replaceChildren(html("p", {}, text));
  if (item === total) {
    return say(judged < total ? "That was the last mask. Skip once more to return to those without a verdict." : "Every mask has a verdict. Save the CSV.");
  }
  try {
    const [picture, mask] = await load(item);
    if (position === item) draw(picture, mask);
  } catch (error) {
    say(error.message);
  }
  // Fetched ahead; a failure is reported when its turn comes.
  if (item + 1 < total) load(item + 1).catch(() => {});
}

function draw(picture, mask) {
  const frame = drawPicture(picture, [drawMask(picture, mask, OUTLINE)]);
  const [rows, columns] = picture.shape;
  const seed = seedOf(position);
  if (seed) {
    const arm = Math.max(rows, columns) / 60;
    frame.append(svg("path", { class: "outline seed", d: `M${seed}m${-arm} 0h${2 * arm}m${-arm} ${-arm}v${2 * arm}` }));
  }
  frame.onclick = (event) => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(frame.getScreenCTM().inverse());
    const [x, y] = [Math.round(point.x), Math.round(point.y)];
    if (x >= 0 && x < columns && y >= 0 && y < rows) setSeed(`${x},${y}`);
  };
  part("stage").replaceChildren(frame);
  part("seed").textContent = seed ? `Seed at x ${seed.replace(",", ", y ")}` : "No seed";
  const synthetic = data.sources[sourceOf(data, data.row[position])].synthetic;
  part("remark").textContent = `${synthetic ? "Synthetic image. " : ""}${mask.length ? "" : "Nothing was found here: that is correct if there is no lesion."}`;
  onScreen = position;
}

function judge(verdict) {
  if (onScreen !== position) return;
  const revising = Boolean(verdictOf(position));
  judged += !revising;
  keep(keyOf(position, data.maskId[position]), verdict);
  part("stage").classList.remove("bare");
  go(revising ? position + 1 : nextOpen(position + 1));
}

function setSeed(seed) {
  if (onScreen !== position) return;
  keep(keyOf(position, "seed"), seed);
  go(position);
}

/** Quoted, and with an apostrophe before text that a spreadsheet would run as a formula. */
const cell = (text) => `"${(/^'*[=+\-@\t\r]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;

function save() {
  const lines = data.row.flatMap((row, item) => {
    const [verdict, seed] = [verdictOf(item), seedOf(item)];
    const names = [reader, decoded(data.dataset, row), data.case[row]];
    return verdict || seed ? [[...names.map(cell), data.maskId[item], verdict, seed || ","].join()] : [];
  });
  // Without the byte order mark, Excel misreads accents.
  const file = new Blob(["\ufeff", [COLUMNS.join(), ...lines, ""].join("\r\n")], { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: `verdicts-${data.experiment}-${reader}.csv` }).click();
}

const actions = {
  correct: () => judge("correct"),
  incorrect: () => judge("incorrect"),
  back: () => go(position - 1),
  skip: () => go(position < total ? position + 1 : nextOpen(0)),
  toggle: () => part("stage").classList.toggle("bare"),
  unseed: () => setSeed(""),
  save,
  change: () => document.body.classList.remove("reading"),
};
const KEYS = { c: "correct", x: "incorrect", arrowleft: "back", arrowright: "skip", o: "toggle", d: "unseed", s: "save" };

for (const [id, action] of Object.entries(actions)) part(id).onclick = action;
document.onkeydown = (event) => {
  const action = KEYS[event.key?.toLowerCase()];
  // A key held down would judge masks that nobody has looked at.
  const held = event.repeat && !["back", "skip"].includes(action);
  if (!action || held || event.ctrlKey || event.metaKey || event.altKey || !document.body.classList.contains("reading")) return;
  event.preventDefault();
  actions[action]();
};
part("start").onsubmit = (event) => {
  event.preventDefault();
  begin();
};
part("reader").value = stored(() => localStorage.getItem(`${STORE}-reader`)) ?? "";
