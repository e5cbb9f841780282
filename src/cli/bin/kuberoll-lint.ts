#!/usr/bin/env node
import { runLintBundle } from './lint-bundle.ts';

void runLintBundle(import.meta.dirname, 'kuberoll-lint');
