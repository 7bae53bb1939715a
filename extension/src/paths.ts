/** Compare paths as the system does. On Windows, VS Code writes `c:\Work` where the server may write `C:/work`. */
import * as path from "node:path";

export const isSamePath = (one: string, other: string) => path.relative(one, other) === "";

/** The way from a folder to what is in it, which is empty for the folder itself. */
export function placeIn(folder: string, file: string): string | undefined {
  const way = path.relative(folder, file);
  return way.split(path.sep)[0] === ".." || path.isAbsolute(way) ? undefined : way;
}
