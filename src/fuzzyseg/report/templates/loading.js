// Find a case's picture and masks in the files beside the page.

const MOST_PACKS = 32;
const packs = new Map();

const decoded = (column, row) => column.values[column.codes[row]];
const counted = (number) => number.toLocaleString("en");
const sourceOf = (data, row) => data.sources.findIndex((source) => source.dataset === decoded(data.dataset, row));

/** The slices or frames that a case is one of: the row of the first, their count, and its place among them. */
function stackOf(data, row) {
  const id = data.stack[row];
  let [first, last] = [row, row];
  while (data.stack[first - 1] === id) first--;
  while (data.stack[last + 1] === id) last++;
  return { id, first, count: last - first + 1, at: row - first };
}

function loadPack(address) {
  const pack = packs.get(address) ?? new Promise((resolve, reject) => {
    const script = html("script", { src: address });
    script.onload = script.onerror = () => {
      script.remove();
      if (script.pack) return resolve(script.pack);
      packs.delete(address);
      reject(new Error("The pictures are missing. Keep this page with the report folder of its run, and reload it after a new run."));
    };
    document.head.append(script);
  });
  // A map keeps its order, so the first key is the one unused for longest.
  packs.delete(address);
  packs.set(address, pack);
  if (packs.size > MOST_PACKS) packs.delete(packs.keys().next().value);
  return pack;
}

/** A case's picture, and then its mask from each of the given nodes. */
function loadCase(folder, data, row, nodes) {
  const name = `${decoded(data.shard, row)}-${data.pack[row]}.js`;
  return Promise.all(
    [data.sources[sourceOf(data, row)].pictures, ...nodes].map(async (node) => (await loadPack(`${folder}/${node}-${name}`))[data.place[row]]),
  );
}
