export const etcdKeys = {};
