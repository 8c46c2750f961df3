// A session is only its settings. Whoever runs its statements keeps them, and sends them with each.

/** By lower-case name. */
export type Settings = Readonly<Record<string, string>>;

/** Null goes back to the default. The name `*` stands for all that SET can change. */
export type SettingChanges = Readonly<Record<string, string | null>>;

/** What says who and where the session is. RESET ALL leaves these. */
const identity = ["database", "session_id", "transaction", "transaction_isolation", "transaction_read_only"];

/** The text of a PREPARE is kept under this and its name. With `*` for the name, a change stands for all of them. */
export const preparedPrefix = "prepared ";

/** SET CONSTRAINTS keeps its mode under this and each quoted name, or `*` for ALL. */
export const constraintsPrefix = "constraints.";

function survives(name: string, changes: SettingChanges): boolean {
  if (name.startsWith(constraintsPrefix)) return !(`${constraintsPrefix}*` in changes);
  if (name.startsWith(preparedPrefix)) return !(`${preparedPrefix}*` in changes);
  return !("*" in changes) || identity.includes(name);
}

/** `initial` is what the session began with. */
export function applySettings(settings: Settings, changes: SettingChanges, initial: Settings = {}): Settings {
  const kept = Object.entries(settings).filter(([name]) => survives(name, changes));
  const next = new Map([...Object.entries(initial), ...kept]);
  for (const [name, value] of Object.entries(changes)) {
    const now = value ?? (Object.hasOwn(initial, name) ? initial[name] : undefined);
    if (now === undefined) next.delete(name);
    else next.set(name, now);
  }
  return Object.fromEntries(next);
}
