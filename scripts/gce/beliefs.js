// What the sandbox does because the documentation is silent or loose, each as a question to Compute Engine.
// A belief has the answer that it expects, and `see` gives the one that was seen.
import { randomUUID } from 'node:crypto';
import { adapters } from './product.js';

const { listMembers, makesSameVms, Pending, setTemplate, waitFor } = adapters;

const IMAGE = 'projects/debian-cloud/global/images/family/debian-12';

/** `accepted`, or kuberoll's code for the refusal. A failure that says nothing about the request is thrown on. */
const outcomeOf = (request) =>
  request.then(
    () => 'accepted',
    (error) => {
      if (/^(unavailable|unreachable|unauthenticated|forbidden|quota|stockout|policy)$/.test(error.code))
        throw error;
      if (error.name !== 'KuberollError') throw error;
      return error.code;
    },
  );

/** Small resources on the cluster's subnet, named `CLUSTER-probe-…`. Each is made when a belief first needs it. */
function probesIn(session, subnetwork) {
  const { compute, spec } = session;
  const [global, zone] = ['global', `zones/${spec.zone}`].map((scope) => `projects/${spec.project}/${scope}`);
  const named = (suffix) => `${spec.name}-probe-${suffix}`;
  const once = (make) => {
    let made;
    return () => (made ??= make());
  };
  const properties = (items = []) => ({
    machineType: 'e2-micro',
    disks: [{ boot: true, autoDelete: true, initializeParams: { sourceImage: IMAGE, diskSizeGb: '10' } }],
    networkInterfaces: [{ subnetwork }],
    metadata: { items },
  });
  async function make(collection, suffix, body) {
    await compute.insert(collection, { ...body, name: named(suffix) });
    return `${collection}/${named(suffix)}`;
  }
  const template = (suffix, more) =>
    make(`${global}/instanceTemplates`, suffix, { properties: { ...properties(), ...more } });
  const instance = (suffix, machineType, disks = []) => {
    const own = properties();
    const body = {
      ...own,
      machineType: `${zone}/machineTypes/${machineType}`,
      disks: [...own.disks, ...disks],
    };
    return make(`${zone}/instances`, suffix, body);
  };
  const edition = (value) => once(() => template(value, properties([{ key: 'edition', value }])));
  const [first, second] = [edition('first'), edition('second')];
  const group = once(async () =>
    make(`${zone}/instanceGroupManagers`, 'group', { instanceTemplate: await first(), targetSize: 1 }),
  );
  /** The group's VM, once `isThere` holds for it. */
  const member = async (isThere = () => true) => {
    const path = await group();
    return waitFor(session, { what: 'the probe VM', timeoutMs: 600_000, eager: true }, async () => {
      const [one] = await listMembers(compute, path);
      if (one?.failure) throw one.failure;
      const vm = one?.action === 'NONE' ? await compute.find(one.path) : undefined;
      return vm?.status === 'RUNNING' && isThere(vm) ? vm : new Pending('it is not running');
    });
  };
  const moved = once(async () => {
    await member();
    await setTemplate(compute, await compute.get(await group()), await second());
  });
  const vm = once(() => instance('vm', 'e2-micro'));
  return {
    compute,
    global,
    zone,
    named,
    properties,
    make,
    template,
    instance,
    first,
    group,
    member,
    moved,
    vm,
  };
}

const editionOf = ({ metadata }) => metadata.items.find(({ key }) => key === 'edition').value;

