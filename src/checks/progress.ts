import {refuse} from './options';

/** How far a long call has come. `done` reaches `total` when a stage ends, even if it ends early. */
export interface Progress {
  /** What is being done, such as 'training' or 'predicting'. */
  stage: string;
  done: number;
  total: number;
  /** Figures worth showing, such as the loss. */
  logs?: Record<string, number>;
}

/** The options that every long call takes. */
export interface Controls {
  /** Aborting it makes the call reject with the signal's reason. */
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

export const CONTROLS = ['signal', 'onProgress'];

const MILLISECONDS_PER_TURN = 50;

/** Reports progress, and lets timers, input and cancelling through during a long computation. */
export class Pacer {
  private lastTurn = Date.now();

  constructor(
    where: string,
    private readonly controls: Controls,
  ) {
    const {signal, onProgress} = controls;
    if (onProgress !== undefined && typeof onProgress !== 'function') {
      refuse(where, 'onProgress', 'a function', onProgress);
    }
    if (signal !== undefined && typeof signal?.throwIfAborted !== 'function') {
      refuse(where, 'signal', 'an AbortSignal', signal);
    }
    signal?.throwIfAborted();
  }

  async report(progress: Progress): Promise<void> {
    this.controls.onProgress?.(progress);
    await this.pause();
  }

  async pause(): Promise<void> {
    if (Date.now() - this.lastTurn > MILLISECONDS_PER_TURN) {
      await new Promise((resolve) => setTimeout(resolve));
      this.lastTurn = Date.now();
    }
    this.controls.signal?.throwIfAborted();
  }
}
