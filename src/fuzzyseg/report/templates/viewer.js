"use strict";
// The viewer that both pages share: a scan at full resolution, with outlines, zoom, greys, a scale and slices.

const SVG = "http://www.w3.org/2000/svg";
const MOST_ZOOM = 32;
// A press that moves further than this, in pixels of the screen, is a drag.
const STEADY = 4;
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

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const pathOf = (polygons) => polygons.map((polygon) => `M${polygon.join(" ")}Z`).join("");
const extentOf = ({ shape }) => ({ x: -0.5, y: -0.5, width: shape[1], height: shape[0], preserveAspectRatio: "none" });
const stroked = (style) => ({ stroke: style.colour, "stroke-dasharray": style.dashes.map((dash) => 1.5 * dash).join(" ") });

/** A mask is a list of polygons, or the address of an edge map. */
function drawMask(item, mask, style) {
  if (Array.isArray(mask)) return svg("path", { class: "layer outline", d: pathOf(mask), ...stroked(style) });
  const id = `edges-${definitions++}`;
  const stencil = svg("mask", { id }, svg("image", { ...extentOf(item), href: mask }));
  return svg("g", { class: "layer" }, stencil, svg("rect", { ...extentOf(item), fill: style.colour, mask: `url(#${id})` }));
}

/** Its panes all show the same part of one picture. Their units are its pixels, with whole numbers at the centres. */
class Viewer {
  /** `onPoint` gets the pixel of a click that was no drag, and `onSlice` the slice that is asked for. */
  constructor({ onPoint, onSlice }) {
    this.onPoint = onPoint;
    const slider = (name, min, max, step, value) => html("input", { type: "range", className: name, min, max, step, value });
    this.brightness = slider("brightness", -1, 1, 0.02, 0);
    this.contrast = slider("contrast", -1.5, 2, 0.02, 0);
    this.slice = slider("slice", 0, 0, 1, 0);
    this.brightness.oninput = this.contrast.oninput = () => this.place();
    this.slice.oninput = () => onSlice(Number(this.slice.value));
    this.sliceName = html("span");
    this.slices = html("label", { className: "slices", hidden: true }, this.sliceName, this.slice);
    const button = (text, ariaLabel, onclick) => html("button", { type: "button", ariaLabel, title: ariaLabel, onclick }, text);
    this.panes = html("div", { className: "panes" });
    this.element = html("div", { className: "scan" }, this.panes, html(
      "div",
      { className: "tools" },
      button("+", "Zoom in", () => this.zoomBy(1.5)),
      button("−", "Zoom out", () => this.zoomBy(1 / 1.5)),
      html("label", {}, "Brightness", this.brightness),
      html("label", {}, "Contrast", this.contrast),
      button("Reset", "Reset the view", () => this.reset()),
      this.slices,
    ));
    new ResizeObserver(() => this.place()).observe(this.panes);
  }

  reset() {
    this.brightness.value = this.contrast.value = 0;
    this.zoomBy(0);
  }

  say(text) {
    this.item = null;
    this.slices.hidden = true;
    this.panes.replaceChildren(html("p", { className: "notice" }, text));
  }

  /** Each pane has `layers` and perhaps a `title`. The zoom stays while `stack.id` does. */
  show(item, panes, stack) {
    if (stack.id !== this.stack || !this.item) [this.zoom, this.centre] = [1, [0, 0]];
    [this.item, this.stack] = [item, stack.id];
    this.slices.hidden = stack.count < 2;
    Object.assign(this.slice, { max: stack.count - 1, value: stack.at });
    this.sliceName.textContent = `Slice ${stack.at + 1} of ${stack.count}`;
    this.panes.replaceChildren(...panes.map(({ title, layers }) => {
      const picture = svg("image", { ...extentOf(item), href: item.picture });
      const frame = svg("svg", { class: "picture", preserveAspectRatio: "none", role: "img", "aria-label": "The scan with its outlines" }, picture, ...layers);
      this.listen(frame);
      return html("div", { className: "pane" }, frame, html("span", { className: "title" }, ...(title ?? [])), html("span", { className: "scale" }));
    }));
    this.place();
  }

