export const artifactKeys = {};
