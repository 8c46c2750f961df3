import * as z from "zod/mini";

/** An error on its way between processes. */
export const failureSchema = z.object({
  code: z.string(),
  fault: z.enum(["user", "system"]),
  message: z.string(),
  hint: z.optional(z.string()),
  place: z.optional(
    z.object({ file: z.string(), line: z.int(), column: z.int(), width: z.int(), lineText: z.string() }),
  ),
});
