#!/usr/bin/env node
import { runLintBundle } from './lint-bundle.ts';

// These run at every commit and in every Terraform plan, so they skip the rest of the program.
if (['lint', 'minify', 'render'].includes(process.argv[2] ?? '')) {
  await runLintBundle(import.meta.dirname, 'kuberoll');
} else {
  await import('../main.ts');
}
