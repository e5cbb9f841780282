// The fields that kubeadm, the kubelet and kube-proxy know. `a(b c)` is a block with these fields, `a[b c]` a list
// of such blocks, and `a:int` a value of that type. A bare name takes text.
//
// Sources: the types of 1.33.4 and 1.34.3, and the fields that k8s.io/kubelet had gained by July 2026. A test gives
// every field to the real kubeadm.

/** `list` and `map` hold text, and `gates` is a map of booleans. The keys of a map are the user's to name. */
export type ValueType = 'text' | 'bool' | 'int' | 'number' | 'duration' | 'list' | 'map' | 'gates' | 'any';

export type Field = ValueType | { fields: Fields; isList: boolean };

export interface Fields {
  [name: string]: Field;
}

function parse(text: string): Fields {
  const tokens = text.matchAll(/(\w+)(?::(\w+)|([([]))?|[)\]]/g);
  const block = (): Fields => {
    const fields: Fields = {};
    for (let token = tokens.next().value; token?.[1]; token = tokens.next().value) {
      const [, name, type = 'text', opening] = token;
      fields[name] = opening ? { fields: block(), isList: opening === '[' } : (type as ValueType);
    }
    return fields;
  };
  return block();
}

const LOGGING = `
  logging(flushFrequency:any format options(json(infoBufferSize:any splitStream:bool)
  text(infoBufferSize:any splitStream:bool)) verbosity:int vmodule[filePattern verbosity:int])`;
const ARGUMENTS = 'extraArgs[name value] extraEnvs[name value valueFrom:any]';
const COMPONENT = `${ARGUMENTS} extraVolumes[hostPath mountPath name pathType readOnly:bool]`;

/** ClusterConfiguration */
export const CLUSTER_FIELDS = parse(`
  apiServer(certSANs:list ${COMPONENT}) apiVersion caCertificateValidityPeriod:duration
  certificateValidityPeriod:duration certificatesDir clusterName controlPlaneEndpoint
  controllerManager(${COMPONENT}) dns(disabled:bool imageRepository imageTag) encryptionAlgorithm
  etcd(external(caFile certFile endpoints:list keyFile) local(dataDir ${ARGUMENTS} imageRepository
  imageTag peerCertSANs:list serverCertSANs:list)) featureGates:gates imageRepository kind
  kubernetesVersion networking(dnsDomain podSubnet serviceSubnet) proxy(disabled:bool)
  scheduler(${COMPONENT})`);

