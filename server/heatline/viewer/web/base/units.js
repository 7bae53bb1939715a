// How figures are written. Times, bytes, shares and counts read as in `heatline.present`.

export const NOT_MEASURED = "not measured";
/** By which floats that make up a whole may fall short of it. */
const SUMMING_ERROR = 1e-9;

/** @param {number} value */
export function seconds(value) {
  if (value === 0) return "0 s";
  if (value < 0.0005) return "<1 ms";
  if (value < 0.9995) return `${fixed(value * 1000, 0)} ms`;
  return `${fixed(value, value < 99.95 ? 1 : 0)} s`;
}

/** @param {number} value */
export function bytes(value) {
  if (value < 999.5) return `${fixed(value, 0)} B`;
  const units = ["KB", "MB", "GB", "TB"];
  let size = value / 1024;
  for (; size >= 999.5 && units.length > 1; units.shift()) size /= 1024;
  return `${fixed(size, size < 9.95 ? 1 : 0)} ${units[0]}`;
}

/**
 * Only nothing is written as 0%, and only all as 100%.
 * @param {number} part
 * @param {number} whole
 */
export function share(part, whole) {
  const fraction = whole ? part / whole : 0;
  if (fraction > 0 && fraction <= 0.005) return "<1%";
  return fraction >= 0.995 && fraction < 1 - SUMMING_ERROR ? ">99%" : `${fixed(fraction * 100, 0)}%`;
}

/**
 * To three digits, for device operations, which are often far shorter than a millisecond.
 * @param {number} value
 */
export function microseconds(value) {
  const [size, unit] = value < 999.5 ? [value, "µs"] : value < 999_500 ? [value / 1e3, "ms"] : [value / 1e6, "s"];
  const rounded = Number(fixed(Math.min(size, 100), 3));
  return `${size >= 99.95 ? fixed(size, 0) : Number(fixed(rounded, rounded < 1 ? 3 : rounded < 10 ? 2 : 1))} ${unit}`;
}

/**
 * Such as 1.2 G, for parameters and operations.
 * @param {number} value
 */
export function magnitude(value) {
  const power = Math.min(Math.floor(Math.log10(Math.max(value / 0.9995, 1)) / 3), 5);
  return power ? `${(value / 1000 ** power).toPrecision(3)} ${"kMGTP"[power - 1]}` : fixed(value, 0);
}

/**
 * @param {number} epochSeconds 0 if it is not known
 * @param {"short" | "medium"} timeStyle
 */
export function date(epochSeconds, timeStyle = "short") {
  const format = /** @type {const} */ ({ dateStyle: "medium", timeStyle });
  return epochSeconds > 0 ? new Date(epochSeconds * 1000).toLocaleString(undefined, format) : null;
}

/**
 * A time with enough digits to tell it from one that is `step` later, in the unit that suits `size`.
 * @param {number} value
 * @param {number} step
 * @param {number} size
 */
export function moment(value, step, size) {
  if (!step || !size) return `${value} s`;
  const [scale, unit] = size >= 1 ? [1, "s"] : size >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  const digits = Math.ceil(-Math.log10(step * scale) - 1e-9);
  return `${fixed(value * scale, Math.min(Math.max(digits, 0), 9))} ${unit}`;
}

/**
 * @param {number} number
 * @param {string} [noun] in the singular
 */
export function count(number, noun) {
  const plural = `${noun?.replace(/(?<![aeiou])y$/, "ie").replace(/(s|x|ch|sh)$/, "$1e")}s`;
  return noun ? `${fixed(number, 0)} ${number === 1 ? noun : plural}` : fixed(number, 0);
}

/**
 * Rounds an exact tie to the even digit, as Python does.
 * @param {number} value
 * @param {number} digits
 */
function fixed(value, digits) {
  const scaled = value * 10 ** digits;
  const roundsDown = Number.isInteger(value * 2 ** (digits + 1)) && scaled % 2 === 0.5;
  const text = (roundsDown ? Math.floor(scaled) / 10 ** digits : value).toFixed(digits);
  return text.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}
