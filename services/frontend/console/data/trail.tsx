import type { JSX } from "preact";
import { Link } from "wouter-preact";
import { pathHref } from "./links.ts";

/** The page's heading: a path, with a link for each folder above. */
export function Trail({ path }: { path: string }): JSX.Element {
  const steps = path.split("/").filter(Boolean);
  return (
    <h1 class="trail">
      {steps.length > 0 ? <Link href={pathHref("/")}>Files</Link> : "Files"}
      {steps.map((step, at) => (
        <span key={at}>
          <span class="muted"> / </span>
          {at === steps.length - 1 ? step : <Link href={pathHref(`/${steps.slice(0, at + 1).join("/")}`)}>{step}</Link>}
        </span>
      ))}
    </h1>
  );
}

export function lastStep(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}
