export type Program =
  'kubelet' | 'kube-apiserver' | 'kube-controller-manager' | 'kube-scheduler' | 'kube-proxy';

/** A program's flags; feature gates; values that a locked gate refuses; admission plugins. */
export type Kind = Program | 'gates' | 'locked' | 'plugins';

/** The minor versions whose row comes from their real programs and those of the minor before, by scripts/removals.js. */
const CHECKED = [23, 24, 25, 30, 31, 32, 33, 34];

export const isChecked = (minor: number) => CHECKED.includes(minor);

const KLOG = `add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size logtostderr
      one-output skip-headers skip-log-headers stderrthreshold`;

/**
 * What the programs of each minor version are the first to refuse at their start.
 * The real 1.29 refuses all of 26 to 29, but some of its own row went earlier. Rows 26 to 28, and those from 35 on,
 * follow what other upgrade tools list (siderolabs/go-kubernetes, skyhook-io/radar), and are not complete.
 */
export const REMOVALS: Record<number, Partial<Record<Kind, string>>> = {
  23: {
    kubelet: 'experimental-bootstrap-kubeconfig seccomp-profile-root',
    'kube-scheduler': `policy-config-file policy-configmap policy-configmap-namespace
      use-legacy-policy-config`,
    gates: `AllowInsecureBackendProxy BoundServiceAccountTokenVolume CronJobControllerV2 NodeLease
      ServiceAccountIssuerDiscovery StartupProbe Sysctls`,
    locked: `CSIVolumeFSGroupPolicy=false ConfigurableFSGroupPolicy=false GenericEphemeralVolume=false
      IPv6DualStack=false IngressClassNamespacedParams=false StorageObjectInUseProtection=false
      TTLAfterFinished=false`,
  },
  24: {
    kubelet: `cni-bin-dir cni-cache-dir cni-conf-dir docker docker-endpoint docker-env-metadata-whitelist
      docker-only docker-root docker-tls docker-tls-ca docker-tls-cert docker-tls-key dynamic-config-dir
      experimental-check-node-capabilities-before-mount experimental-logging-sanitization
      image-pull-progress-deadline network-plugin network-plugin-mtu non-masquerade-cidr
      really-crash-for-testing`,
    'kube-apiserver': `address enable-swagger-ui experimental-logging-sanitization insecure-bind-address
      insecure-port port target-ram-mb`,
    'kube-controller-manager': `address deployment-controller-sync-period experimental-logging-sanitization
      port`,
    'kube-scheduler': 'address experimental-logging-sanitization port',
    gates: `HugePageStorageMediumSize ImmutableEphemeralVolumes NamespaceDefaultLabelName RuntimeClass
      SetHostnameAsFQDN StreamingProxyRedirects ValidateProxyRedirects WarningHeaders csiMigrationRBD`,
    locked: `CSIMigrationOpenStack=false CSIStorageCapacity=false CSRDuration=false
      ControllerManagerLeaderMigration=false DefaultPodTopologySpread=false EfficientWatchResumption=false
      IndexedJob=false NonPreemptingPriority=false PodAffinityNamespaceSelector=false PodOverhead=false
      PreferNominatedNode=false RemoveSelfLink=false ServiceLBNodePortControl=false
      ServiceLoadBalancerClass=false SuspendJob=false`,
  },
  25: {
    kubelet: 'experimental-kernel-memcg-notification',
    'kube-apiserver': 'service-account-api-audiences',
    'kube-controller-manager': `deleting-pods-burst deleting-pods-qps experimental-cluster-signing-duration
      register-retry-count`,
    plugins: 'PodSecurityPolicy',
    gates: `CSIServiceAccountToken CSIVolumeFSGroupPolicy ConfigurableFSGroupPolicy EndpointSlice
      EndpointSliceNodeName EndpointSliceProxying GenericEphemeralVolume IPv6DualStack
      IngressClassNamespacedParams PodDisruptionBudget SelectorIndex StorageObjectInUseProtection
      TTLAfterFinished WindowsEndpointSliceProxying`,
    locked: `CSIInlineVolume=false CSIMigration=false CSIMigrationAWS=false CSIMigrationAzureDisk=false
      CSIMigrationGCE=false DaemonSetUpdateSurge=false DisableAcceleratorUsageMetrics=false
      EphemeralContainers=false IdentifyPodOS=false LocalStorageCapacityIsolation=false
      NetworkPolicyEndPort=false PodSecurity=false StatefulSetMinReadySeconds=false`,
  },
  26: {
    kubelet: KLOG,
    'kube-apiserver': KLOG,
    'kube-controller-manager': KLOG,
    'kube-scheduler': KLOG,
    'kube-proxy': KLOG,
    gates: 'DynamicKubeletConfig',
  },
  27: {
    kubelet: 'container-runtime master-service-namespace',
    'kube-controller-manager': 'enable-taint-manager pod-eviction-timeout',
    gates: `CSIInlineVolume CSIMigration ControllerManagerLeaderMigration DaemonSetUpdateSurge
      EphemeralContainers ExpandCSIVolumes ExpandInUsePersistentVolumes ExpandPersistentVolumes IdentifyPodOS
      LocalStorageCapacityIsolation NetworkPolicyEndPort StatefulSetMinReadySeconds`,
  },
  28: {
    gates: `AdvancedAuditing CSIMigrationGCE CSIStorageCapacity DelegateFSGroupToCSIDriver DevicePlugins
      DisableAcceleratorUsageMetrics EndpointSliceTerminatingCondition KubeletCredentialProviders
      MixedProtocolLBService ServiceIPStaticSubrange ServiceInternalTrafficPolicy
      WindowsHostProcessContainers`,
  },
  29: {
    'kube-apiserver': `identity-lease-duration-seconds identity-lease-renew-interval-seconds
      master-service-namespace`,
    'kube-scheduler': 'lock-object-name lock-object-namespace',
    'kube-proxy': 'udp-timeout',
    gates: `CSIMigrationAWS CSIMigrationAzureDisk CSIMigrationOpenStack CSIMigrationvSphere CSRDuration
      CronJobTimeZone DefaultPodTopologySpread DownwardAPIHugePages DryRun GRPCContainerProbe IndexedJob
      JobMutableNodeSchedulingDirectives JobTrackingWithFinalizers LegacyServiceAccountTokenNoAutoGeneration
      MultiCIDRRangeAllocator NetworkPolicyStatus NonPreemptingPriority OpenAPIV3
      PodAffinityNamespaceSelector PodHasNetworkCondition PodOverhead PodSecurity PreferNominatedNode
      ProbeTerminationGracePeriod RetroactiveDefaultStorageClass SeccompDefault ServiceLBNodePortControl
      ServiceLoadBalancerClass SuspendJob TopologyManager UserNamespacesStatelessPodsSupport`,
    locked: `APIListChunking=false APIPriorityAndFairness=false CPUManager=false
      CSIMigrationAzureFile=false CSINodeExpandSecret=false CustomResourceValidationExpressions=false
      ExpandedDNSConfig=false ExperimentalHostUserNamespaceDefaulting=true IPTablesOwnershipCleanup=false
      JobReadyPods=false KMSv2=false KubeletPodResources=false KubeletPodResourcesGetAllocatable=false
      NodeOutOfServiceVolumeDetach=false ProxyTerminatingEndpoints=false ReadWriteOncePod=false
      RemainingItemCount=false ServerSideApply=false ServerSideFieldValidation=false`,
  },
  30: {
    plugins: 'SecurityContextDeny',
    gates: `APISelfSubjectReview LegacyServiceAccountTokenTracking MinimizeIPTablesRestore
      SecurityContextDeny`,
    locked: `AdmissionWebhookMatchConditions=false AggregatedDiscoveryEndpoint=false
      CloudDualStackNodeIPs=false ConsistentHTTPGetHandlers=false HPAContainerMetrics=false
      LegacyServiceAccountTokenCleanUp=false MinDomainsInPodTopologySpread=false
      NewVolumeManagerReconstruction=false PodHostIPs=false PodSchedulingReadiness=false
      StableLoadBalancerNodeSet=false ValidatingAdmissionPolicy=false
      ZeroLimitedNominalConcurrencyShares=false`,
  },
  31: {
    kubelet: 'keep-terminated-pod-volumes',
    'kube-apiserver': 'cloud-provider-gce-l7lb-src-cidrs',
    'kube-controller-manager': `horizontal-pod-autoscaler-downscale-delay
      horizontal-pod-autoscaler-upscale-delay`,
    plugins: 'PersistentVolumeLabel',
    gates: `ConsistentHTTPGetHandlers DefaultHostNetworkHostPortsInPodTemplates InTreePluginAWSUnregister
      InTreePluginAzureDiskUnregister InTreePluginAzureFileUnregister InTreePluginGCEUnregister
      InTreePluginOpenStackUnregister InTreePluginvSphereUnregister ServiceNodePortStaticSubrange
      SkipReadOnlyValidationGCE`,
    locked: `AppArmor=false AppArmorFields=false DevicePluginCDIDevices=false DisableCloudProviders=false
      DisableKubeletCloudCredentialProviders=false ElasticIndexedJob=false JobPodFailurePolicy=false
      KubeProxyDrainingTerminatingNodes=false LogarithmicScaleDown=false PDBUnhealthyPodEvictionPolicy=false
      PersistentVolumeLastPhaseTransitionTime=false PodDisruptionConditions=false
      StatefulSetStartOrdinal=false`,
  },
  32: {
    gates: `CloudDualStackNodeIPs DRAControlPlaneController HPAContainerMetrics KMSv2KDF
      LegacyServiceAccountTokenCleanUp MinDomainsInPodTopologySpread NewVolumeManagerReconstruction
      PodHostIPs ServerSideApply StableLoadBalancerNodeSet ValidatingAdmissionPolicy
      ZeroLimitedNominalConcurrencyShares`,
    locked: `AllowServiceLBStatusOnNonLB=true ComponentSLIs=false CronJobsScheduledAnnotation=false
      CustomResourceFieldSelectors=false LoadBalancerIPMode=false MemoryManager=false PodIndexLabel=false
      RetryGenerateName=false ServiceAccountTokenJTI=false ServiceAccountTokenNodeBindingValidation=false
      ServiceAccountTokenPodNodeInfo=false SizeMemoryBackedVolumes=false StatefulSetAutoDeletePVC=false
      StrictCostEnforcementForVAP=false StrictCostEnforcementForWebhooks=false
      StructuredAuthorizationConfiguration=false`,
  },
  33: {
    gates: `AdmissionWebhookMatchConditions AggregatedDiscoveryEndpoint AppArmor AppArmorFields
      DisableCloudProviders DisableKubeletCloudCredentialProviders JobPodFailurePolicy
      KubeProxyDrainingTerminatingNodes PDBUnhealthyPodEvictionPolicy PersistentVolumeLastPhaseTransitionTime
      VolumeCapacityPriority WatchBookmark`,
    locked: `AnyVolumeDataSource=false BtreeWatchCache=false CPUManagerPolicyOptions=false
      CRDValidationRatcheting=false CSIMigrationPortworx=false HonorPVReclaimPolicy=false
      JobBackoffLimitPerIndex=false JobSuccessPolicy=false MatchLabelKeysInPodAffinity=false
      NFTablesProxyMode=false NodeInclusionPolicyInPodTopologySpread=false RecursiveReadOnlyMounts=false
      ServiceAccountTokenNodeBinding=false ServiceTrafficDistribution=false SidecarContainers=false
      TopologyAwareHints=false WatchFromStorageWithoutResourceVersion=true`,
  },
  34: {
    kubelet: 'cloud-config register-schedulable',
    gates: 'DevicePluginCDIDevices ElasticIndexedJob PodDisruptionConditions StatefulSetStartOrdinal',
    locked: `APIServerTracing=false AnonymousAuthConfigurableEndpoints=false
      AuthorizeNodeWithSelectors=false AuthorizeWithSelectors=false ConsistentListFromCache=false
      JobPodReplacementPolicy=false KubeletCgroupDriverFromCRI=false KubeletTracing=false
      MultiCIDRServiceAllocator=false NodeSwap=false OrderedNamespaceDeletion=false
      PodLifecycleSleepAction=false PodLifecycleSleepActionAllowZero=false
      RecoverVolumeExpansionFailure=false RelaxedDNSSearchValidation=false
      RelaxedEnvironmentVariableValidation=false ResilientWatchCacheInitialization=false
      SchedulerQueueingHints=false SeparateTaintEvictionController=false
      StreamingCollectionEncodingToJSON=false StreamingCollectionEncodingToProtobuf=false
      StructuredAuthenticationConfiguration=false WinDSR=false WinOverlay=false`,
  },
  35: {
    kubelet: 'pod-infra-container-image',
    gates: 'SizeMemoryBackedVolumes',
  },
  36: {
    gates: `CSIMigrationPortworx HonorPVReclaimPolicy InTreePluginPortworxUnregister
      WatchFromStorageWithoutResourceVersion`,
  },
  37: {
    kubelet: `application-metrics-count-limit boot-id-file container-hints containerd containerd-namespace
      enable-load-reader event-storage-age-limit event-storage-event-limit global-housekeeping-interval
      log-cadvisor-usage machine-id-file storage-driver-buffer-duration storage-driver-db storage-driver-host
      storage-driver-password storage-driver-secure storage-driver-table storage-driver-user`,
    'kube-controller-manager': 'concurrent-service-syncs',
    gates: `APIServerTracing AnonymousAuthConfigurableEndpoints AnyVolumeDataSource
      AuthorizeNodeWithSelectors AuthorizeWithSelectors BtreeWatchCache ConsistentListFromCache
      GangScheduling JobBackoffLimitPerIndex JobPodReplacementPolicy JobSuccessPolicy LogarithmicScaleDown
      OrderedNamespaceDeletion PodLifecycleSleepAction PodLifecycleSleepActionAllowZero
      PreventStaticPodAPIReferences RelaxedDNSSearchValidation ResilientWatchCacheInitialization
      RetryGenerateName SchedulerQueueingHints SidecarContainers StreamingCollectionEncodingToJSON
      StreamingCollectionEncodingToProtobuf StructuredAuthenticationConfiguration WorkloadAwarePreemption`,
  },
};
