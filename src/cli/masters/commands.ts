import type { Command } from 'commander';

export function masterCommands(_program: Command): void {}
