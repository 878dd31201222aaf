// Show a reader one outline after the other, and take their verdicts.

const data = JSON.parse(document.getElementById("data").textContent);
const part = (id) => document.getElementById(id);
const total = data.row.length;
const items = data.row.map((_, item) => item);
const OUTLINE = { colour: "#F0E442", dashes: [] };
// Nobody judges an outline in fewer milliseconds than this, so a verdict that comes sooner is a second tap.
const LEAST_LOOK = 400;

const viewer = new Viewer({ onPoint: (x, y) => setSeed(`${x},${y}`), onSlice: (at) => show(stackOf(data, data.row[position]).first + at) });
part("stage").append(viewer.element);
let verdicts;
let position = 0;
// The outlines that were on screen before this one, for "Back".
let visited = [];
// The case whose picture is asked for; and the outline that is on screen, with the time since when. No other can be judged.
let wanted = null;
let onScreen = null;
let since = 0;

const load = (item, row) => loadCase("packs", data, row, [decoded(data.masks, item)]);

function nextOpen(start) {
  for (let step = 0; step < total; step++) {
    if (!verdicts.get((start + step) % total, "verdict")) return (start + step) % total;
  }
  return total;
}

function begin() {
  const reader = part("reader").value.trim();
  if (!reader) return;
  verdicts = new Verdicts(data, reader, () => (part("warning").hidden = false));
  verdicts.keep(`${STORE}-reader`, reader);
  part("who").textContent = reader;
  document.activeElement.blur();
  document.body.classList.add("reading");
  go(nextOpen(0));
  visited = [];
}

function tally() {
  const judged = items.filter((item) => verdicts.get(item, "verdict")).length;
  const unsaved = verdicts.note("unsaved");
  part("progress").value = judged;
  part("count").textContent = `${counted(judged)} of ${counted(total)} judged`;
  part("unsaved").textContent = unsaved ? `Not yet saved: ${counted(unsaved)} ${unsaved > 1 ? "changes" : "change"}` : "Nothing is unsaved";
  part("unsaved").className = unsaved ? "notice" : "soft";
  for (const verdict of ["correct", "incorrect"]) part(verdict).ariaPressed = position < total && verdicts.get(position, "verdict") === verdict;
  return judged;
}

function go(item, { back = false } = {}) {
  if (!back && position < total && position !== item) visited.push(position);
  [position, onScreen] = [clamp(item, 0, total), null];
  part("stage").classList.remove("bare");
  part("remark").textContent = part("seed").textContent = "";
  const judged = tally();
  if (position === total) {
    [wanted, part("position").textContent] = [null, "The end"];
    return viewer.say(judged < total ? "That was the last outline. Skip once more to return to those without a verdict." : "Every outline has a verdict. Please save them.");
  }
  const [first, last] = [data.row.indexOf(data.row[position]), data.row.lastIndexOf(data.row[position])];
  part("position").replaceChildren(`Outline ${counted(position + 1)}`, html("small", {}, last > first ? `${position - first + 1} of ${last - first + 1} on this scan` : ""));
  show(data.row[position]);
  // Fetched ahead; a failure is reported when its turn comes.
  if (position + 1 < total) load(position + 1, data.row[position + 1]).catch(() => {});
}

/** The slices around the one that is judged are there to be looked at. */
async function show(row) {
  const item = position;
  wanted = row;
  const [picture, mask] = await load(item, row).catch((error) => [error]);
  if (position !== item || wanted !== row) return;
  if (!picture.picture) return viewer.say(picture.message);
  const [own, seed] = [row === data.row[item], verdicts.get(item, "seed")];
  const layers = mask.message ? [] : [drawMask(picture, mask, OUTLINE)];
  const arm = Math.max(...picture.shape) / 60;
  if (own && seed) layers.push(svg("path", { class: "outline seed", d: `M${seed}m${-arm} 0h${2 * arm}m${-arm} ${-arm}v${2 * arm}` }));
  viewer.show(picture, [{ layers }], stackOf(data, row));
  part("seed").textContent = seed ? `Lesion marked at x ${seed.replace(",", ", y ")}` : "If the outline misses the lesion, click inside the lesion.";
  const remark = !own ? `The verdict is on slice ${stackOf(data, data.row[item]).at + 1}; a verdict's key leads back to it.` : mask.length ? "" : "Nothing was found here: that is correct if there is no lesion.";
  part("remark").textContent = `${data.sources[sourceOf(data, row)].synthetic ? "Synthetic image. " : ""}${remark}`;
  if (own && onScreen !== item) since = performance.now();
  onScreen = own ? item : null;
}

function judge(verdict) {
  if (position < total && wanted !== data.row[position]) return show(data.row[position]);
  if (onScreen !== position || performance.now() - since < LEAST_LOOK) return;
  const revising = Boolean(verdicts.get(position, "verdict"));
  verdicts.set(position, "verdict", verdict);
  go(revising ? position + 1 : nextOpen(position + 1));
}

function setSeed(seed) {
  if (onScreen !== position) return;
  verdicts.set(position, "seed", seed);
  tally();
  show(data.row[position]);
}

function save() {
  const file = new Blob([verdicts.toCsv()], { type: "text/csv" });
  html("a", { href: URL.createObjectURL(file), download: `verdicts-${data.experiment}-${verdicts.reader}.csv` }).click();
  tally();
}

part("file").onchange = async ({ target }) => {
  const text = await target.files[0].text();
  target.value = "";
  try {
    part("loaded").textContent = verdicts.load(text);
    go(nextOpen(0));
  } catch (error) {
    part("loaded").textContent = error.message;
  }
};

const actions = {
  correct: () => judge("correct"),
  incorrect: () => judge("incorrect"),
  back: () => go(visited.pop() ?? position - 1, { back: true }),
  skip: () => go(position < total ? position + 1 : nextOpen(0)),
  toggle: () => part("stage").classList.toggle("bare"),
  unseed: () => setSeed(""),
  save,
  load: () => part("file").click(),
  change: () => document.body.classList.remove("reading"),
};
const KEYS = { c: "correct", x: "incorrect", arrowleft: "back", arrowright: "skip", o: "toggle", d: "unseed", s: "save" };

for (const [id, action] of Object.entries(actions)) part(id).onclick = action;
document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !document.body.classList.contains("reading")) return;
  const action = KEYS[event.key?.toLowerCase()];
  const step = { ArrowUp: 1, ArrowDown: -1 }[event.key];
  if (action || step || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (step && wanted !== null && data.stack[wanted + step] === data.stack[wanted]) show(wanted + step);
  // A key held down would judge outlines that nobody has looked at.
  if (action && (!event.repeat || ["back", "skip"].includes(action))) actions[action]();
};
part("start").onsubmit = (event) => {
  event.preventDefault();
  begin();
};
addEventListener("storage", () => verdicts && (verdicts.refresh(), tally()));
addEventListener("beforeunload", (event) => !part("warning").hidden && verdicts.note("unsaved") && event.preventDefault());
try {
  part("reader").value = localStorage.getItem(`${STORE}-reader`) ?? "";
} catch {
  part("warning").hidden = false;
}
