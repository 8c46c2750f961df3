import { type Command, InvalidArgumentError, Option } from "commander";
import type { SettingName } from "#lib/cluster/scheduler-api.ts";
import { cores, count, names, quantity, repeated, seconds, wholeNumber } from "../arguments.ts";
import { lazily, reporting } from "./action.ts";

const load = () => import("../commands/vc.ts");

type Flag = readonly [usage: string, description: string, parse: (text: string, earlier: never) => unknown];

const tokenCount = count(100_000);

const flags: Record<Exclude<SettingName, "tokenSize" | "connections" | "mirrorSources">, Flag> = {
  tokens: ["--tokens <n>", "guaranteed vertex slots; this many jobs run at once", tokenCount],
  maxTokens: ["--max-tokens <n>", "how far it may borrow idle tokens", tokenCount],
  maxRunningJobs: ["--max-running-jobs <n>", "run fewer jobs at once than it has tokens", tokenCount],
  maxQueuedJobs: ["--max-queued-jobs <n>", "with this many jobs waiting, refuse a further one", count(100_000)],
  queueTimeoutSeconds: ["--queue-timeout <time>", "how long a job may be queued", seconds(1)],
  startTimeoutSeconds: ["--start-timeout <time>", "how long a job may wait for pods or workers", seconds(1)],
  timeoutSeconds: ["--timeout <time>", "how long a job may run, unless it says otherwise", seconds(1)],
  maxTimeoutSeconds: ["--max-timeout <time>", "the most time that a job may ask for", seconds(1)],
  maxJoinGrowth: [
    "--max-join-growth <n>",
    "how many times its input a join may write; 0 sets no limit",
    wholeNumber(0, 1_000_000_000),
  ],
  storageQuota: ["--storage-quota <size>", "the most that its files, tables and trash hold", quantity],
  historySeconds: ["--history <time>", "how long the record of an ended job is kept", seconds(0)],
  reuseSeconds: ["--reuse <time>", "how long a result that its jobs share is kept for reuse", seconds(0)],
  readers: ["--readers <group>", "a group whose members sign in as readers; may be repeated", repeated],
  writers: ["--writers <group>", "the same for writers", repeated],
  admins: ["--admins <group>", "the same for admins", repeated],
  namespaces: ["--namespaces <names>", "the namespaces whose ScopeJobs it accepts, with commas between", names],
  "tokenSize.cpu": ["--token-cpu <cores>", "the cores of a vertex pod, such as 2 or 500m", cores],
  "tokenSize.memory": ["--token-memory <size>", "the memory of a vertex pod", quantity],
  "tokenSize.disk": ["--token-disk <size>", "the local disk of a vertex pod", quantity],
  warmPool: ["--warm-pool <n>", "vertex pods kept ready", wholeNumber(0, 100_000)],
  image: ["--image <image>", "the image of its pods", String],
  ttlSecondsAfterFinished: ["--ttl <time>", "how long a finished ScopeJob stays", seconds(0)],
};

/** Each setting with the option that gives it. */
export const settingOptions = Object.entries(flags).map(([setting, [usage, description, parse]]) => ({
  setting: setting as SettingName,
  option: new Option(usage, description).argParser((text, earlier) => parse(text, earlier as never)),
}));

function settingToUnset(text: string, earlier: readonly SettingName[] = []): SettingName[] {
  const found = settingOptions.find(({ setting, option }) => text === setting || text === option.name());
  if (found || text === "tokenSize") return [...earlier, found?.setting ?? "tokenSize"];
  throw new InvalidArgumentError(`Give one of ${settingOptions.map(({ option }) => option.name()).join(", ")}.`);
}

function withSettings(command: Command): Command {
  for (const { option } of settingOptions) command.addOption(option);
  return command;
}

export function declareVc(program: Command): void {
  const vc = program.command("vc").description("create, change and list virtual clusters");
  withSettings(reporting(vc, "create <name>", "create a virtual cluster")).action(lazily(load, "create"));
  withSettings(reporting(vc, "set <name>", "change a virtual cluster's settings"))
    .option(
      "--unset <setting>",
      "put a setting, such as max-tokens, back to its default; may be repeated",
      settingToUnset,
    )
    .action(lazily(load, "set"));
  reporting(vc, "show <name>", "show a virtual cluster's settings and use").action(lazily(load, "show"));
  reporting(vc, "list", "list the virtual clusters").action(lazily(load, "list"));
}
