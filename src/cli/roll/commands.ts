import type { Command } from 'commander';

export function rollCommands(_program: Command): void {}
