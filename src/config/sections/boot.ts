export const bootKeys = {};
export const poolBootKeys = {};
