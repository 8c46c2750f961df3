// The statements that bring in modules and resources.
import { present } from "#lib/errors/assert.ts";
import type { ModuleReference, ResourceStatement } from "../../syntax/user-code.ts";
import { requireObject } from "../catalog/lookup.ts";
import { evaluateText } from "../constants.ts";
import { type Binding, blamingAsync } from "../context.ts";

export function bindModule(node: ModuleReference, binding: Binding): Promise<void> {
  const { modules } = binding;
  return blamingAsync(node.span, async () => {
    if (node.from === "inline") modules.add(await modules.packageInline(node.block), "the #TS block");
    else if (node.from === "file") modules.add(await modules.packageFile(node.path), node.path);
    else modules.add(present(requireObject("module", node.name, binding).definition).text, node.name.text);
  });
}

export async function bindResources({ paths }: ResourceStatement, binding: Binding): Promise<void> {
  for (const path of paths) {
    await blamingAsync(path.span, async () => binding.modules.addResource(await evaluateText(path, "a path", binding)));
  }
}
