/** A Date holds milliseconds. One of these keeps the rest, so that a time which is only passed on loses nothing. */
export class PreciseDate extends Date {
  readonly #milliseconds: number;
  readonly #micros: number;

  constructor(milliseconds: number, micros: number) {
    super(milliseconds);
    this.#milliseconds = milliseconds;
    this.#micros = micros;
  }

  static microsOf(date: Date): number {
    return #micros in date && date.getTime() === date.#milliseconds ? date.#micros : 0;
  }
}
