import { drainCases } from '../sandbox/kubernetes/cases/drain.ts';
import { withRealControlPlane } from './support/stage.ts';

drainCases(withRealControlPlane);
