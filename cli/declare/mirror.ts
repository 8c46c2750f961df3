import type { Command } from "commander";
import { InvalidArgumentError } from "commander";
import { leastBytesPerSecond, mostIntervalSeconds } from "#lib/mirror/limits.ts";
import { byteCount, duration, single } from "../arguments.ts";
import { lazily, reporting } from "./action.ts";

const load = () => import("../commands/mirror.ts");

function rate(text: string): number {
  const value = byteCount(text.replace(/\/s$/, ""));
  if (value >= leastBytesPerSecond) return value;
  throw new InvalidArgumentError("Give bytes a second, such as 20MB, of at least 64KB.");
}

function interval(text: string): number {
  const ms = duration(text);
  if (ms >= 10 && ms <= 1000 * mostIntervalSeconds) return ms;
  throw new InvalidArgumentError("Give a time from 10ms to 1d.");
}

export function declareMirror(program: Command): void {
  const mirror = program.command("mirror").description("keep a copy of a folder or database in another cluster");
  reporting(mirror, "run <name>", "copy what changes until interrupted; the word run may be left out", {
    isDefault: true,
  })
    .requiredOption("--to <url>", "the far side's frontend, with a writer's token in ORRERY_TO_TOKEN", single)
    .option("--to-vc <name>", "its virtual cluster (default: the token's own)", single)
    .option("--folder <path>", "mirror this folder", single)
    .option("--into <path>", "the folder on the far side (default: the same)", single)
    .option("--database <name>", "mirror this database, in the same commits", single)
    .option("--all", "mirror every file and database")
    .option("--rate <size>", "send at most this many bytes a second, such as 20MB", rate)
    .option("--interval <time>", "how often to look for changes (default: 1s)", interval)
    .option("--once", "catch up, and end")
    .action(lazily(load, "run"));
  reporting(mirror, "list", "list the mirrors that write or read a virtual cluster, with their lag").action(
    lazily(load, "list"),
  );
  reporting(mirror, "stop <name>", "on the far side: end a mirror for good, and make its copy writable").action(
    lazily(load, "stop"),
  );
}
