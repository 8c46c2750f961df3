import type { OperatorConfig } from "./config.ts";
export async function start(_config: OperatorConfig): Promise<void> {}
