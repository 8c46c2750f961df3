// What ORC's statistics prove about the values of a column.
import { ordinalOfLiteral, unitOf } from "../../types/ordinal.ts";
import type { Bounds } from "../parquet/bounds.ts";
import { firstGregorianDay, secondsPerDay } from "./clock.ts";
import type { Footer, OrcType } from "./footer.ts";
import type { Message } from "./protobuf.ts";

/** Of a column that is not inside another. `isUtc` is set where the writer's zone is known to be UTC. */
export function boundsOf(
  stated: Message | undefined,
  column: OrcType,
  rows: number,
  footer: Footer,
  isUtc = false,
): Bounds {
  if (!stated?.has(1)) return {};
  const [min, max] = extremes(stated, column, footer, isUtc) ?? [];
  // Some writers leave the count at zero where they know nothing.
  const nulls =
    stated.number(10, 1) === 0 ? 0 : stated.number(1) > 0 || stated.has(10) ? rows - stated.number(1) : undefined;
  return min === undefined || max === undefined ? { nulls } : { nulls, min, max };
}

function extremes(
  stated: Message,
  { kind, type }: OrcType,
  footer: Footer,
  isUtc: boolean,
): Bounds["min"][] | undefined {
  const both = <T>(field: number, read: (own: Message, side: number) => T): T[] | undefined => {
    const own = stated.message(field);
    return own && [read(own, 1), read(own, 2)];
  };
  const scaled = (value: bigint | undefined, unit: bigint, earliest?: number): bigint | undefined =>
    value === undefined || (footer.isHybrid && earliest !== undefined && value < earliest) ? undefined : value * unit;
  // The first writers merged the bounds of strings and decimals wrongly.
  const isEarly = footer.isJavas && footer.writerVersion === 0;
  switch (kind) {
    case "int8":
    case "int16":
    case "int32":
    case "int64":
      return both(2, (own, side) => scaled(own.signed(side), unitOf(type)));
    case "float32":
    case "float64":
      // Only the sum shows whether there is a NaN.
      return both(3, (own, side) => (Number.isFinite(own.double(3)) ? own.double(side) : undefined));
    case "text":
    case "varchar":
      return isEarly ? undefined : both(4, (own, side) => own.text(side, "latin1"));
    case "decimal":
      // Version 6 left some decimals of up to 18 digits out of its bounds.
      if (isEarly || (footer.isJavas && footer.writerVersion === 6)) return undefined;
      return both(6, (own, side) => ordinalOfLiteral(own.text(side) ?? "", type));
    case "date":
      return both(7, (own, side) => scaled(own.signed(side), unitOf(type), firstGregorianDay));
    case "timestamp":
    case "timestamptz": {
      // They are in milliseconds, and writers differ in how they apply their zone.
      const margin = BigInt(isUtc || kind === "timestamptz" ? 2e6 : 1e6 * secondsPerDay);
      return both(9, (own, side) => {
        const micros = scaled(own.signed(side + 2), 1000n, 1000 * (firstGregorianDay + 1) * secondsPerDay);
        return micros === undefined ? undefined : micros + (side === 1 ? -margin : margin);
      });
    }
    default:
      return undefined;
  }
}
