/** Real releases, oldest first. Any other version is a 404. */
export const RELEASES = [
  'v1.3.10',
  'v1.4.6',
  'v1.4.7',
  'v1.5.0-beta.2',
  'v1.5.0',
  'v1.5.1',
  'v1.6.0',
  'v1.31.0',
  'v1.31.4',
  'v1.32.3',
  'v1.33.0',
  'v1.33.4',
  'v1.33.5',
  'v1.34.0-rc.1',
  'v1.34.1',
  'v1.34.3',
  'v1.35.0',
  'v1.36.3',
  'v1.37.2',
];

/** Made up, in the form that CI builds have. */
const CI_BUILDS = { 2016: 'v1.5.0-beta.2.31+0a1b2c3d4e5f60', 2026: 'v1.34.0-rc.1.31+0a1b2c3d4e5f60' };

export const minorOf = (version: string) => Number(version.split('.')[1]);

/** Old releases are configured with Salt, and checked with SHA-1. */
export const isOld = (version: string) => minorOf(version) < 19;

export function isPublished(folder: string, version: string): boolean {
  return (folder === 'ci' ? Object.values(CI_BUILDS) : RELEASES).includes(version);
}

/** What `release/stable` and its like point to, as seen in that year. */
export function publicationsOf(year: 2016 | 2026): Record<string, string> {
  const current = year === 2016 ? 'v1.5.0' : 'v1.34.3';
  const publications: Record<string, string> = {
    'ci/latest': CI_BUILDS[year],
    'ci/latest-1': CI_BUILDS[year],
  };
  for (const channel of ['stable', 'latest']) {
    publications[`release/${channel}`] = publications[`release/${channel}-1`] = current;
    // The last release of each minor is a stable one.
    for (const version of RELEASES) publications[`release/${channel}-1.${minorOf(version)}`] = version;
  }
  return publications;
}
