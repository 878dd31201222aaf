"use strict";
// What both pages share: finding a case's picture and masks in the packs, and drawing them.

const SVG = "http://www.w3.org/2000/svg";
const MOST_PACKS = 32;
const packs = new Map();
let definitions = 0;

function html(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const decoded = (column, row) => column.values[column.codes[row]];
const counted = (number) => number.toLocaleString("en");
const sourceOf = (data, row) => data.sources.findIndex((source) => source.dataset === decoded(data.dataset, row));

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
  const place = data.place[row];
  const name = `${decoded(data.shard, row)}-${Math.floor(place / data.packSize)}.js`;
  return Promise.all(
    [data.sources[sourceOf(data, row)].pictures, ...nodes].map(
      async (node) => (await loadPack(`${folder}/${node}-${name}`))[place % data.packSize],
    ),
  );
}

const pathOf = (polygons) => polygons.map((polygon) => `M${polygon.join(" ")}Z`).join("");
const extentOf = ({ shape }) => ({ x: -0.5, y: -0.5, width: shape[1], height: shape[0] });
const stroked = (style) => ({ stroke: style.colour, "stroke-dasharray": style.dashes.map((dash) => 1.5 * dash).join(" ") });

/** The picture, in a frame whose units are the input's pixels, with whole numbers at their centres. */
function drawPicture(item, layers) {
  const extent = extentOf(item);
  const frame = svg("svg", { class: "picture", viewBox: Object.values(extent).join(" "), role: "img", "aria-label": "The image with its outlines" });
  frame.append(svg("image", { ...extent, href: item.picture, preserveAspectRatio: "none" }));
  frame.append(...layers);
  return frame;
}

/** A mask is a list of polygons, or the address of an edge map. */
function drawMask(item, mask, style) {
  if (Array.isArray(mask)) return svg("path", { class: "layer outline", d: pathOf(mask), ...stroked(style) });
  const extent = extentOf(item);
  const id = `edges-${definitions++}`;
  const stencil = svg("mask", { id }, svg("image", { ...extent, href: mask }));
  return svg("g", { class: "layer" }, stencil, svg("rect", { ...extent, fill: style.colour, mask: `url(#${id})` }));
}
