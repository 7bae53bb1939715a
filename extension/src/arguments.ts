import { parse } from "shell-quote";
import { UserError } from "./errors";

/** Split a line as a POSIX shell would. Nothing is expanded, since no shell runs the program. */
export function splitArguments(line: string): string[] {
  // In a Windows path the backslash is no escape character.
  const options = process.platform === "win32" ? { escape: "^" } : {};
  const refuse = (syntax: string): never => {
    throw new UserError(`${syntax} has no meaning, since no shell runs the program. Put it in single quotes.`);
  };
  return parse(line, (name) => (name ? refuse(`$${name}`) : "$"), options).map((word) => {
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
