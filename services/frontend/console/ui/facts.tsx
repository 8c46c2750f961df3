import type { ComponentChildren, JSX } from "preact";
import "./facts.css";

/** Values under their labels. Those that are unset or false are left out. */
export function Facts({ of }: { of: Readonly<Record<string, ComponentChildren>> }): JSX.Element {
  const known = Object.entries(of).filter(([, value]) => value !== undefined && value !== false);
  return (
    <dl class="facts">
      {known.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export type Tone = "good" | "warn" | "bad" | "accent" | "violet" | "muted";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return (
    <span class="badge" style={{ "--tone": `var(--${tone})` }}>
      {children}
    </span>
  );
}

/** `share` is from 0 to 1. */
export function Meter({ share, label, tone = "accent" }: { share: number; label: string; tone?: Tone }): JSX.Element {
  return <progress class="meter" value={share || 0} aria-label={label} style={{ "--tone": `var(--${tone})` }} />;
}

/** A small table that scrolls sideways where it does not fit. A heading that ends in `#` stands over numbers. */
export function Listing({
  label,
  headings,
  children,
}: {
  label: string;
  headings: readonly string[];
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="listing">
      <table aria-label={label}>
        <thead>
          <tr>
            {headings.map((text) => (
              <th key={text} class={text.endsWith("#") ? "number" : ""}>
                {text.replace(/#$/, "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
