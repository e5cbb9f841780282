// Holds one of the rig's network namespaces open, and makes sockets in it for the test process.
const net = require('node:net');

process.on('disconnect', () => process.exit());

process.on('message', ({ id, verb, address }) => {
  const { host, port } = address;
  const refuse = (error) => process.send({ id, error: error.message });
  if (verb === 'listen') {
    const server = net.createServer().on('error', refuse);
    server.listen(address, () => process.send({ id }, server, () => server.close()));
  } else {
    // Paused, so that the first bytes are left for the process that gets the socket.
    const socket = new net.Socket().pause().on('error', refuse);
    socket.setTimeout(3000, () => socket.destroy(new Error(`connect ETIMEDOUT ${host}:${port}`)));
    socket.connect(address, () => process.send({ id }, socket.setTimeout(0)));
  }
});

process.send({ id: 0 });
