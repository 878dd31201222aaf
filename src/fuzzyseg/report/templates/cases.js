// An experiment's list of cases, a page at a time, and the viewer of the chosen one.

// On a narrow screen the list stands above the viewer, and both must fit.
const NARROW = matchMedia("(max-width: 1299px)");
const ALL = "all";
const collator = new Intl.Collator("en", { numeric: true });

/** A sweep's long names may wrap after their punctuation. */
const breakable = (name) => name.split(/(?<=[[.,])(?!\d)/).flatMap((piece) => [piece, html("wbr")]);

/** Numbers by their value, also inside names; what is unknown comes last. */
function compare(a, b) {
  const [x, y] = [a, b].map((value) => (typeof value === "number" ? value : Number(value.replace(",", "."))));
  return Number.isNaN(x) !== Number.isNaN(y) ? Number.isNaN(x) - Number.isNaN(y) : x - y || collator.compare(a, b);
}

/** Gives a function that says what to restore when the reader comes back; `state` is what that last said. */
function caseList(root, state) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const part = (name) => root.querySelector(`.${name}`);
  const { methods } = data;
  const everyRow = data.name.map((_, row) => row);
  const decimal = (thousandths) => (thousandths < 0 ? "" : (thousandths / 1000).toFixed(3));
  const known = (values) => (row) => (values[row] < 0 ? "" : values[row]);
  const noted = (pattern) => (row) => methods.some((method) => pattern.test(decoded(method.note, row)));
  const judged = (verdict) => (row) => methods.some((method) => method.correct[row] === verdict);
  const outcomes = {
    all: () => true,
    wrong: judged(0),
    differ: (row) => judged(0)(row) && judged(1)(row),
    faults: noted(/^(failed|missing|unreadable|unsuitable)/),
    lesion: (row) => data.lesion[row] === 1,
    healthy: (row) => data.lesion[row] === 0,
  };
  const dataset = { name: "dataset", values: data.dataset.values, codes: data.opens.map((at) => data.dataset.codes[at]) };
  const labels = [...(data.sources.length > 1 ? [dataset] : []), ...data.splits];
  const overall = { name: "mean", key: known(data.merit), figure: true, cell: (row) => [decimal(data.merit[row])] };
  const columns = [
    { name: "case", key: (row) => data.name[row], cell: (row) => [data.name[row]] },
    ...labels.map((label) => ({ name: label.name, key: (row) => decoded(label, row), cell: (row) => [decoded(label, row)] })),
    ...(methods.length > 1 ? [overall] : []),
    ...methods.map((method) => ({ name: method.name, measure: method.measure, key: known(method.merit), figure: true, cell: (row) => resultOf(method, row) })),
  ];
  const choices = labels.map((label) => {
    const options = label.values.map((value, code) => html("option", { value: code }, value || "(empty)")).sort((a, b) => compare(a.text, b.text));
    return html("select", { className: "split", ariaLabel: label.name }, html("option", { value: "" }, `Any ${label.name}`), ...options);
  });
  part("filter").after(...choices);
  const controls = [part("search"), part("filter"), ...choices, part("reference")];
  const viewer = new Viewer({ onSlice: (at) => show(stackOf(data, showing).first + at) });
  part("viewer").append(viewer.element, html("p", { className: "facts" }));
  let { sorting = columns.findIndex((column) => column.figure), descending = false, position = 0, shown = 0 } = state ?? {};
  let rows, showing;
  const pageSize = () => (NARROW.matches ? 5 : 15);

  function resultOf(method, row) {
    const wrong = method.correct[row] === 0;
    const score = html("span", { className: wrong ? "wrong" : "" }, `${wrong ? "✗ " : ""}${decimal(method.score[row])}`);
    return [html("small", {}, decoded(method.note, row)), " ", score];
  }

  function arrange(wanted = 0) {
    const text = part("search").value.trim().toLowerCase();
    const keys = everyRow.map(columns[sorting].key);
    const order = (a, b) => (keys[a] === "") - (keys[b] === "") || (keys[a] !== keys[b]) * compare(keys[a], keys[b]) * (descending ? -1 : 1);
    const fits = (row) => choices.every(({ value }, number) => !value || labels[number].codes[row] === Number(value));
    rows = everyRow.filter(outcomes[part("filter").value]).filter((row) => fits(row) && data.name[row].toLowerCase().includes(text)).sort(order);
    part("heads").querySelectorAll("th").forEach((head, number) => {
      head.ariaSort = number === sorting ? (descending ? "descending" : "ascending") : "none";
    });
    choose(wanted);
  }

  function choose(wanted) {
    position = clamp(wanted, 0, rows.length - 1);
    const first = position - (position % pageSize());
    const page = rows.slice(first, first + pageSize());
    part("rows").replaceChildren(
      ...page.map((row, offset) => html(
        "tr",
        { className: first + offset === position ? "chosen" : "", onclick: () => pick(first + offset) },
        ...columns.map((column) => html("td", { className: column.figure ? "figure" : "" }, ...column.cell(row))),
      )),
    );
    part("range").textContent = rows.length ? `${counted(first + 1)}–${counted(first + page.length)} of ${counted(rows.length)}` : "No case matches";
    part("previous").disabled = first === 0;
    part("next").disabled = first + pageSize() >= rows.length;
    part("viewer").hidden = !rows.length;
    if (rows.length) show(data.opens[rows[position]]);
  }

  function pick(wanted) {
    choose(wanted);
    root.focus({ preventScroll: true });
    viewer.element.scrollIntoView({ block: "nearest" });
  }

  async function show(at) {
    const [row, source] = [rows[position], sourceOf(data, (showing = at))];
    const tags = data.sources[source].synthetic ? [" ", html("span", { className: "tag" }, "synthetic")] : [];
    const [item, ...masks] = await loadCase("report/packs", data, at, methods.map((method) => method.masks[source])).catch((error) => [error]);
    if (showing !== at) return;
    part("viewer h4").replaceChildren(data.name[row], ...tags);
    buttons.forEach((button, number) => {
      button.ariaPressed = shown === (number < methods.length ? number : ALL);
      if (methods[number]) button.lastChild.replaceChildren(...resultOf(methods[number], row));
    });
    part("facts").textContent = item.picture ? `${item.shape[1]} × ${item.shape[0]} pixels · SHA-256 ${item.checksum}` : "";
    if (!item.picture) return viewer.say(item.message);
    // Outlines that agree would hide each other, so each method has a pane of its own.
    const panes = methods.flatMap((method, number) => {
      if (shown !== ALL && shown !== number) return [];
      const { message } = masks[number];
      const layers = message ? [] : [drawMask(item, masks[number], method.style)];
      if (item.reference && part("reference").checked) layers.push(drawMask(item, item.reference, data.reference));
      return { title: [...breakable(method.name), message ? `: ${message}` : masks[number].length ? "" : ": nothing found here"], layers };
    });
    viewer.show(item, panes, stackOf(data, at));
  }

  const swatch = (style) => svg("svg", { class: "swatch" }, svg("path", { class: "outline", d: "M3 7H25", ...stroked(style) }));
  const button = (choice, ...content) => html("button", { onclick: () => ((shown = choice), show(showing)) }, ...content);
  const buttons = methods.map((method, number) => button(number, swatch(method.style), html("span", { className: "name" }, ...breakable(method.name)), html("span")));
  if (methods.length > 1) buttons.push(button(ALL, "All, side by side"));
  part("legend").prepend(...buttons);
  part("reference").after(swatch(data.reference));
  part("reference").onchange = () => show(showing);
  part("heads").append(...columns.map((column, number) => {
    const onclick = () => {
      [sorting, descending] = [number, sorting === number && !descending];
      arrange();
    };
    return html("th", { className: column.figure ? "figure" : "" }, html("button", { onclick }, ...breakable(column.name)), html("small", {}, column.measure ?? ""));
  }));
  for (const control of controls.slice(0, -1)) control.oninput = () => arrange();
  part("previous").onclick = () => pick(position - (position % pageSize()) - pageSize());
  part("next").onclick = () => pick(position - (position % pageSize()) + pageSize());
  root.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || event.target.matches("select")) return;
    event.preventDefault();
    pick(position + step);
  };
  NARROW.addEventListener("change", () => choose(position));
  const valueOf = (control) => (control.type === "checkbox" ? "checked" : "value");
  state?.controls.forEach((value, number) => (controls[number][valueOf(controls[number])] = value));
  arrange(position);
  return () => ({ sorting, descending, position, shown, controls: controls.map((control) => control[valueOf(control)]) });
}

// The history's entry keeps the reader's place, for when they come back from a table, a figure or the review page.
const folds = [...document.querySelectorAll("details")];
const place = history.state?.page === document.body.dataset.key ? history.state : null;
place?.open.forEach((open, number) => (folds[number].open = open));
const lists = [...document.querySelectorAll(".cases")].map((root, number) => caseList(root, place?.lists[number]));
if (place) addEventListener("load", () => scrollTo(0, place.scroll));
const keepPlace = () => history.replaceState({ page: document.body.dataset.key, scroll: scrollY, open: folds.map((fold) => fold.open), lists: lists.map((list) => list()) }, "");
addEventListener("click", (event) => event.target.closest("a") && keepPlace());
addEventListener("beforeunload", keepPlace);
addEventListener("beforeprint", () => folds.forEach((fold) => (fold.open ||= fold.matches(".table"))));
