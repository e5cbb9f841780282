// The names that kubeadm, the kubelet and kube-proxy know. `a(b c)` is a block, or a list of blocks, with
// these fields. Whatever is under a bare name, such as `featureGates`, is the user's to name.
//
// Sources: the types and `kubelet --help` of 1.33.4 and 1.34.3, and the fields that k8s.io/kubelet had
// gained by July 2026. A test gives every field to the real kubeadm.

export interface Fields {
  [name: string]: Fields | undefined;
}

function parse(text: string): Fields {
  const tokens = (text.match(/[\w-]+\(?|\)/g) ?? []).values();
  const block = (): Fields => {
    const fields: [string, Fields | undefined][] = [];
    for (let token = tokens.next().value; token && token !== ')'; token = tokens.next().value)
      fields.push(token.endsWith('(') ? [token.slice(0, -1), block()] : [token, undefined]);
    return Object.fromEntries(fields);
  };
  return block();
}

const LOGGING = `
  logging(flushFrequency format options(json(infoBufferSize splitStream) text(infoBufferSize splitStream))
  verbosity vmodule(filePattern verbosity))`;
const ARGUMENTS = 'extraArgs(name value) extraEnvs(name value valueFrom)';
const COMPONENT = `${ARGUMENTS} extraVolumes(hostPath mountPath name pathType readOnly)`;

/** ClusterConfiguration */
export const CLUSTER_FIELDS = parse(`
  apiServer(certSANs ${COMPONENT}) apiVersion caCertificateValidityPeriod certificateValidityPeriod
  certificatesDir clusterName controlPlaneEndpoint controllerManager(${COMPONENT}) dns(disabled
  imageRepository imageTag) encryptionAlgorithm etcd(external(caFile certFile endpoints keyFile)
  local(dataDir ${ARGUMENTS} imageRepository imageTag peerCertSANs serverCertSANs)) featureGates
  imageRepository kind kubernetesVersion networking(dnsDomain podSubnet serviceSubnet) proxy(disabled)
  scheduler(${COMPONENT})`);

/** KubeletConfiguration */
export const KUBELET_FIELDS = parse(`
  address allowedUnsafeSysctls apiVersion authentication(anonymous(enabled) webhook(cacheTTL enabled)
  x509(clientCAFile)) authorization(mode webhook(cacheAuthorizedTTL cacheUnauthorizedTTL)) cgroupDriver
  cgroupRoot cgroupsPerQOS clusterDNS clusterDomain configMapAndSecretChangeDetectionStrategy
  containerLogMaxFiles containerLogMaxSize containerLogMaxWorkers containerLogMonitorInterval
  containerRuntimeEndpoint contentType cpuCFSQuota cpuCFSQuotaPeriod cpuManagerPolicy
  cpuManagerPolicyOptions cpuManagerReconcilePeriod crashLoopBackOff(maxContainerRestartPeriod)
  defaultPodSysctls enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
  enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery
  enforceNodeAllocatable eventBurst eventRecordQPS evictionHard evictionMaxPodGracePeriod
  evictionMinimumReclaim evictionPressureTransitionPeriod evictionSoft evictionSoftGracePeriod
  failCgroupV1 failSwapOn featureGates fileCheckFrequency hairpinMode healthzBindAddress healthzPort
  httpCheckFrequency imageGCHighThresholdPercent imageGCLowThresholdPercent imageMaximumGCAge
  imageMinimumGCAge imagePullCredentialsVerificationPolicy imageServiceEndpoint iptablesDropBit
  iptablesMasqueradeBit kernelMemcgNotification kind kubeAPIBurst kubeAPIQPS kubeReserved
  kubeReservedCgroup kubeletCgroups localStorageCapacityIsolation ${LOGGING} makeIPTablesUtilChains
  maxOpenFiles maxParallelImagePulls maxPods memoryManagerPolicy memoryReservationPolicy
  memorySwap(swapBehavior) memoryThrottlingFactor mergeDefaultEvictionSettings nodeLeaseDurationSeconds
  nodeStatusMaxImages nodeStatusReportFrequency nodeStatusUpdateFrequency oomScoreAdj podCIDR podLogsDir
  podPidsLimit podsPerCore port preloadedImagesVerificationAllowlist protectKernelDefaults providerID
  qosReserved readOnlyPort registerNode registerWithTaints(effect key timeAdded value) registryBurst
  registryPullQPS reservedMemory(limits numaNode) reservedSystemCPUs resolvConf rotateCertificates runOnce
  runtimeRequestTimeout seccompDefault serializeImagePulls serverTLSBootstrap showHiddenMetricsForVersion
  shutdownGracePeriod shutdownGracePeriodByPodPriority(priority shutdownGracePeriodSeconds)
  shutdownGracePeriodCriticalPods singleProcessOOMKill staticPodPath staticPodURL staticPodURLHeader
  streamingConnectionIdleTimeout syncFrequency systemCgroups systemReserved systemReservedCgroup
  tlsCertFile tlsCipherSuites tlsCurvePreferences tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy
  topologyManagerPolicyOptions topologyManagerScope tracing(endpoint samplingRatePerMillion)
  userNamespaces(idsPerPod) volumePluginDir volumeStatsAggPeriod`);

