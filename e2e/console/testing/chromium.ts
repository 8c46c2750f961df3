import { execFileSync } from "node:child_process";
import { type Browser, chromium } from "playwright-core";

/** The one that CHROMIUM names, or else the one on the PATH. */
export function launchChromium(): Promise<Browser> {
  const executablePath =
    process.env.CHROMIUM ??
    execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
