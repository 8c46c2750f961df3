import { useLocation } from "wouter-preact";
import { useSearch } from "wouter-preact/use-browser-location";

type Fields = Readonly<Record<string, string | number | undefined>>;

/** Leaves out the fields that are unset or empty. */
export function hrefOf(path: string, fields: Fields): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined && value !== "");
  return given.length > 0
    ? `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`
    : path;
}

export interface Address {
  readonly search: URLSearchParams;
  hrefWith(changes: Fields): string;
  /** Adds nothing to the browser's history. */
  change(changes: Fields): void;
}

/** The query string. The router's own `useSearchParams` decodes it twice, which alters any text that has a `%`. */
export function useAddress(): Address {
  const [[path, navigate], search] = [useLocation(), new URLSearchParams(useSearch())];
  const hrefWith = (changes: Fields): string => hrefOf(path, { ...Object.fromEntries(search), ...changes });
  return { search, hrefWith, change: (changes) => navigate(hrefWith(changes), { replace: true }) };
}
