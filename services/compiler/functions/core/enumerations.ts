// SQL's enumerations. The kernel holds their labels, which it would order by their bytes.
import { present } from "#lib/errors/assert.ts";
import { invalidValue } from "#lib/errors/codes/evaluation.ts";
import { quoteText } from "#lib/kernel/sql.ts";
import { type DataType, type Enumeration, types } from "#lib/types/data-type.ts";
import { type Expr, literal } from "../../plan/expr.ts";
import { mapParts } from "./conversions.ts";
import { type Check, lower, message, total } from "./lowering.ts";

export function enumerationOf(type: DataType): Enumeration | undefined {
  return type.kind === "text" ? type.enumeration : undefined;
}

export function enumerationsIn(type: DataType): Enumeration[] {
  if (type.kind === "record") return type.fields.flatMap((field) => enumerationsIn(field.type));
  return type.kind === "array" ? enumerationsIn(type.element) : [enumerationOf(type) ?? []].flat();
}

export function labelList({ labels }: Enumeration): string {
  return `CAST([${labels.map(quoteText).join(", ")}] AS VARCHAR[])`;
}

/** Fails for a text that is no label. */
export function asLabel(text: Expr, enumeration: Enumeration): Expr {
  const [{ name, labels }, type] = [enumeration, { kind: "text", enumeration } as const];
  if (text.kind === "literal") {
    if (text.value === null || labels.includes(text.value)) return literal(text.value, type);
    throw invalidValue(`"${text.value}" is not a valid ${name}`).hinting(
      labels.length <= 12 ? `its labels are ${labels.join(", ")}` : undefined,
    );
  }
  const checks = (label: string): Check[] => [
    [
      `NOT list_contains(${labelList(enumeration)}, ${label})`,
      invalidValue,
      message`"${label}" is not a valid ${quoteText(name)}`,
    ],
  ];
  return lower(`label of ${name}`, [text], type, (label) => label, { checks });
}

/** Maps each label that a value holds, also within arrays and records. */
export function mapLabels(value: Expr, map: (label: Expr, enumeration: Enumeration) => Expr): Expr {
  const isLabel = (type: DataType): boolean => !!enumerationOf(type);
  return mapParts(value, isLabel, (label) => map(label, present(enumerationOf(label.type))));
}

/** With each label's position in its place. */
export function ranked(value: Expr): Expr {
  return mapLabels(value, (label, enumeration) =>
    lower(
      `rank in ${enumeration.name}`,
      [label],
      types.int32,
      (sql) => `list_position(${labelList(enumeration)}, ${sql})`,
      total,
    ),
  );
}

/** The label at this position. */
export function unranked(rank: Expr, enumeration: Enumeration): Expr {
  const template = (sql: string): string => `list_extract(${labelList(enumeration)}, ${sql})`;
  return lower(`label in ${enumeration.name}`, [rank], { kind: "text", enumeration }, template, total);
}
