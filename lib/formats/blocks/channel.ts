import { MessageChannel, type MessagePort, receiveMessageOnPort } from "node:worker_threads";

export interface ChannelEnd {
  readonly port: MessagePort;
  /** How many messages each end has been sent. */
  readonly bells: Int32Array;
  readonly side: number;
}

/** Messages between two threads, which can be waited for without the event loop, as the kernel's callbacks must. */
export class Channel<In, Out> {
  constructor(private readonly end: ChannelEnd) {}

  static ends(): [ChannelEnd, ChannelEnd] {
    const [{ port1, port2 }, bells] = [new MessageChannel(), new Int32Array(new SharedArrayBuffer(8))];
    return [
      { port: port1, bells, side: 0 },
      { port: port2, bells, side: 1 },
    ];
  }

  send(message: Out, moved?: ArrayBuffer): void {
    const { port, bells, side } = this.end;
    port.postMessage(message, moved && [moved]);
    Atomics.add(bells, 1 - side, 1);
    Atomics.notify(bells, 1 - side);
  }

  /** Undefined if nothing comes in time. */
  receive(timeoutMs: number): In | undefined {
    const { port, bells, side } = this.end;
    for (;;) {
      const rung = Atomics.load(bells, side);
      const received = receiveMessageOnPort(port);
      if (received) return received.message;
      if (Atomics.wait(bells, side, rung, timeoutMs) === "timed-out") return undefined;
    }
  }

  close(): void {
    this.end.port.close();
  }
}
