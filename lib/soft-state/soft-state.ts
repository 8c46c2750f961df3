/** The port to what replicas share and can afford to lose. No decision that must be right rests on it. */
export interface SoftState {
  put(key: string, value: string): Promise<void>;
  remove(key: string): Promise<void>;
  all(): Promise<Record<string, string>>;
  /** Takes or extends the one lease, and says whether `holder` has it. */
  lead(holder: string, forMs: number): Promise<boolean>;
  close(): void;
}