/** KubeProxyConfiguration */
export const KUBE_PROXY_FIELDS = parse(`
  apiVersion bindAddress bindAddressHardFail clientConnection(acceptContentTypes burst contentType
  kubeconfig qps) clusterCIDR configSyncPeriod conntrack(maxPerCore min tcpBeLiberal tcpCloseWaitTimeout
  tcpEstablishedTimeout udpStreamTimeout udpTimeout) detectLocal(bridgeInterface interfaceNamePrefix)
  detectLocalMode enableProfiling featureGates healthzBindAddress hostnameOverride
  iptables(localhostNodePorts masqueradeAll masqueradeBit minSyncPeriod syncPeriod) ipvs(excludeCIDRs
  minSyncPeriod scheduler strictARP syncPeriod tcpFinTimeout tcpTimeout udpTimeout) kind ${LOGGING}
  metricsBindAddress mode nftables(masqueradeAll masqueradeBit minSyncPeriod syncPeriod) nodePortAddresses
  oomScoreAdj portRange showHiddenMetricsForVersion windowsRunAsService winkernel(enableDSR
  forwardHealthCheckVip networkName rootHnsEndpointName sourceVip)`);

export const KUBELET_FLAGS = parse(`
  address allowed-unsafe-sysctls anonymous-auth application-metrics-count-limit
  authentication-token-webhook authentication-token-webhook-cache-ttl authorization-mode
  authorization-webhook-cache-authorized-ttl authorization-webhook-cache-unauthorized-ttl boot-id-file
  bootstrap-kubeconfig cert-dir cgroup-driver cgroup-root cgroups-per-qos client-ca-file cloud-config
  cloud-provider cluster-dns cluster-domain config config-dir container-hints container-log-max-files
  container-log-max-size container-runtime-endpoint containerd containerd-namespace contention-profiling
  cpu-cfs-quota cpu-cfs-quota-period cpu-manager-policy cpu-manager-policy-options
  cpu-manager-reconcile-period enable-controller-attach-detach enable-debugging-handlers
  enable-load-reader enable-server enforce-node-allocatable event-burst event-qps event-storage-age-limit
  event-storage-event-limit eviction-hard eviction-max-pod-grace-period eviction-minimum-reclaim
  eviction-pressure-transition-period eviction-soft eviction-soft-grace-period exit-on-lock-contention
  experimental-allocatable-ignore-eviction experimental-mounter-path fail-cgroupv1 fail-swap-on
  feature-gates file-check-frequency global-housekeeping-interval hairpin-mode healthz-bind-address
  healthz-port help hostname-override housekeeping-interval http-check-frequency
  image-credential-provider-bin-dir image-credential-provider-config image-gc-high-threshold
  image-gc-low-threshold image-service-endpoint kernel-memcg-notification kube-api-burst
  kube-api-content-type kube-api-qps kube-reserved kube-reserved-cgroup kubeconfig kubelet-cgroups
  local-storage-capacity-isolation lock-file log-cadvisor-usage log-flush-frequency
  log-json-info-buffer-size log-json-split-stream log-text-info-buffer-size log-text-split-stream
  logging-format machine-id-file make-iptables-util-chains manifest-url manifest-url-header max-open-files
  max-pods maximum-dead-containers maximum-dead-containers-per-container memory-manager-policy
  minimum-container-ttl-duration minimum-image-ttl-duration node-ip node-labels node-status-max-images
  node-status-update-frequency oom-score-adj pod-cidr pod-infra-container-image pod-manifest-path
  pod-max-pids pods-per-core port protect-kernel-defaults provider-id qos-reserved read-only-port
  register-node register-schedulable register-with-taints registry-burst registry-qps reserved-cpus
  reserved-memory resolv-conf root-dir rotate-certificates rotate-server-certificates runonce
  runtime-cgroups runtime-request-timeout seccomp-default serialize-image-pulls
  storage-driver-buffer-duration storage-driver-db storage-driver-host storage-driver-password
  storage-driver-secure storage-driver-table storage-driver-user streaming-connection-idle-timeout
  sync-frequency system-cgroups system-reserved system-reserved-cgroup tls-cert-file tls-cipher-suites
  tls-min-version tls-private-key-file topology-manager-policy topology-manager-policy-options
  topology-manager-scope v version vmodule volume-plugin-dir volume-stats-agg-period`);
