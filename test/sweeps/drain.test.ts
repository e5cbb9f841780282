// test/real/drain.test.ts puts the same cases to a real control plane.
import { drainCases } from '../sandbox/kubernetes/cases/drain.ts';
import { httpsClient } from '../sandbox/kubernetes/support/client.ts';

drainCases(async ({ cluster }) => {
  const tls = { ca: cluster.authority.cert, ...(await cluster.adminCertificate()) };
  return { api: httpsClient(await cluster.listen(), tls) };
});
