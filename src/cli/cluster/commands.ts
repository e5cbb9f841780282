import type { Command } from 'commander';

export function clusterCommands(_program: Command): void {}
