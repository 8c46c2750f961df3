// `orrery lsp`: the language service over the Language Server Protocol, on standard input and output.
import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import {
  CompletionItemKind,
  createConnection,
  DiagnosticSeverity,
  type InitializeResult,
  type Range,
  TextDocumentSyncKind,
  TextDocuments,
} from "vscode-languageserver/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import type { Span } from "#lib/errors/source.ts";
import { toOrreryError } from "#lib/errors/unexpected.ts";
import type { Assistance, AssistRequest, Suggestion } from "#lib/language/assistance.ts";
import { delay } from "#lib/time/delay.ts";
import { withItsFiles } from "../commands/script.ts";
import { type JobFlags, openEngine } from "../commands/session.ts";
import type { Engine } from "../engine.ts";

const typingMs = 200;

const kinds: Readonly<Record<Suggestion["kind"], CompletionItemKind>> = {
  column: CompletionItemKind.Field,
  table: CompletionItemKind.Struct,
  variable: CompletionItemKind.Variable,
  function: CompletionItemKind.Function,
  database: CompletionItemKind.Module,
  type: CompletionItemKind.Class,
  keyword: CompletionItemKind.Keyword,
};

function rangeOf(document: TextDocument, { start, end }: Span): Range {
  return { start: document.positionAt(start), end: document.positionAt(end) };
}

/** In a fence that no name can close. */
function asCode(text: string): string {
  const fence = "`".repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return `${fence}\n${text}\n${fence}`;
}

export function lsp(flags: JobFlags): void {
  const connection = createConnection(process.stdin, process.stdout);
  const documents = new TextDocuments(TextDocument);
  const checks = new Map<string, AbortController>();
  let [root, engine]: [string | undefined, Promise<Engine> | undefined] = [undefined, undefined];

  const ask = async (
    document: TextDocument,
    question: Pick<AssistRequest, "wants" | "offset">,
    signal?: AbortSignal,
  ): Promise<Assistance> => {
    const { uri, languageId } = document;
    const name = uri.startsWith("file:") ? fileURLToPath(uri) : uri;
    const dialect = /scope|usql/i.test(extname(name) || languageId) ? "scope" : "sql";
    const written = { name, text: document.getText() };
    // The compiler names a module that cannot be had.
    const { text: script, files } = await withItsFiles({ source: written, dialect }).catch(() => ({
      ...written,
      files: undefined,
    }));
    const isChosen = flags.root ?? flags.server ?? process.env.ORRERY_SERVER;
    engine ??= openEngine(isChosen || !root ? flags : { ...flags, root });
    const parameters = Object.fromEntries(flags.param ?? []);
    return (await engine).assist({ ...question, name, language: dialect, script, files, parameters }, { signal });
  };

  const check = async (document: TextDocument): Promise<void> => {
    const { uri, version } = document;
    checks.get(uri)?.abort();
    const { signal } = checks.set(uri, new AbortController()).get(uri) as AbortController;
    const { diagnostics = [] } = await delay(typingMs, signal)
      .then(() => ask(document, { wants: "diagnostics" }, signal))
      .catch(
        (error): Assistance => ({
          diagnostics: [
            {
              start: 0,
              end: 0,
              severity: "warning",
              message: `this could not be checked: ${toOrreryError(error).message}`,
            },
          ],
        }),
      );
    if (signal.aborted) return;
    const placed = diagnostics.map(({ severity, code, message, ...span }) => ({
      range: rangeOf(document, span),
      severity: severity === "error" ? DiagnosticSeverity.Error : DiagnosticSeverity.Warning,
      ...{ code, message, source: "orrery" },
    }));
    await connection.sendDiagnostics({ uri, version, diagnostics: placed });
  };

  connection.onInitialize(({ workspaceFolders, rootUri }): InitializeResult => {
    const uri = workspaceFolders?.[0]?.uri ?? rootUri;
    root = uri?.startsWith("file:") ? fileURLToPath(uri) : undefined;
    const capabilities: InitializeResult["capabilities"] = {
      textDocumentSync: TextDocumentSyncKind.Incremental,
      completionProvider: { triggerCharacters: [".", "@"] },
      hoverProvider: true,
    };
    return { capabilities, serverInfo: { name: "orrery" } };
  });
  connection.onCompletion(async ({ textDocument: { uri }, position }) => {
    const document = documents.get(uri);
    const { completions } = document
      ? await ask(document, { wants: "completions", offset: document.offsetAt(position) })
      : {};
    if (!document || !completions) return [];
    const range = rangeOf(document, completions);
    return completions.suggestions.map(({ text, kind, detail }, at) => ({
      ...{ label: text, kind: kinds[kind], detail, filterText: text.replace(/^["[]/, "") },
      sortText: String(at).padStart(6, "0"),
      textEdit: { range, newText: text },
    }));
  });
  connection.onHover(async ({ textDocument: { uri }, position }) => {
    const document = documents.get(uri);
    const { hover } = document ? await ask(document, { wants: "hover", offset: document.offsetAt(position) }) : {};
    return document && hover
      ? { range: rangeOf(document, hover), contents: { kind: "markdown", value: asCode(hover.text) } }
      : null;
  });
  connection.onShutdown(async () => (await engine)?.close());
  documents.onDidChangeContent(({ document }) => void check(document));
  documents.onDidSave(({ document }) => void check(document));
  documents.onDidClose(({ document: { uri } }) => {
    checks.get(uri)?.abort();
    checks.delete(uri);
    void connection.sendDiagnostics({ uri, diagnostics: [] });
  });
  documents.listen(connection);
  connection.listen();
}
