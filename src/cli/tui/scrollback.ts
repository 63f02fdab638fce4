import type { Screen } from "./screen.ts";
import type { Block } from "./views/blocks.ts";

const MAX_EXPANDABLE = 50;

/** Prints blocks with the right gaps between them, and keeps the latest that were clipped. */
export class Scrollback {
  private endsTight = false;
  private clipped: Block[] = [];

  constructor(private readonly screen: Pick<Screen, "print" | "width">) {}

  readonly add = (block: Block): void => {
    this.print(block, false);
    if (block.isClipped) this.clipped = [...this.clipped.slice(1 - MAX_EXPANDABLE), block];
  };

  /** Prints in full the latest block that has more to show; called again, the one before. False when none has. */
  expand(): boolean {
    const { width } = this.screen;
    for (let block = this.clipped.pop(); block; block = this.clipped.pop()) {
      if (block.lines(width, true).length <= block.lines(width, false).length) continue;
      this.print(block, true);
      return true;
    }
    return false;
  }

  private print(block: Block, isFull: boolean): void {
    const lines = block.lines(this.screen.width, isFull);
    this.screen.print(this.endsTight && block.isTight ? lines : ["", ...lines]);
    this.endsTight = Boolean(block.isTight) && lines.length === 1;
  }
}
