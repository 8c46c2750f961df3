// Any conversion may depend on the session's zone or clock, so they are ambient while a library's method runs.
// Lowerings write the zone into their SQL: a kernel is always in UTC.
import { defaultHome, publicSchema } from "#lib/catalog/names.ts";
import { type Printing, stylesOf } from "#lib/types/styles.ts";
import { offsetAt, sessionZone, type Zone } from "#lib/types/zones.ts";
import type { CallContext, Library, SessionFacts } from "../library.ts";

let active: CallContext | undefined;

/** `work` must not wait, and a template that it makes must not ask for the zone later. */
export function inSession<T>(context: CallContext, work: () => T): T {
  const outer = active;
  active = context;
  try {
    return work();
  } finally {
    active = outer;
  }
}

export function currentSession(): SessionFacts {
  return active?.session ?? { settings: {}, database: defaultHome.database, schemas: [publicSchema], user: "default" };
}

export function currentZone(): Zone {
  return active ? sessionZone(active.timeZone) : 0;
}

export function currentPrinting(): Printing {
  return { ...stylesOf(currentSession().settings), zone: currentZone() };
}

/** The name of an operation that depends on a zone. */
export function inZone(name: string, zone: Zone): string {
  return zone === 0 ? name : `${name} in ${zone}`;
}

const jobStart = (): number => (active ? Date.parse(`${active.clock.now}Z`) : Date.now());

/** Seconds east at the job's start. */
export function offsetNow(zone = currentZone()): number {
  return offsetAt(zone, jobStart());
}

/** The job's start on the clocks of the session's zone, some days later: `2024-03-01 08:30:00.000`. */
export function localNow(days = 0): string {
  const local = new Date(jobStart() + offsetNow() * 1000 + days * 864e5);
  return local.toISOString().replace("T", " ").replace("Z", "");
}

/** SCOPE has no session, and is always in UTC. */
export function inSessionOf(library: Library, context: () => CallContext): Library {
  if (library.dialect !== "sql") return library;
  const within =
    <Args extends unknown[], T>(method: (...args: Args) => T) =>
    (...args: Args): T =>
      inSession(context(), () => method(...args));
  return {
    ...library,
    operator: within(library.operator),
    call: within(library.call),
    cast: within(library.cast),
    assign: within(library.assign),
    unify: within(library.unify),
  };
}
