// Loads the user's modules, and runs their code under the watchdog's eye.

import { createRequire } from "node:module";
import { inspect } from "node:util";
import { compileFunction } from "node:vm";
import { present } from "#lib/errors/assert.ts";
import { badUserValue, userCodeThrew } from "#lib/errors/codes/user-code.ts";
import { OrreryError } from "#lib/errors/error.ts";
import { readPackage, sourceMapComment } from "#lib/user-code/package.ts";
import type { ExportRef, JobCode } from "#lib/user-code/plan.ts";
import { builtInModule } from "#lib/user-code/plan.ts";
import { moduleScheme, pulseCells } from "../protocol.ts";
import { Misfit } from "../values/sinks.ts";
import * as builtIns from "./built-ins.ts";
import { inspection, pauseBeforeModule } from "./inspection.ts";

export const pulse = new Int32Array(new SharedArrayBuffer(8));
const defaultTimeoutSeconds = 30;
const loaded = new Map<string, Record<string, unknown>>([[builtInModule, builtIns]]);

export function step(): void {
  pulse[0] = (pulse[0] as number) + 1;
}

/** The watchdog counts the time until `leave`. */
export function enter(timeoutSeconds: number): void {
  step();
  pulse[pulseCells.patienceSeconds] = inspection.isOn ? 0 : timeoutSeconds;
}

export function leave(): void {
  pulse[pulseCells.patienceSeconds] = 0;
}

export function shown(value: unknown): string {
  return inspect(value, { breakLength: Infinity, maxStringLength: 200, maxArrayLength: 20, depth: 3 })
    .replaceAll("PreciseDate ", "")
    .slice(0, 2000);
}

/** The first fault of the running attempt. The kernel passes on only its text. */
export const fault: { error?: OrreryError | undefined; stack?: string | undefined } = {};

/** `circumstance` says what the code was working on. */
export function blame(thrown: unknown, name: string, circumstance: string): OrreryError {
  const what = thrown instanceof Error ? `${thrown.name}: ${thrown.message.slice(0, 2000)}` : shown(thrown);
  const error =
    thrown instanceof OrreryError
      ? thrown
      : thrown instanceof Misfit
        ? badUserValue(`${name} gave ${shown(thrown.value)}, not ${thrown.expected}${circumstance}`)
        : userCodeThrew(`${name} threw ${what}${circumstance}`);
  if (!fault.error && error === thrown && error.code === badUserValue.code) error.message += circumstance;
  if (!fault.error) Object.assign(fault, { error, stack: thrown instanceof Error ? thrown.stack : undefined });
  return error;
}

function load(digest: string, { modules }: JobCode): Record<string, unknown> {
  const module = { exports: {} };
  const { code, sourceMap } = readPackage(present(modules[digest], "a module"), "a module");
  // Long enough for any module to set itself up.
  enter(defaultTimeoutSeconds);
  try {
    const text = inspection.isOn ? code + sourceMapComment(sourceMap) : code;
    const run = compileFunction(text, ["module", "exports", "require", "__dirname", "__filename"], {
      filename: moduleScheme + digest,
    });
    if (inspection.isOn) pauseBeforeModule();
    run(module, module.exports, createRequire(`${process.cwd()}/`), ".", "module.js");
  } catch (thrown) {
    throw blame(thrown, "a module", ", while it was loaded");
  } finally {
    leave();
  }
  loaded.set(digest, module.exports);
  return module.exports;
}

export interface UserValue<T> {
  readonly value: T;
  readonly timeoutSeconds: number;
}

export function exported<T>({ module, name }: ExportRef, code: JobCode): UserValue<T> {
  const { timeoutSeconds: asked, [name]: value } = loaded.get(module) ?? load(module, code);
  const timeoutSeconds =
    typeof asked === "number" && asked > 0 ? Math.min(Math.ceil(asked), 2 ** 21) : defaultTimeoutSeconds;
  return { value: value as T, timeoutSeconds };
}
