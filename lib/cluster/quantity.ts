// Amounts as Kubernetes writes them: 2, "500m", "10Gi".
import * as z from "zod/mini";

const pattern = /^([0-9]+(?:\.[0-9]+)?)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$/;

const factors: Readonly<Record<string, number>> = {
  ...{ m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15 },
  ...{ Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40, Pi: 2 ** 50 },
};

export const quantitySchema = z.union([
  z.int().check(z.gte(0)),
  z.string().check(z.maxLength(24), z.regex(pattern, "use a number and a unit, such as 100Gi or 500m")),
]);
export type Quantity = z.infer<typeof quantitySchema>;

export function amountOf(quantity: Quantity): number {
  const [, number, unit = ""] = pattern.exec(String(quantity)) ?? [];
  return Number(number) * (factors[unit] ?? 1);
}
