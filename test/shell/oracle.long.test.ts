import { join } from 'node:path';
import { difference, hasOracle } from '../../scripts/oracle/oracle.js';
import { ROOT, run } from '../support/cli.ts';

const withOracle = hasOracle() ? describe : describe.skip;

withOracle("bash's own parse (stands down before bash 5.2)", () => {
  test.each([
    ['a="1\n# 2\n"\n', 'a="1\n"\n', 'commands'],
    ['alias a=b\na\n', 'alias a=b; a\n', 'lines'],
    ['#!/bin/sh -e\na\n', '#!/bin/sh\na\n', 'shebang'],
  ])('tells %j from %j', (before, after, view) => {
    expect(difference(before, after)).toBe(view);
  });

  test("finds no difference in this host's scripts, and no refusal", async () => {
    const { stdout } = await run(process.execPath, [join(ROOT, 'scripts/oracle/run.js'), '--most', '300']);
    const { compared, faults } = JSON.parse(stdout);
    expect(faults).toEqual([]);
    expect(compared).toBeGreaterThan(0);
  });
});
