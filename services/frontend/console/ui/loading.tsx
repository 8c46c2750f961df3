import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Failure } from "#lib/errors/error.ts";
import { failureOf } from "../shell/api.ts";
import { Problem } from "./page.tsx";

export interface Loaded<T> {
  readonly value?: T | undefined;
  readonly failure?: Failure;
  reload(): void;
}

/** Loads anew when `keys` change. `againMs` says when to ask again, if ever; the last value is shown meanwhile. */
export function useLoaded<T>(
  load: (signal: AbortSignal) => Promise<T>,
  keys: readonly unknown[],
  againMs?: (value: T) => number | undefined,
): Loaded<T> {
  const key = JSON.stringify(keys);
  const [state, setState] = useState<{ key?: string; value?: T | undefined; failure?: Failure }>({});
  const [round, setRound] = useState(0);
  const reload = (): void => setRound((last) => last + 1);
  useEffect(() => {
    const stopper = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const settle = (next: typeof state): void => {
      if (stopper.signal.aborted) return;
      setState({ ...next, key });
      const ms = next.failure ? next.failure.fault === "system" && 3000 : againMs?.(next.value as T);
      if (ms) timer = setTimeout(reload, document.hidden ? Math.max(ms, 10_000) : ms);
    };
    load(stopper.signal).then(
      (value) => settle({ value }),
      (error) => settle({ failure: failureOf(error), value: state.key === key ? state.value : undefined }),
    );
    return () => {
      stopper.abort();
      clearTimeout(timer);
    };
  }, [key, round]);
  return state.key === key ? { ...state, reload } : { reload };
}

export function Await<T>({
  loaded: { value, failure },
  children,
}: {
  loaded: Loaded<T>;
  children(value: T): ComponentChildren;
}): JSX.Element {
  return (
    <>
      {failure && <Problem failure={failure} />}
      {value !== undefined
        ? children(value)
        : !failure && (
            <p class="empty" role="status">
              Loading…
            </p>
          )}
    </>
  );
}
