import { h } from "./dom.js";

const KEYWORDS =
  "and as assert async await break class continue def del elif else except finally for from global if import in is " +
  "lambda nonlocal not or pass raise return try while with yield";
const TOKEN = new RegExp(
  [
    "(?<comment>#.*)",
    String.raw`(?<string>(?:\b[rbfutRBFUT]{1,2})?(?:(?<triple>"""|''')(?:\\[^]|[^\\])*?(?:\k<triple>|$)|` +
      String.raw`"(?:\\[^]|[^"\\\n])*"?|'(?:\\[^]|[^'\\\n])*'?))`,
    String.raw`(?<keyword>\b(?:${KEYWORDS.replaceAll(" ", "|")})\b)`,
    String.raw`(?<number>\b(?:\d[\w.]*|True|False|None)\b)`,
    String.raw`(?<call>\b\w+(?=\())`,
  ].join("|"),
  "g",
);
const KINDS = ["comment", "string", "keyword", "number", "call"];
const LONGEST_LINE = 500;

/** @typedef {[kind: string | undefined, text: string][]} Tokens */

/**
 * The tokens of each line of some Python.
 * @param {string[]} lines
 */
export function tokenize(lines) {
  const source = lines.join("\n");
  /** @type {Tokens[]} */
  const tokens = [[]];
  const add = (/** @type {string | undefined} */ kind, /** @type {string} */ text) => {
    for (const [index, piece] of text.split("\n").entries()) {
      if (index) tokens.push([]);
      if (piece) tokens[tokens.length - 1].push([kind, piece]);
    }
  };
  let done = 0;
  for (const match of source.matchAll(TOKEN)) {
    const kind = KINDS.find((name) => match.groups?.[name] !== undefined);
    add(undefined, source.slice(done, match.index));
    add(kind, match[0]);
    done = match.index + match[0].length;
  }
  add(undefined, source.slice(done));
  return tokens;
}

/** @param {Tokens} tokens */
export function code(tokens) {
  const pieces = [];
  let room = LONGEST_LINE;
  for (const [kind, text] of tokens) {
    const shown = text.length > room ? `${text.slice(0, room)}…` : text;
    pieces.push(kind ? h("span", kind, shown) : shown);
    room -= text.length;
    if (room < 0) break;
  }
  return h("code", "python", pieces);
}

/**
 * One line, out of its context.
 * @param {string} text
 */
export function snippet(text) {
  return code(tokenize([text.trim()])[0]);
}
