// A canvas to pan and zoom. A tool says what clicks and drags mean.

import { h } from "../shell/dom.js";

const [DRAG_FROM_PX, MARGIN_PX, MOST_SCALE, GLIDE_MS, KEY_STEP_PX] = [4, 12, 24, 220, 80];

/**
 * Positions are in the scene's pixels. Its owner sets `paint(context)`, which draws in CSS pixels.
 * `tool()` gives {cursor(), click(point), box(bounds)}; with `box`, a drag draws and doesn't pan.
 */
export class Viewer {
  camera = { x: 0, y: 0, scale: 1 };
  scene = [1, 1];
  width = 0;
  height = 0;
  pointer = null;
  box = null;
  #pointers = new Map();
  #press = null;
  #frame = 0;
  #glide = null;
  #isFitted = true;

  constructor(tool) {
    this.tool = tool;
    const label = "The scene. Arrow keys pan, plus and minus zoom, and Enter clicks the middle.";
    this.canvas = h("canvas", { tabIndex: 0, role: "application", "aria-label": label });
    new ResizeObserver(() => this.#resize()).observe(this.canvas);
    this.canvas.onpointerdown = (event) => this.#down(event);
    this.canvas.onpointermove = (event) => this.#move(event);
    this.canvas.onpointerup = this.canvas.onpointercancel = (event) => this.#up(event);
    this.canvas.onpointerleave = () => ((this.pointer = null), this.redraw());
    this.canvas.onkeydown = (event) => this.#key(event);
    this.canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  toScreen(x, y) {
    const { scale } = this.camera;
    return [(x - this.camera.x) * scale + this.width / 2, (y - this.camera.y) * scale + this.height / 2];
  }

  toScene(left, top) {
    const { x, y, scale } = this.camera;
    return { x: x + (left - this.width / 2) / scale, y: y + (top - this.height / 2) / scale };
  }

  /** A window of the scene as [left, top, width, height] on the screen. */
  rect([col, row, width, height]) {
    return [...this.toScreen(col, row), width * this.camera.scale, height * this.camera.scale];
  }

  get bounds() {
    const [from, to] = [this.toScene(0, 0), this.toScene(this.width, this.height)];
    return [from.x, from.y, to.x, to.y];
  }

  get #wholeScale() {
    const [width, height] = this.scene;
    return Math.min((this.width - 2 * MARGIN_PX) / width, (this.height - 2 * MARGIN_PX) / height);
  }

  show(scene) {
    this.scene = scene;
    this.fit(false);
  }

  fit(glide = true) {
    if (this.width) this.moveTo({ x: this.scene[0] / 2, y: this.scene[1] / 2, scale: this.#wholeScale }, glide);
    this.#isFitted = true;
  }

  moveTo(camera, glide = true) {
    const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
    const to = {
      x: clamp(camera.x, 0, this.scene[0]),
      y: clamp(camera.y, 0, this.scene[1]),
      scale: this.#allowed(camera.scale),
    };
    const glides = glide && !matchMedia("(prefers-reduced-motion)").matches;
    this.#glide = glides ? { from: this.camera, to, start: performance.now() } : null;
    if (!glides) this.camera = to;
    this.#isFitted = false;
    this.redraw();
  }

  /** Zoom about a place on the screen, or with a glide about the middle. */
  zoom(factor, left, top) {
    const base = this.#glide?.to ?? this.camera;
    const scale = this.#allowed(base.scale * factor);
    if (left == null) return this.moveTo({ ...base, scale });
    const { x, y } = this.toScene(left, top);
    this.moveTo({ x: x - (left - this.width / 2) / scale, y: y - (top - this.height / 2) / scale, scale }, false);
  }

  redraw() {
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  #allowed(scale) {
    return Math.min(Math.max(scale, this.#wholeScale / 2), Math.max(MOST_SCALE, this.#wholeScale));
  }

  #draw() {
    this.#frame = 0;
    if (!this.width) return;
    if (this.#glide) this.#advance();
    const context = this.canvas.getContext("2d");
    const density = this.canvas.width / this.width;
    context.reset();
    context.scale(density, density);
    this.canvas.style.cursor = this.#press?.moved && !this.box ? "grabbing" : this.tool().cursor();
    this.paint(context);
  }

  #advance() {
    const { from, to, start } = this.#glide;
    const eased = 1 - (1 - Math.min((performance.now() - start) / GLIDE_MS, 1)) ** 3;
    const between = (key) => from[key] + (to[key] - from[key]) * eased;
    this.camera = { x: between("x"), y: between("y"), scale: between("scale") };
    if (eased < 1) this.redraw();
    else this.#glide = null;
  }

  #resize() {
    const { clientWidth, clientHeight } = this.canvas;
    if (!clientWidth) return;
    [this.width, this.height] = [clientWidth, clientHeight];
    this.canvas.width = Math.round(clientWidth * devicePixelRatio);
    this.canvas.height = Math.round(clientHeight * devicePixelRatio);
    if (this.#isFitted) this.fit(false);
    this.#draw();
  }

  #pan(across, down, glide = false) {
    const { x, y, scale } = this.camera;
    this.moveTo({ x: x + across / scale, y: y + down / scale, scale }, glide);
  }

  #down({ button, pointerId, offsetX, offsetY }) {
    if (button > 1) return;
    this.canvas.setPointerCapture(pointerId);
    this.#pointers.set(pointerId, [offsetX, offsetY]);
    this.#press = { at: [offsetX, offsetY], moved: this.#pointers.size > 1 || button === 1 };
  }

  #move({ pointerId, offsetX: left, offsetY: top }) {
    const [last, press] = [this.#pointers.get(pointerId), this.#press];
    if (last) press.moved ||= Math.hypot(left - press.at[0], top - press.at[1]) > DRAG_FROM_PX;
    if (last && press.moved) {
      const other = [...this.#pointers].find(([id]) => id !== pointerId)?.[1];
      const span = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
      if (other) this.zoom(span([left, top]) / span(last), ...other);
      else if (this.tool().box) this.box = [this.toScene(...press.at), this.toScene(left, top)];
      else this.#pan(last[0] - left, last[1] - top);
      this.#pointers.set(pointerId, [left, top]);
    }
    this.pointer = last && press.moved ? null : this.toScene(left, top);
    this.redraw();
  }

  #up({ type, pointerId, offsetX, offsetY }) {
    if (!this.#pointers.delete(pointerId) || this.#pointers.size) return;
    const [{ moved }, box] = [this.#press, this.box];
    this.#press = this.box = null;
    this.redraw();
    if (type === "pointercancel") return;
    if (box) this.tool().box?.(box.flatMap(({ x, y }) => [x, y]));
    else if (!moved) this.tool().click?.(this.toScene(offsetX, offsetY));
  }

  #wheel(event) {
    event.preventDefault();
    // A pinch on a touchpad comes as small steps with Ctrl; some mice count in lines.
    const steps = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    this.zoom(2 ** (-Math.min(Math.max(steps, -200), 200) / 300), event.offsetX, event.offsetY);
  }

  #key(event) {
    const action = {
      ArrowLeft: () => this.#pan(-KEY_STEP_PX, 0, true),
      ArrowRight: () => this.#pan(KEY_STEP_PX, 0, true),
      ArrowUp: () => this.#pan(0, -KEY_STEP_PX, true),
      ArrowDown: () => this.#pan(0, KEY_STEP_PX, true),
      "+": () => this.zoom(2),
      "=": () => this.zoom(2),
      "-": () => this.zoom(0.5),
      Enter: () => this.tool().click?.(this.toScene(this.width / 2, this.height / 2)),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}