/** KubeletConfiguration */
export const KUBELET_FIELDS = parse(`
  address allowedUnsafeSysctls:list apiVersion authentication(anonymous(enabled:bool)
  webhook(cacheTTL:duration enabled:bool) x509(clientCAFile)) authorization(mode
  webhook(cacheAuthorizedTTL:duration cacheUnauthorizedTTL:duration)) cgroupDriver cgroupRoot
  cgroupsPerQOS:bool clusterDNS:list clusterDomain configMapAndSecretChangeDetectionStrategy
  containerLogMaxFiles:int containerLogMaxSize containerLogMaxWorkers:int
  containerLogMonitorInterval:duration containerRuntimeEndpoint contentType cpuCFSQuota:bool
  cpuCFSQuotaPeriod:duration cpuManagerPolicy cpuManagerPolicyOptions:map
  cpuManagerReconcilePeriod:duration crashLoopBackOff(maxContainerRestartPeriod:duration)
  defaultPodSysctls:any enableContentionProfiling:bool enableControllerAttachDetach:bool
  enableDebugFlagsHandler:bool enableDebuggingHandlers:bool enableProfilingHandler:bool enableServer:bool
  enableSystemLogHandler:bool enableSystemLogQuery:bool enforceNodeAllocatable:list eventBurst:int
  eventRecordQPS:int evictionHard:map evictionMaxPodGracePeriod:int evictionMinimumReclaim:map
  evictionPressureTransitionPeriod:duration evictionSoft:map evictionSoftGracePeriod:map failCgroupV1:bool
  failSwapOn:bool featureGates:gates fileCheckFrequency:duration hairpinMode healthzBindAddress
  healthzPort:int httpCheckFrequency:duration imageGCHighThresholdPercent:int
  imageGCLowThresholdPercent:int imageMaximumGCAge:duration imageMinimumGCAge:duration
  imagePullCredentialsVerificationPolicy imageServiceEndpoint iptablesDropBit:int
  iptablesMasqueradeBit:int kernelMemcgNotification:bool kind kubeAPIBurst:int kubeAPIQPS:int
  kubeReserved:map kubeReservedCgroup kubeletCgroups localStorageCapacityIsolation:bool ${LOGGING}
  makeIPTablesUtilChains:bool maxOpenFiles:int maxParallelImagePulls:int maxPods:int memoryManagerPolicy
  memoryReservationPolicy:any memorySwap(swapBehavior) memoryThrottlingFactor:number
  mergeDefaultEvictionSettings:bool nodeLeaseDurationSeconds:int nodeStatusMaxImages:int
  nodeStatusReportFrequency:duration nodeStatusUpdateFrequency:duration oomScoreAdj:int podCIDR podLogsDir
  podPidsLimit:int podsPerCore:int port:int preloadedImagesVerificationAllowlist:list
  protectKernelDefaults:bool providerID qosReserved:map readOnlyPort:int registerNode:bool
  registerWithTaints[effect key timeAdded:any value] registryBurst:int registryPullQPS:int
  reservedMemory[limits:any numaNode:int] reservedSystemCPUs resolvConf rotateCertificates:bool
  runOnce:bool runtimeRequestTimeout:duration seccompDefault:bool serializeImagePulls:bool
  serverTLSBootstrap:bool showHiddenMetricsForVersion shutdownGracePeriod:duration
  shutdownGracePeriodByPodPriority[priority:int shutdownGracePeriodSeconds:int]
  shutdownGracePeriodCriticalPods:duration singleProcessOOMKill:bool staticPodPath staticPodURL
  staticPodURLHeader:any streamingConnectionIdleTimeout:duration syncFrequency:duration systemCgroups
  systemReserved:map systemReservedCgroup tlsCertFile tlsCipherSuites:list tlsCurvePreferences:any
  tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerPolicyOptions:map
  topologyManagerScope tracing(endpoint samplingRatePerMillion:int) userNamespaces(idsPerPod:int)
  volumePluginDir volumeStatsAggPeriod:duration`);

/** KubeProxyConfiguration */
export const KUBE_PROXY_FIELDS = parse(`
  apiVersion bindAddress bindAddressHardFail:bool clientConnection(acceptContentTypes burst:int
  contentType kubeconfig qps:number) clusterCIDR configSyncPeriod:duration conntrack(maxPerCore:int
  min:int tcpBeLiberal:bool tcpCloseWaitTimeout:duration tcpEstablishedTimeout:duration
  udpStreamTimeout:duration udpTimeout:duration) detectLocal(bridgeInterface interfaceNamePrefix)
  detectLocalMode enableProfiling:bool featureGates:gates healthzBindAddress hostnameOverride
  iptables(localhostNodePorts:bool masqueradeAll:bool masqueradeBit:int minSyncPeriod:duration
  syncPeriod:duration) ipvs(excludeCIDRs:list minSyncPeriod:duration scheduler strictARP:bool
  syncPeriod:duration tcpFinTimeout:duration tcpTimeout:duration udpTimeout:duration) kind ${LOGGING}
  metricsBindAddress mode nftables(masqueradeAll:bool masqueradeBit:int minSyncPeriod:duration
  syncPeriod:duration) nodePortAddresses:list oomScoreAdj:int portRange showHiddenMetricsForVersion
  windowsRunAsService:bool winkernel(enableDSR:bool forwardHealthCheckVip:bool networkName
  rootHnsEndpointName sourceVip)`);
