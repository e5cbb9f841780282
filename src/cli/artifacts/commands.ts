import type { Command } from 'commander';

export function artifactCommands(_program: Command): void {}
