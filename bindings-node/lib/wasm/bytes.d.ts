/** The module, which is text so that any bundler can carry it. */
export const base64: string;
