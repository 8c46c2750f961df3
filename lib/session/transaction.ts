// A session's side of a transaction. It is one of the settings, so it travels with each statement as they do.
import * as z from "zod/mini";
import { invalidQuery, unknownName } from "../errors/codes/compile.ts";
import { noTransaction, transactionFailed } from "../errors/codes/store.ts";
import { applySettings, preparedPrefix, type SettingChanges, type Settings } from "./settings.ts";

export const snapshotLevel = "repeatable read";

export type Control =
  /** `modes` are the settings `transaction_read_only` and `transaction_isolation`. */
  | { readonly does: "begin" | "set-mode"; readonly modes: Settings }
  | { readonly does: "commit" | "rollback"; readonly chains?: boolean }
  | { readonly does: "savepoint" | "release" | "rollback-to"; readonly name: string }
  /** What it sets lasts until the transaction ends. */
  | { readonly does: "set-local" };

/** What a statement does to its session. */
export interface SessionEffect {
  readonly sets: SettingChanges;
  readonly control?: Control | undefined;
}

const settingsSchema = z.record(z.string(), z.string());
/** What a rollback restores: the settings, and those that a commit would leave. */
const momentSchema = z.object({ now: settingsSchema, lasting: settingsSchema });

const stateSchema = z.object({
  id: z.string().check(z.maxLength(100)),
  /** Milliseconds since 1970. A script that is one job cannot tell. */
  began: z.optional(z.number()),
  hasFailed: z.boolean(),
  /** How many savepoints have been set. */
  mark: z.int(),
  first: settingsSchema,
  lasting: settingsSchema,
  savepoints: z.array(z.extend(momentSchema, { name: z.string(), mark: z.int() })),
});
export type TransactionState = z.infer<typeof stateSchema>;

type Beginning = Pick<TransactionState, "id" | "began">;

export function transactionOf({ transaction }: Settings): TransactionState | undefined {
  if (transaction === undefined) return undefined;
  try {
    return stateSchema.parse(JSON.parse(transaction));
  } catch {
    throw invalidQuery("the setting transaction is kept by the session itself");
  }
}

export function savepointOf(state: TransactionState, name: string): TransactionState["savepoints"][number] | undefined {
  return state.savepoints.findLast((savepoint) => savepoint.name === name);
}

export function isEnding(control: Control | undefined): boolean {
  return control?.does === "commit" || control?.does === "rollback";
}

export function checkControl(settings: Settings, control: Control | undefined): void {
  const state = transactionOf(settings);
  if (state?.hasFailed && !isEnding(control) && control?.does !== "rollback-to") throw transactionFailed();
  if (!control || !("name" in control || ("chains" in control && control.chains))) return;
  if (!state) throw noTransaction("name" in control ? "a savepoint" : "AND CHAIN");
  if ("name" in control && control.does !== "savepoint" && !savepointOf(state, control.name))
    throw unknownName("savepoint", control.name);
}

function partOf(settings: Settings, isPrepared: boolean): Settings {
  const entries = Object.entries(settings).filter(([name]) => name !== "transaction");
  return Object.fromEntries(entries.filter(([name]) => name.startsWith(preparedPrefix) === isPrepared));
}

/** Prepared queries outlast a rollback. */
function restored(settings: Settings, saved: Settings, state?: TransactionState): Settings {
  return { ...partOf(settings, true), ...saved, ...(state && { transaction: JSON.stringify(state) }) };
}

function begun(settings: Settings, beginning: Beginning, modes: Settings): Settings {
  const first = partOf(settings, false);
  const state = { ...beginning, hasFailed: false, mark: 0, first, lasting: first, savepoints: [] };
  const { default_transaction_isolation: isolation = "read committed" } = settings;
  return { ...restored(settings, first, state), transaction_isolation: isolation, ...modes };
}

export function failed(settings: Settings): Settings {
  const state = transactionOf(settings);
  return state ? { ...settings, transaction: JSON.stringify({ ...state, hasFailed: true }) } : settings;
}

/** The settings after a statement has succeeded. `beginning` is for a transaction that it begins, and its id for no other. */
export function advance(
  settings: Settings,
  { sets, control }: SessionEffect,
  initial: Settings,
  beginning: Beginning,
): Settings {
  const state = transactionOf(settings);
  if (!state) {
    if (control?.does === "begin") return begun(settings, beginning, control.modes);
    return control ? settings : applySettings(settings, sets, initial);
  }
  const [now, { lasting, savepoints }] = [partOf(settings, false), state];
  switch (control?.does) {
    case undefined: {
      const next = { ...state, lasting: partOf(applySettings(lasting, sets, initial), false) };
      return { ...applySettings(settings, sets, initial), transaction: JSON.stringify(next) };
    }
    case "set-local":
      return applySettings(settings, sets, initial);
    case "begin":
    case "set-mode":
      return { ...settings, ...control.modes };
    case "commit":
    case "rollback": {
      const after = restored(settings, control.does === "commit" && !state.hasFailed ? lasting : state.first);
      const modes = Object.entries(now).filter(([name]) => name.startsWith("transaction_"));
      return control.chains ? begun(after, beginning, Object.fromEntries(modes)) : after;
    }
    case "savepoint": {
      const mark = state.mark + 1;
      const savepoint = { name: control.name, mark, now, lasting };
      return restored(settings, now, { ...state, mark, savepoints: [...savepoints, savepoint] });
    }
    case "release":
    case "rollback-to": {
      const savepoint = savepointOf(state, control.name);
      if (!savepoint) return settings;
      const earlier = savepoints.slice(0, savepoints.indexOf(savepoint));
      if (control.does === "release") return restored(settings, now, { ...state, savepoints: earlier });
      const back = { hasFailed: false, lasting: savepoint.lasting, savepoints: [...earlier, savepoint] };
      return restored(settings, savepoint.now, { ...state, ...back });
    }
  }
}