/** In order: the later ones about the group go on from the earlier. */
const BELIEFS = [
  {
    belief: 'A name that is taken is refused as such',
    expected: 'already-exists',
    see: ({ first, template }) => first().then(() => outcomeOf(template('first'))),
  },
  {
    belief: 'A request that is repeated with its id succeeds, and is not carried out twice',
    expected: 'accepted',
    async see({ compute, global, named, properties }) {
      const change = { body: { name: named('twice'), properties: properties() }, requestId: randomUUID() };
      await compute.act(`${global}/instanceTemplates`, 'insert', change);
      return outcomeOf(compute.act(`${global}/instanceTemplates`, 'insert', change));
    },
  },
  {
    belief: 'A metadata value may have 262,144 bytes, and one more is too large',
    expected: 'accepted, too-large',
    async see({ template, properties }) {
      const ofSize = (size) =>
        outcomeOf(template(`size-${size}`, properties([{ key: 'k', value: 'x'.repeat(size) }])));
      return `${await ofSize(262_144)}, ${await ofSize(262_145)}`;
    },
  },
  {
    belief: 'A metadata key that is given twice is refused',
    expected: 'rejected',
    see: ({ template, properties }) =>
      outcomeOf(template('keys', properties(['a', 'b'].map((value) => ({ key: 'k', value }))))),
  },
  {
    belief: 'A template is read back with no defaults but those that kuberoll knows',
    expected: true,
    async see({ compute, first, properties }) {
      const { properties: live } = await compute.get(await first());
      const sent = properties([{ key: 'edition', value: 'first' }]);
      // kuberoll always names the network beside the subnet.
      sent.networkInterfaces[0].network = live.networkInterfaces[0].network;
      return makesSameVms(live, sent, false) || JSON.stringify(live);
    },
  },
  {
    belief: 'An empty list has no `items`',
    expected: false,
    see: async ({ compute, zone, named }) =>
      'items' in
      (await compute.read(`${zone}/disks`, 'list', { params: { filter: `name eq "${named('none')}"` } })),
  },
  {
    belief: "A group's update type is OPPORTUNISTIC unless it is set",
    expected: 'OPPORTUNISTIC',
    see: async ({ compute, group }) => (await compute.get(await group())).updatePolicy?.type,
  },
  {
    belief: "A group's template cannot be deleted",
    expected: 'in-use',
    see: ({ compute, first, member }) => member().then(async () => outcomeOf(compute.delete(await first()))),
  },
  {
    belief: 'Giving a group another template changes no VM',
    expected: 'first',
    see: ({ moved, member }) => moved().then(async () => editionOf(await member())),
  },
  {
    belief: 'A template can be deleted while a VM that was made from it runs',
    expected: 'accepted',
    see: ({ compute, moved, first }) => moved().then(async () => outcomeOf(compute.delete(await first()))),
  },
  {
    belief: "A recreated VM keeps its name, and has the group's new template",
    expected: true,
    async see({ compute, moved, group, member }) {
      const { name, selfLink } = await moved().then(() => member());
      await compute.act(await group(), 'recreateInstances', { body: { instances: [selfLink] } });
      return (await member((vm) => editionOf(vm) === 'second')).name === name;
    },
  },
  {
    belief: 'A stale metadata fingerprint is refused',
    expected: 'precondition-failed',
    async see({ compute, vm }) {
      const { selfLink, metadata } = await compute.get(await vm());
      const set = (value) =>
        compute.act(selfLink, 'setMetadata', {
          body: { fingerprint: metadata.fingerprint, items: [{ key: 'k', value }] },
        });
      await set('first');
      return outcomeOf(set('second'));
    },
  },
  {
    belief: 'The serial console of a stopped VM is not ready',
    expected: 'busy',
    async see({ compute, vm }) {
      await compute.act(await vm(), 'stop');
      return outcomeOf(compute.read(await vm(), 'getSerialPortOutput'));
    },
  },
  {
    belief: 'E2 takes no local SSD',
    expected: 'rejected',
    see({ instance, zone }) {
      const ssd = {
        type: 'SCRATCH',
        autoDelete: true,
        initializeParams: { diskType: `${zone}/diskTypes/local-ssd` },
      };
      return outcomeOf(instance('ssd', 'e2-standard-2', [ssd]));
    },
  },
  {
    belief: 'A template may give N4 a pd-standard disk, and a VM may not',
    expected: 'accepted, rejected',
    async see({ compute, template, instance, properties, zone }) {
      const machineType = 'n4-standard-2';
      await compute.get(`${zone}/machineTypes/${machineType}`);
      const withDisk = (diskType) => ({ autoDelete: true, initializeParams: { diskType, diskSizeGb: '10' } });
      const disks = [...properties().disks, withDisk('pd-standard')];
      const ofTemplate = await outcomeOf(template('n4', { machineType, disks }));
      return `${ofTemplate}, ${await outcomeOf(instance('n4', machineType, [withDisk(`${zone}/diskTypes/pd-standard`)]))}`;
    },
  },
  {
    belief: "A region's quotas do not list CPUS_PER_VM_FAMILY",
    expected: false,
    async see({ compute, zone }) {
      const { quotas } = await compute.get((await compute.get(zone)).region);
      return quotas.some(({ metric }) => metric === 'CPUS_PER_VM_FAMILY');
    },
  },
  {
    belief: 'A disk takes six snapshots in an hour, and then is rate-limited',
    expected: '6, rate-limited',
    async see({ compute, make, named, zone }) {
      const disk = await make(`${zone}/disks`, 'disk', { sizeGb: '10' });
      for (let taken = 0; taken < 7; taken++) {
        const outcome = await outcomeOf(
          compute.act(disk, 'createSnapshot', { body: { name: named(`snapshot-${taken}`) } }),
        );
        if (outcome !== 'accepted') return `${taken}, ${outcome}`;
      }
      return 'a seventh was accepted';
    },
  },
];

/** Gives each belief as it is judged. One whose probe could not be made is `not tested`. */
export async function* testBeliefs(session, subnetwork) {
  const probes = probesIn(session, subnetwork);
  for (const one of BELIEFS) {
    const { belief, expected } = one;
    try {
      const seen = await one.see(probes);
      yield seen === expected
        ? { belief, verdict: 'held' }
        : { belief, verdict: 'did not hold', detail: `expected ${expected}; saw ${seen}` };
    } catch (error) {
      session.signal.throwIfAborted();
      yield { belief, verdict: 'not tested', detail: error.message };
    }
  }
}
