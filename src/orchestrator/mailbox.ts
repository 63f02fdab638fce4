/** Hands an actor its messages one at a time, in order. Slow work runs outside, and comes back as a message. */
export class Mailbox<Message> {
  private last: Promise<unknown> = Promise.resolve();

  constructor(private readonly receive: (message: Message) => Promise<void> | void) {}

  /** Settles when the message has been handled. A failure reaches its sender alone. */
  post(message: Message): Promise<void> {
    const handled = this.last.then(() => this.receive(message));
    this.last = handled.catch(() => {});
    return handled;
  }
}
