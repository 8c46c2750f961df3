// Makes a package of a module and all that it imports.
import { isBuiltin } from "node:module";
import { posix } from "node:path";
import { type BuildFailure, build, type Loader, type Plugin } from "esbuild";
import { limitExceeded } from "#lib/errors/codes/compile.ts";
import { badModule } from "#lib/errors/codes/user-code.ts";
import type { Source } from "#lib/errors/source.ts";
import { isPackage, packageText } from "#lib/user-code/package.ts";
import { signaturesOf } from "./signatures.ts";

/** Where imports come from: a folder of this machine with its npm packages, or only what `read` gives. */
export type Imports = { readonly folder: string } | { read(path: string): Promise<string | undefined> };

const maxPackageLength = 8 * 2 ** 20;
const namespace = "given";

function loaderOf(path: string): Loader {
  return path.endsWith(".json") ? "json" : /\.[cm]?js$/.test(path) ? "js" : "ts";
}

function confinedTo(read: (path: string) => Promise<string | undefined>, entry: string): Plugin {
  return {
    name: namespace,
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /(?:)/ }, async ({ path, importer, namespace: from }) => {
        if (isBuiltin(path)) return { path, external: true };
        if (!/^\.\.?\//.test(path)) {
          const text = `the package "${path}" is not in the job: submit the script with the command, or run \`orrery package\` first`;
          return { errors: [{ text }] };
        }
        const base = posix.join(posix.dirname(from === namespace ? importer : entry), path);
        for (const candidate of [base, `${base}.ts`, `${base}.js`, base.replace(/\.js$/, ".ts"), `${base}/index.ts`]) {
          const pluginData = await read(candidate);
          if (pluginData !== undefined) return { path: candidate, namespace, pluginData };
        }
        return { errors: [{ text: `there is no file "${base}" in the job` }] };
      });
      onLoad({ filter: /(?:)/, namespace }, ({ path, pluginData }) => ({
        contents: pluginData,
        loader: loaderOf(path),
      }));
    },
  };
}

function refusalOf(thrown: unknown, nameOf: (file: string) => string): unknown {
  const [first] = (thrown as Partial<BuildFailure>).errors ?? [];
  if (!first) return thrown;
  const error = badModule(first.text).hinting(
    /^Could not resolve "[^./]/.test(first.text) ? "install it with npm, beside the module" : undefined,
  );
  if (!first.location) return error;
  const { file, line, column, length, lineText } = first.location;
  const before = Buffer.from(lineText).subarray(0, column).toString();
  error.place = { file: nameOf(file), line, column: [...before].length + 1, width: Math.max(1, length), lineText };
  return error;
}

export async function bundleModule({ name, text }: Source, imports: Imports): Promise<string> {
  if (isPackage(text)) return text;
  const entry = "orrery-entry";
  const nameOf = (file: string): string => {
    if (file.endsWith(entry)) return name;
    return "folder" in imports ? posix.join(posix.dirname(name), file) : file.replace(`${namespace}:`, "");
  };
  const stdin = { contents: text, sourcefile: entry, loader: loaderOf(name) };
  const options = {
    bundle: true,
    write: false,
    platform: "node",
    target: "node20.19",
    logLevel: "silent",
    outfile: "module.js",
    sourcemap: "external",
    legalComments: "eof",
    ...("folder" in imports
      ? { stdin: { ...stdin, resolveDir: imports.folder }, absWorkingDir: imports.folder }
      : { stdin, tsconfigRaw: "{}", plugins: [confinedTo(imports.read, name)] }),
  } as const;
  // Only a build as an ES module lists the exports.
  const [{ outputFiles }, { metafile }] = await Promise.all([
    build({ ...options, format: "cjs" }),
    build({ ...options, format: "esm", sourcemap: false, metafile: true }),
  ]).catch((error) => Promise.reject(refusalOf(error, nameOf)));
  const [code = "", map = ""] = [".js", ".map"].map((end) => outputFiles.find(({ path }) => path.endsWith(end))?.text);
  const { sources, sourcesContent, ...mappings } = JSON.parse(map) as { sources: string[]; sourcesContent: string[] };
  const sourceMap = JSON.stringify({
    ...mappings,
    sources: sources.map(nameOf),
    sourcesContent: sourcesContent.map((content, at) => (sources[at]?.includes("node_modules/") ? null : content)),
  });
  const names = Object.values(metafile.outputs).flatMap(({ exports }) => exports);
  const made = packageText({ signatures: signaturesOf(text, names), code, sourceMap });
  if (made.length > maxPackageLength) throw limitExceeded(`the size of ${name} with its imports`, maxPackageLength);
  return made;
}
