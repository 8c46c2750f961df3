// A module with its imports, as one text: a line about its exports, CommonJS code, and a line with its source map.
import * as z from "zod/mini";
import { badModule } from "../errors/codes/user-code.ts";
import { type DataType, dataTypeSchema } from "../types/data-type.ts";

/** A TypeScript annotation, as far as it means something to a script. */
export type Shape = { readonly nullable?: boolean | undefined } & (
  | { readonly kind: "value"; readonly type: DataType; readonly exact?: boolean | undefined }
  | { readonly kind: "array" | "iterable"; readonly item: Shape }
  | { readonly kind: "map" | "dictionary"; readonly key: Shape; readonly value: Shape }
  | { readonly kind: "object"; readonly members: readonly Member[] }
  | { readonly kind: "unknown"; readonly text: string }
);

/** A parameter or a property. */
export interface Member {
  readonly name: string;
  readonly optional: boolean;
  readonly shape: Shape;
}

const nullable = z.optional(z.boolean());
const memberSchema = z.object({ name: z.string(), optional: z.boolean(), shape: z.lazy(() => shapeSchema) });
const shapeSchema: z.ZodMiniType<Shape> = z.lazy(() =>
  z.union([
    z.object({ nullable, kind: z.literal("value"), type: dataTypeSchema, exact: z.optional(z.boolean()) }),
    z.object({ nullable, kind: z.enum(["array", "iterable"]), item: shapeSchema }),
    z.object({ nullable, kind: z.enum(["map", "dictionary"]), key: shapeSchema, value: shapeSchema }),
    z.object({ nullable, kind: z.literal("object"), members: z.array(memberSchema) }),
    z.object({ nullable, kind: z.literal("unknown"), text: z.string() }),
  ]),
);

const signatureSchema = z.object({
  name: z.string(),
  /** `opaque` is whatever the module's own file does not spell out. */
  kind: z.enum(["function", "generator", "async", "aggregate", "opaque"]),
  /** An aggregate's are those of `add`, after the state. */
  parameters: z.array(memberSchema),
  returns: shapeSchema,
  /** An aggregate that has `merge`, or a reducer that is tagged `@recursive`. */
  merges: z.boolean(),
  /** An extractor that is tagged `@splittable`. */
  splittable: z.optional(z.boolean()),
});
export type Signature = z.infer<typeof signatureSchema>;

export interface Package {
  readonly signatures: readonly Signature[];
  readonly code: string;
  /** JSON. */
  readonly sourceMap: string;
}

const version = 1;
const [head, foot] = ["// orrery-module ", "\n//# sourceMappingURL=data:application/json;base64,"];

export function isPackage(text: string): boolean {
  return text.startsWith(head);
}

export function sourceMapComment(sourceMap: string): string {
  return `${foot}${Buffer.from(sourceMap).toString("base64")}\n`;
}

export function packageText({ signatures, code, sourceMap }: Package): string {
  return `${head}${JSON.stringify({ version, signatures })}\n${code}${sourceMapComment(sourceMap)}`;
}

export function readPackage(text: string, name: string): Package {
  const [codeStart, codeEnd] = [text.indexOf("\n") + 1, text.lastIndexOf(foot)];
  try {
    const header = z.object({ version: z.literal(version), signatures: z.array(signatureSchema) });
    const { signatures } = header.parse(JSON.parse(text.slice(head.length, codeStart)));
    const sourceMap = Buffer.from(text.slice(codeEnd + foot.length), "base64").toString();
    JSON.parse(sourceMap);
    return { signatures, code: text.slice(codeStart, codeEnd), sourceMap };
  } catch {
    throw badModule(`${name} is damaged, or was packaged by a later Orrery`).hinting("run `orrery package` again");
  }
}
