import type { Command } from 'commander';

export function sandboxCommands(_program: Command): void {}
