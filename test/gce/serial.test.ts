import { SerialConsole } from '../../src/gce/serial.ts';

/** A console that answers from a byte offset, as the API does. */
function consoleOf(text) {
  const vm = { text, bytesSent: 0 };
  async function read(_path, _method, { params: { start } }) {
    const bytes = Buffer.from(vm.text);
    vm.bytesSent += bytes.subarray(start).length;
    return { contents: bytes.subarray(start).toString(), next: String(bytes.length) };
  }
  return { vm, serial: new SerialConsole({ read }, 'vm') };
}

test('it gives whole lines, and does not fetch them all again', async () => {
  const { vm, serial } = consoleOf(`${'é\n'.repeat(1000)}half a`);
  expect(await serial.read()).toBe('é\n'.repeat(1000));
  vm.text += ' line\n';
  expect(await serial.read()).toBe(vm.text);
  expect(vm.bytesSent).toBeLessThan(3100);
});

test.each([
  ['goes on', 'boot 1 failed\nboot 2 is ready\n', 'boot 2 is ready\n'],
  ['starts again', 'boot 2\n', 'boot 2\n'],
  ['starts again, and is already longer than it was', 'boot 2 is ready\n', 'boot 2 is ready\n'],
])('after a restart, a console that %s shows the new boot alone', async (_, text, shown) => {
  const { vm, serial } = consoleOf('boot 1 failed\n');
  await serial.skip();
  vm.text = text;
  expect(await serial.read()).toBe(shown);
});
