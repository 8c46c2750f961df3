import type { SoftState } from "./soft-state.ts";

export function memorySoftState(): SoftState {
  const values = new Map<string, string>();
  let lease = { holder: "", until: 0 };
  return {
    put: async (key, value) => void values.set(key, value),
    remove: async (key) => void values.delete(key),
    all: async () => Object.fromEntries(values),
    async lead(holder, forMs) {
      if (lease.holder === holder || lease.until <= Date.now()) lease = { holder, until: Date.now() + forMs };
      return lease.holder === holder;
    },
    close: () => undefined,
  };
}
