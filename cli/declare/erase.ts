import type { Command } from "commander";
import { duration, repeated, single } from "../arguments.ts";
import { lazily, reporting } from "./action.ts";

export function declareErase(program: Command): void {
  reporting(program, "erase", "delete some subjects' rows for good, with every old copy that Orrery holds")
    .requiredOption("--column <name>", "the column that names a row's subject", single)
    .requiredOption(
      "--subjects <file>",
      "a local file with a subject a line, or CSV with that column; - is stdin",
      single,
    )
    .option("--table <name>", "a table to erase from; may be repeated", repeated)
    .option("--stream <path>", "a structured stream, or a folder of them; may be repeated", repeated)
    .option("--grace <time>", "how long running jobs may read old copies (default: 6h, and 0s in a folder)", duration)
    .option("--dry-run", "only count the rows, and say what would go")
    .action(lazily(() => import("../commands/erase.ts"), "erase"));
}
