// SQL's CREATE TYPE, CREATE DOMAIN and CREATE FUNCTION, as the catalog keeps them.
import * as z from "zod/mini";
import { dataTypeSchema } from "../types/data-type.ts";
import { homeSchema } from "./names.ts";

/** As SQL writes it, the name of a type, or of the elements of an array. */
export const typeReferenceSchema = z.object({ name: z.string(), dimensions: z.int() });

/** `type` says how the values are held, and `declared` which of the user's types they must keep to. */
const declaredFields = { type: dataTypeSchema, declared: z.optional(typeReferenceSchema) };
export type Declared = z.infer<z.ZodMiniObject<typeof declaredFields>>;

const memberSchema = z.object({ name: z.string(), ...declaredFields });
export type Member = z.infer<typeof memberSchema>;

/** Expressions are kept as text. */
export const userTypeSchema = z.discriminatedUnion("sort", [
  z.object({ sort: z.literal("enum"), labels: z.array(z.string()) }),
  z.object({ sort: z.literal("composite"), members: z.array(memberSchema) }),
  z.object({
    sort: z.literal("domain"),
    ...declaredFields,
    nullable: z.boolean(),
    default: z.optional(z.string()),
    checks: z.array(z.object({ name: z.string(), text: z.string() })),
  }),
]);
export type UserType = z.infer<typeof userTypeSchema>;

/** A parameter or result. One that is `polymorphic`, such as `anyelement`, has its type from the call. */
const slotSchema = z.extend(memberSchema, { polymorphic: z.optional(z.string()) });
export type Slot = z.infer<typeof slotSchema>;

/** Its object's name is followed by the types of the parameters: `area(real, real)`. */
export const routineSchema = z.object({
  name: z.string(),
  parameters: z.array(z.extend(slotSchema, { default: z.optional(z.string()), variadic: z.optional(z.boolean()) })),
  /** They have names where they were declared by OUT or TABLE. */
  results: z.array(slotSchema),
  givesRows: z.boolean(),
  strict: z.boolean(),
  volatility: z.enum(["immutable", "stable", "volatile"]),
  /** A query. */
  body: z.string(),
  /** Where its names are looked for. Unset for a body in quotes, which goes by its caller's path. */
  path: z.optional(z.array(homeSchema)),
});
export type Routine = z.infer<typeof routineSchema>;
