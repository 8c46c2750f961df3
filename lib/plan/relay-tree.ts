// Who fetches from whom, so that bytes which all of a job's workers need leave their origin only a few times.

export const fanOut = 4;

/** Workers take its places in the order in which they need the bytes. The first few fetch from the origin. */
export class RelayTree<Worker> {
  private readonly places: Worker[] = [];
  /** All that have ever had a place, and so may hold a copy. */
  readonly members = new Set<Worker>();

  constructor(private readonly isGone: (worker: Worker) => boolean) {}

  /** Gives the worker a place, and returns those above it, nearest first. Nobody is ever above one that is above it. */
  relaysOf(worker: Worker): Worker[] {
    const { places } = this;
    let place = places.indexOf(worker);
    if (place < 0) place = places.findIndex(this.isGone);
    if (place < 0) place = places.length;
    places[place] = worker;
    this.members.add(worker);
    const relays: Worker[] = [];
    while (place >= fanOut) {
      place = Math.floor(place / fanOut) - 1;
      relays.push(places[place] as Worker);
    }
    return relays.filter((relay) => !this.isGone(relay));
  }
}
