/** The program's environment variables, read and combined as the Python extension and its debugger do. */
import { readFile } from "node:fs/promises";
import * as path from "node:path";
import { openSetting, UserError } from "./errors";
import { spell, withOneSpelling } from "./processes";

export type Inherited = Record<string, string | undefined>;
/** What differs from the inherited variables. `null` takes one away. */
export type Changes = Record<string, string | null>;

const SEARCH_PATHS = ["PATH", "PYTHONPATH"];
const ASSIGNMENT = /^\s*(?:export\s+)?(_*[a-zA-Z]\w*)\s*=\s*(.*?)\s*$/;

/** The launch configuration counts over the file, which may be missing. Search paths add up, the file's first. */
export async function programEnvironment(
  file: string | undefined,
  ofLaunch: Changes,
  inherited: Inherited,
): Promise<Changes> {
  const [given, outer] = [withOneSpelling(ofLaunch), withOneSpelling(inherited)];
  const ofFile = parse(file ? await read(file) : "", { ...outer, ...given });
  const changes = { ...ofFile, ...given };
  for (const name of SEARCH_PATHS.filter((each) => typeof changes[each] === "string")) {
    const folders = [ofFile[name], given[name], outer[name]].flatMap((list) =>
      list ? list.split(path.delimiter) : [],
    );
    changes[name] = [...new Set(folders)].join(path.delimiter);
  }
  return changes;
}

async function read(file: string): Promise<string> {
  const refusal = (cause: string) => new UserError(`${path.basename(file)} ${cause}`, openSetting("heatline.envFile"));
  const text = await readFile(file, "utf8").catch(({ code }: NodeJS.ErrnoException) => {
    // Some projects keep their virtual environment in a folder named .env.
    if (code === "ENOENT" || code === "EISDIR") {
      return "";
    }
    throw refusal(`cannot be read (${code}). Check its permissions, or name another file in heatline.envFile.`);
  });
  // A comment in another encoding does no harm.
  if (/\0|^[^#\n]*=.*\ufffd/m.test(text)) {
    throw refusal("is not in UTF-8. Save it in that encoding, or name another file in heatline.envFile.");
  }
  return text;
}

/** A `#` begins a comment only at the start of a line. `${NAME}` is an earlier entry, a known value, or else empty. */
function parse(text: string, known: Record<string, string | null | undefined>): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const line of text.split("\n")) {
    const [, name, written = ""] = ASSIGNMENT.exec(line) ?? [];
    if (name) {
      const quoted = /^(["'])(.*)\1$/.exec(written)?.[2];
      variables[spell(name)] = (quoted?.replaceAll("\\n", "\n") ?? written).replace(
        /\\\$|\$\{([a-zA-Z]\w*)\}/g,
        (_, other?: string) => (other ? variables[spell(other)] || known[spell(other)] || "" : "$"),
      );
    }
  }
  return variables;
}
