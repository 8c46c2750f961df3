import type { JSX } from "preact";
import { useAddress } from "../ui/address.ts";

/** Gives a test of a name, and the box that sets it. */
export function useNameFilter(label = "Filter by name"): [(name: string) => boolean, JSX.Element] {
  const { search, change } = useAddress();
  const text = search.get("filter") ?? "";
  return [
    (name) => name.toLowerCase().includes(text.toLowerCase()),
    <div key="filter" class="heading toolbar">
      <input
        class="grow"
        type="search"
        aria-label={label}
        placeholder={label}
        value={text}
        onInput={(event) => change({ filter: event.currentTarget.value })}
      />
    </div>,
  ];
}
