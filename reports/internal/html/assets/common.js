// What both pages need: their data, elements, numbers as text, and the theme.
"use strict";

/** @returns {Promise<unknown>} */
function unpackData() {
  const packed = atob(byId("data").textContent);
  const bytes = new Uint8Array(packed.length).map((_, i) => packed.charCodeAt(i));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Strings become text nodes, so a name from the traced program is never read as HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * @param {string} key Finds the button again after the page is redrawn.
 * @param {() => void} action
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
function button(key, action, attributes, ...children) {
  const made = element("button", { type: "button", "data-key": key, ...attributes }, ...children);
  made.addEventListener("click", action);
  return made;
}

/**
 * Keeps the control that is in use focused, and where it was on the screen.
 * @param {() => void} redraw
 */
function keepingPlace(redraw) {
  const key = document.activeElement?.getAttribute("data-key");
  const top = document.activeElement?.getBoundingClientRect().top ?? 0;
  redraw();
  const again = key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (again instanceof HTMLElement) {
    again.focus({ preventScroll: true });
    scrollBy(0, again.getBoundingClientRect().top - top);
  }
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} value
 */
function sumOf(items, value) {
  return items.reduce((sum, item) => sum + value(item), 0);
}

/**
 * @template T
 * @param {T[]} items Must not be empty.
 * @param {(item: T) => number} value
 * @returns {T} The first item with the largest value.
 */
function largest(items, value) {
  return items.reduce((best, item) => (value(item) > value(best) ? item : best));
}

/**
 * @template T
 * @param {T[]} items
 * @param {number} most
 * @returns {T[][]} At most so many runs of neighbours.
 */
function chunks(items, most) {
  const size = Math.ceil(items.length / most) || 1;
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

const sizeUnits = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/** Numbers read as in the other reports, whose code is in the Go package text. */
const format = {
  /** @param {number} n */
  count: (n) => Math.round(n).toLocaleString("en"),
  /** @param {number} n @param {string} noun */
  plural: (n, noun) => `${format.count(n)} ${noun}${n === 1 ? "" : "s"}`,
  /** @param {number} time */
  duration: (time) => (time === 0 ? "0 s" : scaled(time, 1000, ["ns", "µs", "ms", "s"])),
  /** @param {number} bytes @param {number} unknown Counts the transfers of unknown size, which bytes leave out. */
  bytes: (bytes, unknown = 0) => {
    if (unknown > 0 && bytes === 0) return "unknown";
    return (unknown > 0 ? "≥" : "") + scaled(bytes, 1024, sizeUnits);
  },
  /** @param {number} bytes @param {number} time */
  rate: (bytes, time) => `${scaled(bytes / (time / 1e9), 1024, sizeUnits)}/s`,
  /** @param {number} part @param {number} whole */
  percent: (part, whole) => {
    if (whole === 0) return "-";
    const share = (100 * part) / whole;
    if (share > 0 && share < 1) return "<1%";
    return share > 99 && share < 100 ? ">99%" : `${fixed(share, 0)}%`;
  },
  /** @param {boolean} estimated @param {string} figure */
  mark: (estimated, figure) => (estimated && figure ? `~${figure}` : figure),
};

/**
 * Rounds as Go does: a value that lies exactly half way goes to the even digit.
 * @param {number} value
 * @param {number} digits
 */
function fixed(value, digits) {
  const exact = value.toFixed(40);
  const kept = exact.slice(0, exact.indexOf(".") + digits + 1);
  const isEvenTie = /^50*$/.test(exact.slice(kept.length)) && /[02468]\.?$/.test(kept);
  return (isEvenTie ? Number(kept) : value).toFixed(digits);
}

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= (unit === 0 ? step : 1000) - 0.5 && unit < units.length - 1; unit++) value /= step;
  const size = Math.abs(value);
  return `${unit === 0 || size >= 99.95 ? format.count(value) : fixed(value, size >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

/** @type {Record<string, string>} A chart asks for a colour thousands of times. */
let themeColours = {};

/** @param {string} name A colour of page.css, in the current theme. */
function colour(name) {
  return (themeColours[name] ??= getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
}

/**
 * The theme follows the system's until its button is pressed.
 * @param {() => void} redraw Charts hold their colours, so a new theme draws them again.
 */
function followTheme(redraw) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const use = (/** @type {boolean} */ dark) => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light theme" : "Dark theme";
    themeColours = {};
    redraw();
  };
  system.addEventListener("change", () => use(system.matches));
  byId("theme").addEventListener("click", () => use(document.documentElement.dataset.theme !== "dark"));
  use(system.matches);
  document.querySelector("main")?.removeAttribute("aria-busy");
}
