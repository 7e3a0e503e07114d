import { DlockError } from "./errors";
import { text, wrongType } from "./options";

/** What a cell can be given: up to 64 KiB of bytes, or text, which is stored as UTF-8. */
export type Value = Uint8Array | string;

const encoder = new TextEncoder();
/** Strict, so that text which is read and written back is the same bytes. */
let decoder: InstanceType<typeof TextDecoder> | undefined;

/** A cell's value at one version. */
export class Entry {
  readonly value: Uint8Array;
  /** Positive, and above all the cell's earlier versions, even across a delete. */
  readonly version: number;
  /** When it was written, on the store's clock. */
  readonly written: Date;

  /** @internal */
  constructor(value: Uint8Array, version: number, writtenMs: number) {
    this.value = value;
    this.version = version;
    this.written = new Date(writtenMs);
  }

  /** The value as text. Throws `InvalidArgument` if it is not UTF-8. */
  get text(): string {
    decoder ??= new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
    try {
      return decoder.decode(this.value);
    } catch (cause) {
      throw new DlockError("InvalidArgument", "the cell's value is not UTF-8", { cause });
    }
  }
}

/** Who leads, as the store has it. */
export interface Leader {
  /** What it campaigned with. */
  readonly value: string;
  /** Its lease's token, which is above every earlier leader's. */
  readonly token: number;
}

/** @internal `instanceof` would refuse another realm's arrays, such as a test runner's. */
export function isBytes(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && (value as Uint8Array)[Symbol.toStringTag] === "Uint8Array";
}

/** @internal */
export function bytes(what: string, value: unknown): Uint8Array {
  if (isBytes(value)) return value;
  if (typeof value === "string") return encoder.encode(text(what, value));
  throw wrongType(what, "a Uint8Array or a string", value);
}

/** @internal An integer stands for its decimal digits. */
export function stripeKey(key: unknown): Uint8Array {
  if (typeof key === "string" || isBytes(key)) return bytes("the key", key);
  if (typeof key === "bigint" || Number.isSafeInteger(key)) return encoder.encode(String(key));
  throw wrongType("the key", "a string, an integer or a Uint8Array", key);
}
