// An experiment's list of cases, a page at a time, and the picture of the chosen one.

const PAGE = 15;

/** A sweep's long names may wrap after their punctuation. */
const breakable = (name) => name.split(/(?<=[[.,])(?!\d)/).flatMap((piece) => [piece, html("wbr")]);

function caseList(root) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const part = (name) => root.querySelector(`.${name}`);
  const { methods } = data;
  const everyRow = data.case.map((_, row) => row);
  const decimal = (thousandths) => (thousandths < 0 ? "" : (thousandths / 1000).toFixed(3));
  const known = (values) => (row) => (values[row] < 0 ? null : values[row]);
  const noted = (pattern) => (row) => methods.some((method) => pattern.test(decoded(method.note, row)));
  const judged = (verdict) => (row) => methods.some((method) => method.correct[row] === verdict);
  const filters = {
    all: () => true,
    wrong: judged(0),
    differ: (row) => judged(0)(row) && judged(1)(row),
    faults: noted(/^(failed|missing|unreadable)/),
    lesion: (row) => data.lesion[row] === 1,
    healthy: (row) => data.lesion[row] === 0,
  };
  const labels = [...(data.sources.length > 1 ? [{ name: "dataset", ...data.dataset }] : []), ...data.splits];
  const overall = { name: "mean", key: known(data.merit), figure: true, cell: (row) => [decimal(data.merit[row])] };
  const columns = [
    // Rows come sorted by dataset and case.
    { name: "case", key: (row) => row, cell: (row) => [data.case[row]] },
    ...labels.map((label) => ({ name: label.name, key: (row) => decoded(label, row), cell: (row) => [decoded(label, row)] })),
    ...(methods.length > 1 ? [overall] : []),
    ...methods.map((method) => ({ name: method.name, measure: method.measure, key: known(method.merit), figure: true, cell: (row) => resultOf(method, row) })),
  ];
  const hidden = new Map();
  let sorting = columns.find((column) => column.figure);
  let descending = false;
  let rows, position, showing;

  function resultOf(method, row) {
    const wrong = method.correct[row] === 0;
    const score = html("span", { className: wrong ? "wrong" : "" }, `${wrong ? "✗ " : ""}${decimal(method.score[row])}`);
    return [html("small", {}, decoded(method.note, row)), " ", score];
  }

  function arrange() {
    const text = part("search").value.trim().toLowerCase();
    const words = (row) => [data.case[row], ...labels.map((label) => decoded(label, row))].join("\n").toLowerCase();
    const keys = everyRow.map(sorting.key);
    const order = (a, b) => (keys[a] === null) - (keys[b] === null) || ((keys[a] > keys[b]) - (keys[a] < keys[b])) * (descending ? -1 : 1);
    rows = everyRow.filter(filters[part("filter").value]).filter((row) => !text || words(row).includes(text)).sort(order);
    part("heads").querySelectorAll("th").forEach((head, number) => {
      head.ariaSort = columns[number] === sorting ? (descending ? "descending" : "ascending") : "none";
    });
    choose(0);
  }

  function choose(wanted) {
    position = Math.max(0, Math.min(wanted, rows.length - 1));
    const first = position - (position % PAGE);
    const page = rows.slice(first, first + PAGE);
    part("rows").replaceChildren(
      ...page.map((row, offset) => html(
        "tr",
        { className: first + offset === position ? "chosen" : "", onclick: () => choose(first + offset) },
        ...columns.map((column) => html("td", { className: column.figure ? "figure" : "" }, ...column.cell(row))),
      )),
    );
    part("range").textContent = rows.length ? `${counted(first + 1)}–${counted(first + page.length)} of ${counted(rows.length)}` : "No case matches";
    part("previous").disabled = first === 0;
    part("next").disabled = first + PAGE >= rows.length;
    show(rows[position]);
  }

  async function show(row) {
    showing = row;
    if (row === undefined) return part("viewer").replaceChildren();
    const source = sourceOf(data, row);
    const parts = await loadCase("report/packs", data, row, methods.map((method) => method.masks[source])).then(
      ([item, ...masks]) => (item.picture ? pictureOf(row, item, masks) : [html("p", { className: "notice" }, item.message)]),
      (error) => [html("p", { className: "notice" }, error.message)],
    );
    const tags = data.sources[source].synthetic ? [" ", html("span", { className: "tag" }, "synthetic")] : [];
    if (showing === row) part("viewer").replaceChildren(html("h4", {}, data.case[row], ...tags), ...parts);
  }

  function pictureOf(row, item, masks) {
    const entries = methods.map((method, number) => ({
      id: number,
      name: method.name,
      style: method.style,
      mask: masks[number],
      result: resultOf(method, row),
      // Edge maps bury each other, so only the first is on at the start.
      off: typeof masks[number] === "string" && masks.slice(0, number).some((mask) => typeof mask === "string"),
    }));
    if (item.reference) {
      entries.push({ id: "reference", name: "Reference", style: data.reference, mask: item.reference, result: item.reference.length ? [] : ["no lesion"] });
    }
    const layers = [];
    const legend = entries.map(({ id, name, style, mask, result, off }) => {
      if (mask.message) return html("div", { className: "notice" }, `${name}: ${mask.message}`);
      const layer = drawMask(item, mask, style);
      const box = html("input", { type: "checkbox", checked: !(hidden.get(id) ?? off) });
      box.onchange = () => hidden.set(id, layer.classList.toggle("off", !box.checked));
      layer.classList.toggle("off", !box.checked);
      layers.push(layer);
      const swatch = svg("svg", { class: "swatch" }, svg("path", { class: "outline", d: "M4 8H36", ...stroked(style) }));
      return html("label", {}, box, swatch, html("span", { className: "name" }, ...breakable(name)), ...result);
    });
    const facts = html("p", { className: "facts" }, `${item.shape[1]} × ${item.shape[0]} pixels · SHA-256 ${item.checksum}`);
    return [drawPicture(item, layers), html("div", { className: "legend" }, ...legend), facts];
  }

  part("heads").append(...columns.map((column) => {
    const onclick = () => {
      descending = sorting === column && !descending;
      sorting = column;
      arrange();
    };
    return html("th", { className: column.figure ? "figure" : "" }, html("button", { onclick }, ...breakable(column.name)), html("small", {}, column.measure ?? ""));
  }));
  part("search").oninput = part("filter").onchange = arrange;
  part("previous").onclick = () => choose(position - (position % PAGE) - PAGE);
  part("next").onclick = () => choose(position - (position % PAGE) + PAGE);
  part("scroll").onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    choose(position + step);
  };
  arrange();
}

// A list at a time, so that the answers are on screen first.
for (const root of document.querySelectorAll(".cases")) setTimeout(caseList, 0, root);
