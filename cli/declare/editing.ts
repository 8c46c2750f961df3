import { createRequire } from "node:module";
import { join } from "node:path";
import type { Command } from "commander";
import { parameter, wholeNumber } from "../arguments.ts";
import { lazily } from "./action.ts";

const load = async (): Promise<typeof import("../editing-main.ts")> =>
  createRequire(join(import.meta.dirname, "main.cjs"))("./editing.cjs");

export function declareEditing(program: Command): void {
  program
    .command("ui")
    .description("serve the console for a folder, on this machine only")
    .option("--port <n>", "the port, or 0 for any (default: 7071, or any if that is taken)", wholeNumber(0, 65_535))
    .action(lazily(load, "ui"));
  program
    .command("lsp")
    .description("run a language server for an editor, on standard input and output")
    .option("--param <name=value>", "a value for scripts that take this parameter; may be repeated", parameter)
    .option("--stdio", "accepted for editors that pass it")
    .action(lazily(load, "lsp"));
}
