# A typical cluster file, for warm-up.js.
project: my-project
name: 'prod'
version: v1.33.4
masters: { count: 3 }
network:
  podRange: 10.64.0.0/14
nodePools:
  - name: default
    count: 3
    machineType: e2-standard-4
    tags: [web]
    metadata:
      enable-oslogin: 'TRUE'
      shutdown-script: { file: ../../templates/node.sh }
upgrade:
  maxSurge: 2
  drainTimeout: 10m
