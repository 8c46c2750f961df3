// The settings of a session that change how SQL prints a value.
import * as z from "zod/mini";
import type { Zone } from "./zones.ts";

export const stylesSchema = z.object({
  bytea_output: z.optional(z.string()),
  extra_float_digits: z.optional(z.string()),
  intervalstyle: z.optional(z.string()),
});

export type Styles = z.infer<typeof stylesSchema>;
export type Printing = Styles & { readonly zone?: Zone };

export function stylesOf({ bytea_output, extra_float_digits, intervalstyle }: Styles): Styles {
  return { bytea_output, extra_float_digits, intervalstyle };
}
