import type { Command } from 'commander';

export function metadataCommands(_program: Command): void {}
