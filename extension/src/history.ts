import * as path from "node:path";
import type { Memento } from "vscode";
import { isSamePath, placeIn } from "./paths";
import type { PreparedRun } from "./protocol";
import { describeArguments, describeTarget, type Target } from "./targets";

const KEY = "recentTargets";
const BY_PROFILE = "targetsByProfile";
const ARGUMENTS = "argumentsById";
const MOST_TARGETS = 10;
const MOST_ARGUMENTS = 100;

/** The programs that were profiled in this workspace, the latest first. A profile itself holds no arguments. */
export class History {
  constructor(private readonly state: Pick<Memento, "get" | "update">) {}

  get targets(): Target[] {
    return this.state.get<Target[]>(KEY) ?? [];
  }

  /** What was run for the profile at this path, if it was made from this window. */
  targetOf(profile: string): Target | undefined {
    return Object.entries(this.byProfile).findLast(([known]) => isSamePath(known, profile))?.[1];
  }

  argumentsOf(id: string | null): string | undefined {
    return this.arguments.find(([known]) => known === id)?.[1];
  }

  async noteRun({ profilePath, argumentsId }: PreparedRun, target: Target): Promise<void> {
    await this.state.update(BY_PROFILE, { ...this.byProfile, [profilePath]: target });
    if (argumentsId) {
      const others = this.arguments.filter(([id]) => id !== argumentsId);
      await this.state.update(
        ARGUMENTS,
        [[argumentsId, describeArguments(target)], ...others].slice(0, MOST_ARGUMENTS),
      );
    }
  }

  async add(target: Target): Promise<void> {
    const identify = (each: Target) => JSON.stringify([each.kind, each.root, describeTarget(each)]);
    const others = this.targets.filter((each) => identify(each) !== identify(target));
    await this.state.update(KEY, [target, ...others].slice(0, MOST_TARGETS));
  }

  /** Of a file, or of a folder with all that is in it. */
  async followRename(from: string, to: string): Promise<void> {
    const moved = (target: Target) => afterRename(target, from, to);
    const byProfile = Object.entries(this.byProfile).map(([profile, target]) => [profile, moved(target)]);
    await this.state.update(KEY, this.targets.map(moved));
    await this.state.update(BY_PROFILE, Object.fromEntries(byProfile));
  }

  private get byProfile(): Record<string, Target> {
    return this.state.get<Record<string, Target>>(BY_PROFILE) ?? {};
  }

  private get arguments(): Array<[id: string, text: string]> {
    return this.state.get<Array<[string, string]>>(ARGUMENTS) ?? [];
  }
}

export function afterRename(target: Target, from: string, to: string): Target {
  const { file } = target;
  const place = file && placeIn(from, file);
  if (!file || place === undefined) {
    return target;
  }
  const now = path.join(to, place);
  // The lens above a test names its file in the arguments.
  const inLine = target.kind === "module" && { argumentLine: target.argumentLine.replaceAll(file, () => now) };
  return { ...target, ...inLine, file: now };
}
