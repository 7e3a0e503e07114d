/** The server to which a transport should connect. */
export interface Target {
  readonly host: string;
  readonly port: number;
  /** A Unix socket, in place of `host` and `port`. */
  readonly path: string | null;
  /** If this is not `null`, the transport must secure the connection, or else throw. */
  readonly tls: TlsTarget | null;
}

export interface TlsTarget {
  /** The host name or IP address that the server's certificate should have. */
  readonly name: string;
  /** What to check of the certificate: its issuer and its name, its issuer alone, or nothing. */
  readonly verify: "name" | "issuer" | "nothing";
  /** The options `tlsCa`, `tlsCert` and `tlsKey`. */
  readonly caFile: string | null;
  readonly certFile: string | null;
  readonly keyFile: string | null;
}

/** One connection's bytes, as a pair of web streams. */
export interface Duplex {
  readonly readable: {
    getReader(): {
      read(): Promise<{ done: boolean; value?: Uint8Array | undefined }>;
      cancel(): Promise<unknown>;
    };
  };
  readonly writable: {
    getWriter(): { write(bytes: Uint8Array): Promise<unknown>; close(): Promise<unknown> };
  };
  /** Called, if there is one, when dlock is done with the connection. */
  close?(): unknown;
}

/**
 * Opens a connection. A failure is retried, unless it is a `DlockError` of the kind `Unsupported`
 * or `InvalidArgument`.
 */
export type Transport = (target: Target) => Duplex | PromiseLike<Duplex>;