  listen(frame) {
    const pixelAt = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(frame.getScreenCTM().inverse());
    let press = null;
    frame.onpointerdown = (event) => {
      if (event.button !== 0) return;
      press = { x: event.clientX, y: event.clientY, held: pixelAt(event), dragged: false };
      frame.setPointerCapture(event.pointerId);
    };
    frame.onpointermove = (event) => {
      if (!press || !(press.dragged ||= Math.hypot(event.clientX - press.x, event.clientY - press.y) > STEADY)) return;
      const now = pixelAt(event);
      this.centre = [this.centre[0] + press.held.x - now.x, this.centre[1] + press.held.y - now.y];
      this.place();
    };
    frame.onpointerup = frame.onpointercancel = (event) => {
      const [x, y] = [Math.round(pixelAt(event).x), Math.round(pixelAt(event).y)];
      const clicked = press && !press.dragged && event.type === "pointerup";
      press = null;
      if (clicked && x >= 0 && y >= 0 && x < this.item.shape[1] && y < this.item.shape[0]) this.onPoint?.(x, y);
    };
    frame.addEventListener("wheel", (event) => {
      // With nothing left to zoom out of, the wheel scrolls the page again.
      if (this.zoom === 1 && event.deltaY > 0) return;
      event.preventDefault();
      const { x, y } = pixelAt(event);
      this.zoomBy(event.deltaY < 0 ? 1.2 : 1 / 1.2, [x, y]);
    }, { passive: false });
  }

  zoomBy(factor, fixed = this.centre) {
    if (!this.item) return;
    const zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    this.centre = this.centre.map((at, axis) => fixed[axis] + ((at - fixed[axis]) * this.zoom) / zoom);
    this.zoom = zoom;
    this.place();
  }

  place() {
    if (!this.item) return;
    const { shape: [rows, columns], spacing } = this.item;
    const aspect = spacing ? spacing[0] / spacing[1] : this.item.aspect;
    // So many panes across that the pictures are largest.
    const [count, whole] = [this.panes.children.length, this.panes.getBoundingClientRect()];
    const scales = Array.from({ length: count }, (_, less) => Math.min(whole.width / (less + 1) / columns, whole.height / Math.ceil(count / (less + 1)) / rows / aspect));
    this.panes.style.setProperty("--columns", scales.indexOf(Math.max(...scales)) + 1);
    for (const pane of this.panes.children) {
      const [frame, , scale] = pane.children;
      const { width, height } = pane.getBoundingClientRect();
      if (!width || !height) continue;
      const perColumn = this.zoom * Math.min(width / columns, height / rows / aspect);
      const spans = [width / perColumn, height / perColumn / aspect];
      this.centre = [columns, rows].map((side, axis) => {
        const slack = Math.max(side - spans[axis], 0) / 2;
        return clamp(this.centre[axis], side / 2 - 0.5 - slack, side / 2 - 0.5 + slack);
      });
      frame.setAttribute("viewBox", [...this.centre.map((at, axis) => at - spans[axis] / 2), ...spans].join(" "));
      frame.firstChild.style.filter = `brightness(${4 ** this.brightness.value}) contrast(${2 ** this.contrast.value})`;
      const perUnit = perColumn / (spacing?.[1] ?? 1);
      const decade = 10 ** Math.floor(Math.log10(width / 4 / perUnit));
      const length = decade * [5, 2, 1].find((step) => step === 1 || step * decade * perUnit <= width / 4);
      scale.style.width = `${length * perUnit}px`;
      scale.textContent = `${Number(length.toPrecision(1))} ${spacing ? "mm" : "pixels"}`;
    }
  }
}
