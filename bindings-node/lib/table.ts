const SLOTS = 4096;

/**
 * @internal A map from rising numbers to values that are mostly short-lived.
 *
 * A `Map` with such turnover keeps what was deleted from it alive through V8's minor collections,
 * so only the entries that outlast a lap of the slots go in one.
 */
export class Table<T extends object> {
  size = 0;
  readonly #keys = new Float64Array(SLOTS);
  readonly #values = new Array<T | undefined>(SLOTS).fill(undefined);
  readonly #older = new Map<number, T>();

  add(key: number, value: T): void {
    const slot = key & (SLOTS - 1);
    const previous = this.#values[slot];
    if (previous !== undefined) this.#older.set(this.#keys[slot] as number, previous);
    this.#keys[slot] = key;
    this.#values[slot] = value;
    this.size++;
  }

  take(key: number): T | undefined {
    const slot = key & (SLOTS - 1);
    let value: T | undefined;
    if (this.#keys[slot] === key) {
      value = this.#values[slot];
      this.#values[slot] = undefined;
    } else {
      value = this.#older.get(key);
      this.#older.delete(key);
    }
    if (value !== undefined) this.size--;
    return value;
  }

  /** Removes every entry, and passes it to `visit`. */
  drain(visit: (value: T, key: number) => void): void {
    this.#older.forEach(visit);
    this.#values.forEach((value, slot) => {
      if (value !== undefined) visit(value, this.#keys[slot] as number);
    });
    this.#older.clear();
    this.#values.fill(undefined);
    this.size = 0;
  }
}
