/** @template Value */
export class Listeners {
  /** @type {Set<{listener: (value: Value) => void}>} */
  all = new Set();

  /** Returns how to stop. @param {(value: Value) => void} listener */
  add(listener) {
    const entry = { listener };
    this.all.add(entry);
    return () => this.all.delete(entry);
  }

  /** @param {Value} value */
  tell(value) {
    for (const { listener } of this.all) call(listener, value);
  }
}

/**
 * An immutable value that can be watched.
 * @template State
 */
export class Store {
  #state;
  /** @type {Listeners<void>} */
  #watchers = new Listeners();

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
  }

  /** A new object after each change, and the same one otherwise. */
  get state() {
    return this.#state;
  }

  /**
   * Calls the listener now and after each change. Returns how to stop.
   * @param {(state: State) => void} listener
   * @returns {() => void}
   */
  subscribe(listener) {
    const remove = this.#watchers.add(() => listener(this.#state));
    if (this.#watchers.all.size === 1) this.onWatched(true);
    call(listener, this.#state);
    return () => {
      if (remove() && !this.#watchers.all.size) this.onWatched(false);
    };
  }

  /**
   * @protected
   * @param {Partial<State>} changes
   */
  update(changes) {
    this.#state = { ...this.#state, ...changes };
    this.#watchers.tell();
  }

  /**
   * Called when the first listener comes and when the last one goes.
   * @protected
   * @param {boolean} _watched
   */
  onWatched(_watched) {}
}

/**
 * @template Value
 * @param {(value: Value) => void} listener
 * @param {Value} value
 */
function call(listener, value) {
  try {
    listener(value);
  } catch (error) {
    // Thrown on a stack of its own, so that one listener's bug costs nobody else a frame.
    queueMicrotask(() => {
      throw error;
    });
  }
}

/**
 * The old list if the new one has the same items, so that views can compare by identity.
 * @template Item
 * @param {readonly Item[]} old
 * @param {readonly Item[]} fresh
 */
export const reuse = (old, fresh) =>
  old.length === fresh.length && old.every((item, index) => item === fresh[index]) ? old : fresh;
