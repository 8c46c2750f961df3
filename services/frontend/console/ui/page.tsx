// What every page is made of.
import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { Link } from "wouter-preact";
import type { JobPhase } from "#lib/cluster/job.ts";
import type { Failure } from "#lib/errors/error.ts";
import { useAddress } from "./address.ts";

export function Page({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  useEffect(() => {
    document.title = `${title} · Orrery`;
  }, [title]);
  return (
    <main id="content" class="page" tabIndex={-1}>
      {children}
    </main>
  );
}

/** Says why there is nothing, and what to do about it. */
export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Problem({ failure, children }: { failure: Failure; children?: ComponentChildren }): JSX.Element {
  const { code, message, hint, place } = failure;
  const letters = [...(place?.lineText ?? "")];
  const part = (start: number, end?: number): string => letters.slice(Math.max(0, start), end).join("");
  const at = (place?.column ?? 1) - 1;
  return (
    <div class="problem" role="alert">
      <p>
        <code>{code}</code> {message}
      </p>
      {place && (
        <pre>
          <span class="muted">
            {place.file}:{place.line}{" "}
          </span>
          {part(at - 80, at)}
          <mark>{part(at, at + place.width)}</mark>
          {part(at + place.width, at + place.width + 80)}
        </pre>
      )}
      {hint && <p class="muted">Hint: {hint}</p>}
      {children}
    </div>
  );
}

export function StateBadge({ state }: { state: JobPhase }): JSX.Element {
  return <span class={`badge ${state}`}>{state}</span>;
}

/** The first is the default. The choice is in the address, so that each tab has a link. */
export function useTab<Name extends string>(names: readonly [Name, ...Name[]]): [Name, JSX.Element] {
  const { search, hrefWith } = useAddress();
  const chosen = names.find((name) => name.toLowerCase() === search.get("tab")) ?? names[0];
  const links = names.map((name) => (
    <Link
      key={name}
      href={hrefWith({ tab: name.toLowerCase() })}
      replace
      aria-current={name === chosen ? "page" : undefined}
    >
      {name}
    </Link>
  ));
  return [
    chosen,
    <nav key="tabs" class="tabs" aria-label="Views">
      {links}
    </nav>,
  ];
}
