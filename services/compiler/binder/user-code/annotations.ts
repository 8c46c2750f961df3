// What a module's annotations mean for columns.
import { typeMismatch } from "#lib/errors/codes/compile.ts";
import { arrayOf, type DataType, isNumeric } from "#lib/types/data-type.ts";
import { type Dialect, typeName } from "#lib/types/forms.ts";
import type { Member, Shape } from "#lib/user-code/package.ts";
import { type Crossing, wireType } from "#lib/user-code/plan.ts";

/** `isResult` allows what the code can give but would not be given: any iterable, or an object for a map. */
export function typeOf(shape: Shape, isResult: boolean): DataType | undefined {
  switch (shape.kind) {
    case "value":
      return shape.type;
    case "array":
    case "iterable": {
      const element = typeOf(shape.item, isResult);
      return element && arrayOf(element);
    }
    case "map":
    case "dictionary": {
      const [key, value] = [typeOf(shape.key, isResult), typeOf(shape.value, isResult)];
      return key && value && (isResult || shape.kind === "map") ? { kind: "map", key, value } : undefined;
    }
    case "object": {
      const fields = shape.members.flatMap(({ name, shape }) => {
        const type = typeOf(shape, isResult);
        return type ? [{ name, type }] : [];
      });
      return fields.length > 0 && fields.length === shape.members.length ? { kind: "record", fields } : undefined;
    }
    case "unknown":
      return undefined;
  }
}

function isExact(shape: Shape): boolean {
  if (shape.kind === "object") return shape.members.some((member) => isExact(member.shape));
  if ("item" in shape) return isExact(shape.item);
  if ("key" in shape) return isExact(shape.key) || isExact(shape.value);
  return shape.kind === "value" && shape.exact === true;
}

/** `what` names it in a message, such as `the result of host`. */
export function crossingOf({ name, shape, optional }: Member, what: string, isResult: boolean): Crossing {
  const type = typeOf(shape, isResult);
  if (type) return { name, type, nullable: shape.nullable === true || (isResult && optional), exact: isExact(shape) };
  const written = shape.kind === "unknown" ? shape.text : shape.kind;
  const fault = written === "" ? "has no annotation" : `is annotated with a type that no column has (${written})`;
  throw typeMismatch(`${what} ${fault}`).hinting(
    "in the module's own file, use string, number, bigint, boolean, Date, Uint8Array, int, long, or arrays and Maps of these",
  );
}

/** The members of the rows that an annotation such as `Iterable<{ user: string }>` states. */
export function membersOf(shape: Shape | undefined): readonly Member[] | undefined {
  if (shape && "item" in shape) return membersOf(shape.item);
  return shape?.kind === "object" ? shape.members : undefined;
}

/** How a value of a given type reaches code that expects `shape`. */
export function adaptedTo(shape: Shape | undefined, field: Crossing, dialect: Dialect, user: string): Crossing {
  const wanted = shape && typeOf(shape, false);
  if (!shape || !wanted) return field;
  const { type, name } = field;
  if (type.kind === "decimal" && wanted.kind === "text") return { ...field, exact: true };
  if (isExact(shape) && wanted.kind === "int64" && /^u?int(?:8|16|32)$/.test(type.kind)) {
    return { ...field, type: wanted, exact: true };
  }
  const classOf = (each: DataType, exact: boolean): string =>
    isNumeric(each) ? (exact && /int64/.test(each.kind) ? "bigint" : "number") : wireType(each).kind;
  if (type.kind === "null" || classOf(type, isExact(shape)) === classOf(wanted, isExact(shape))) {
    return { ...field, exact: isExact(shape) };
  }
  throw typeMismatch(`${user} takes "${name}" as ${typeName(wanted, dialect)}, but it is ${typeName(type, dialect)}`);
}
