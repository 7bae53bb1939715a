import { parse } from "shell-quote";
import { UserError } from "./errors";

/** Split a line as a POSIX shell would. Nothing is expanded, since no shell runs the program. */
export function splitArguments(line: string): string[] {
  // In a Windows path the backslash is no escape character.
  const mark = process.platform === "win32" ? "^" : "\\";
  const refuse = (syntax: string): never => {
    throw new UserError(`${syntax} has no meaning, since no shell runs the program. Put it in single quotes.`);
  };
  // The library would drop a quote that is not closed, and begin a comment in the middle of a word.
  const pieces = new RegExp(`\\${mark}.|'[^']*'|"(?:\\${mark}.|[^"\\${mark}])*"|['"]|(?<=\\S)#`, "gs");
  const checked = line.replace(pieces, (piece) => {
    if (piece === "'" || piece === '"') {
      throw new UserError(`A ${piece} is not closed. Close it, or put it in the other kind of quotes.`);
    }
    return piece === "#" ? "'#'" : piece;
  });
  return parse(checked, (name) => (name ? refuse(`$${name}`) : "$"), { escape: mark }).map((word) => {
    if (typeof word === "string") {
      return word;
    }
    return "pattern" in word ? word.pattern : refuse("op" in word ? word.op : "#");
  });
}

/** Without an escape character, so that `splitArguments` undoes it on every system. */
export function quoteArgument(word: string): string {
  return `'${word.replaceAll("'", `'"'"'`)}'`;
}
