const NUMBER = '(?:0|[1-9]\\d*)';
const RELEASE = `v${NUMBER}\\.${NUMBER}\\.${NUMBER}`;
const PRE_RELEASE = `-[a-zA-Z0-9]+\\.${NUMBER}`;
const CI_BUILD = new RegExp(`^${RELEASE}${PRE_RELEASE}\\.${NUMBER}\\+[-0-9a-z]+$`);
// Distributions add a build of their own, as in v1.33.4+k3s1.
const OTHER = new RegExp(`^${RELEASE}(?:${PRE_RELEASE})?(?:\\+[-0-9a-zA-Z.]+)?$`);

export const isCiBuild = (version: string) => CI_BUILD.test(version);
export const isVersion = (text: string) => CI_BUILD.test(text) || OTHER.test(text);

/** A name such as `release/stable`, which the release site turns into a version. */
export const isPublication = (text: string) => /^\w[\w-]*(\/\w[\w.-]*)+$/.test(text);
