// The commands that serve editors. They are a bundle of their own, so that the others start without a web server's code.
import { lsp as serveLanguage } from "./lsp/server.ts";
import { reportError } from "./output/errors.ts";
import { ui as serveFolder } from "./ui/ui.ts";

export function ui(flags: Parameters<typeof serveFolder>[0]): Promise<unknown> {
  return serveFolder(flags).catch(reportError);
}

export async function lsp(flags: Parameters<typeof serveLanguage>[0]): Promise<void> {
  serveLanguage(flags);
}
