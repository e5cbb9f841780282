/** Compute Engine's limit for one value in 2016, and still the default here. */
export const DEFAULT_LIMIT = 32_768;

/** What Compute Engine takes today in one value. */
export const CURRENT_LIMIT = 262_144;

/** All keys and values of one VM or template together. */
export const TOTAL_LIMIT = 524_288;

export const NEARLY_FULL = 0.9;

export const KEY_SYNTAX = /^[\w-]{1,127}$/;
