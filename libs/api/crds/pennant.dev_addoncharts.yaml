---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: addoncharts.pennant.dev
spec:
  group: pennant.dev
  names:
    kind: AddOnChart
    listKind: AddOnChartList
    plural: addoncharts
    singular: addonchart
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.chart
      name: Chart
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.digest
      name: Digest
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          AddOnChart is a Helm chart and its values, as the config of an add-on. The
          Secrets and ConfigMaps that it names are in addon-deploy's namespace.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: AddOnChartSpec says which chart to install, and how.
            properties:
              allowValuesAnnotation:
                description: |-
                  AllowValuesAnnotation lets the JSON in an add-on's annotation
                  addon.open-cluster-management.io/values override all other values. Whoever can
                  edit the add-on, which may include its cluster, then chooses the values.
                type: boolean
              apiVersions:
                description: |-
                  APIVersions are added to .Capabilities.APIVersions, each as group/version
                  or group/version/Kind.
                items:
                  maxLength: 400
                  pattern: ^[^/\s]+(/[^/\s]+){0,2}$
                  type: string
                maxItems: 256
                type: array
              applyPodSettings:
                description: |-
                  ApplyPodSettings puts the image mirrors and the node placement of the
                  AddOnDeploymentConfig into every pod, whether or not the chart reads them.
                type: boolean
              computedValues:
                description: ComputedValues override Values and ValuesFrom, each with
                  a value that follows from the cluster.
                items:
                  description: ComputedValue is a value that follows from the cluster.
                  properties:
                    expression:
                      description: |-
                        Expression is in CEL, and sees cluster.name, cluster.labels, cluster.annotations,
                        cluster.claims and cluster.version.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    path:
                      description: Path names the value, with dots between its keys.
                        A dot within a key is written "\.".
                      maxLength: 512
                      minLength: 1
                      type: string
                  required:
                  - expression
                  - path
                  type: object
                maxItems: 64
                type: array
              deleteKinds:
                description: |-
                  DeleteKinds lists those of the kinds that are orphaned by default whose
                  objects are to be deleted like any other.
                items:
                  enum:
                  - CustomResourceDefinition
                  - Namespace
                  - PersistentVolumeClaim
                  type: string
                type: array
                x-kubernetes-list-type: set
              manifestConfigs:
                description: |-
                  ManifestConfigs go into the add-on's works. An object that they give no
                  update strategy is applied server-side, with force.
                items:
                  description: ManifestConfigOption represents the configurations
                    of a manifest defined in workload field.
                  properties:
                    conditionRules:
                      description: ConditionRules defines how to set manifestwork
                        conditions for a specific manifest.
                      items:
                        properties:
                          celExpressions:
                            description: |-
                              CelExpressions defines the CEL expressions to be evaluated for the condition.
                              Final result is the logical AND of all expressions.
                            items:
                              type: string
                            type: array
                          condition:
                            description: |-
                              Condition is the type of condition that is set based on this rule.
                              Any condition is supported, but certain special conditions can be used to
                              to control higher level behaviors of the manifestwork.
                              If the condition is Complete, the manifest will no longer be updated once completed.
                            type: string
                          message:
                            description: Message is set on the condition created for
                              this rule
                            type: string
                          messageExpression:
                            description: |-
                              MessageExpression uses a CEL expression to generate a message for the condition
                              Will override message if both are set and messageExpression returns a non-empty string.
                              Variables:
                              - object: The current instance of the manifest
                              - result: Boolean result of the CEL expressions
                            type: string
                          type:
                            description: |-
                              Type defines how a manifest should be evaluated for a condition.
                              It can be CEL, or WellKnownConditions.
                              If the type is CEL, user should specify the celExpressions field
                              If the type is WellKnownConditions, certain common types in k8s.io/api will be considered
                              completed as defined by hardcoded rules.
                            enum:
                            - WellKnownConditions
                            - CEL
                            type: string
                        required:
                        - condition
                        - type
                        type: object
                        x-kubernetes-validations:
                        - message: Condition is required for CEL rules
                          rule: self.type != 'CEL' || self.condition != ""
                      type: array
                      x-kubernetes-list-map-keys:
                      - condition
                      x-kubernetes-list-type: map
                    feedbackRules:
                      description: |-
                        FeedbackRules defines what resource status field should be returned. If it is not set or empty,
                        no feedback rules will be honored.
                      items:
                        properties:
                          jsonPaths:
                            description: JsonPaths defines the json path under status
                              field to be synced.
                            items:
                              properties:
                                name:
                                  description: Name represents the alias name for
                                    this field
                                  type: string
                                path:
                                  description: |-
                                    Path represents the json path of the field under status.
                                    The path must point to a field with single value in the type of integer, bool or string.
                                    If the path points to a non-existing field, no value will be returned.
                                    If the path points to a structure, map or slice, no value will be returned and the status conddition
                                    of StatusFeedBackSynced will be set as false.
                                    Ref to https://kubernetes.io/docs/reference/kubectl/jsonpath/ on how to write a jsonPath.
                                  type: string
                                version:
                                  description: |-
                                    Version is the version of the Kubernetes resource.
                                    If it is not specified, the resource with the semantically latest version is
                                    used to resolve the path.
                                  type: string
                              required:
                              - name
                              - path
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                          type:
                            description: |-
                              Type defines the option of how status can be returned.
                              It can be jsonPaths or wellKnownStatus.
                              If the type is JSONPaths, user should specify the jsonPaths field
                              If the type is WellKnownStatus, certain common fields of status defined by a rule only
                              for types in in k8s.io/api and open-cluster-management/api will be reported,
                              If these status fields do not exist, no values will be reported.
                            enum:
                            - WellKnownStatus
                            - JSONPaths
                            type: string
                        required:
                        - type
                        type: object
                      type: array
                    feedbackScrapeType:
                      default: Poll
                      description: FeedbackScrapeType represents the way to monitor
                        resource, it could be Poll or Watch
                      enum:
                      - Poll
                      - Watch
                      type: string
                    resourceIdentifier:
                      description: |-
                        ResourceIdentifier represents the group, resource, name and namespace of a resoure.
                        iff this refers to a resource not created by this manifest work, the related rules will not be executed.
                      properties:
                        group:
                          description: |-
                            Group is the API Group of the Kubernetes resource,
                            empty string indicates it is in core group.
                          type: string
                        name:
                          description: Name is the name of the Kubernetes resource.
                          type: string
                        namespace:
                          description: |-
                            Name is the namespace of the Kubernetes resource, empty string indicates
                            it is a cluster scoped resource.
                          type: string
                        resource:
                          description: Resource is the resource name of the Kubernetes
                            resource.
                          type: string
                      required:
                      - name
                      - resource
                      type: object
                    updateStrategy:
                      description: |-
                        UpdateStrategy defines the strategy to update this manifest. UpdateStrategy is Update
                        if it is not set.
                      properties:
                        serverSideApply:
                          description: |-
                            serverSideApply defines the configuration for server side apply. It is honored only when the
                            type of the updateStrategy is ServerSideApply
                          properties:
                            fieldManager:
                              default: work-agent
                              description: |-
                                FieldManager is the manager to apply the resource. It is work-agent by default, but can be other name with work-agent
                                as the prefix.
                              pattern: ^work-agent
                              type: string
                            force:
                              description: Force represents to force apply the manifest.
                              type: boolean
                            ignoreFields:
                              description: IgnoreFields defines a list of json paths
                                in the resource that will not be updated on the spoke.
                              items:
                                properties:
                                  condition:
                                    default: OnSpokePresent
                                    description: |-
                                      Condition defines the condition that the fields should be ignored when apply the resource.
                                      Fields are ignored when condition is met, otherwise no fields are ignored in the apply operation.
                                    enum:
                                    - OnSpokePresent
                                    - OnSpokeChange
                                    type: string
                                  jqPathExpressions:
                                    description: |-
                                      JQPathExpressions defines the list of jq path expressions in the resource to be ignored.
                                      jq expressions provide powerful querying capabilities including array filtering,
                                      conditional selection, and complex transformations.
                                      Reference: https://stedolan.github.io/jq/manual/
                                    items:
                                      type: string
                                    type: array
                                  jsonPaths:
                                    description: |-
                                      JSONPaths defines the list of json path in the resource to be ignored.
                                      Uses Kubernetes JSONPath syntax.
                                    items:
                                      type: string
                                    type: array
                                  jsonPointers:
                                    description: |-
                                      JSONPointers defines the list of JSON Pointers (RFC 6901) in the resource to be ignored.
                                      JSON Pointers provide precise field targeting using a string syntax like "/spec/replicas".
                                      Special characters in keys must be escaped: '~' becomes '~0' and '/' becomes '~1'.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - condition
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - condition
                              x-kubernetes-list-type: map
                          type: object
                        type:
                          default: Update
                          description: |-
                            type defines the strategy to update this manifest, default value is Update.
                            Update type means to update resource by an update call.
                            CreateOnly type means do not update resource based on current manifest.
                            ServerSideApply type means to update resource using server side apply with work-controller as the field manager.
                            If there is conflict, the related Applied condition of manifest will be in the status of False with the
                            reason of ApplyConflict.
                            ReadOnly type means the agent will only check the existence of the resource based on its metadata,
                            statusFeedBackRules can still be used to get feedbackResults.
                          enum:
                          - Update
                          - CreateOnly
                          - ServerSideApply
                          - ReadOnly
                          type: string
                      required:
                      - type
                      type: object
                  required:
                  - resourceIdentifier
                  type: object
                maxItems: 256
                type: array
              namespace:
                description: |-
                  Namespace is the release's, unless an AddOnDeploymentConfig or the add-on
                  names another. It is created if it is missing.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              overrides:
                description: |-
                  Overrides add values and patches for some clusters. Each that matches
                  applies, in order.
                items:
                  description: Override is what some clusters get besides the rest
                    of an AddOnChart.
                  properties:
                    clusterSelector:
                      description: ClusterSelector selects clusters by their labels,
                        as "kubectl --selector" does.
                      maxLength: 4096
                      type: string
                    patches:
                      description: Patches are applied after the AddOnChart's own.
                      items:
                        description: Patch changes rendered objects, as one of Kustomize's
                          does.
                        properties:
                          patch:
                            description: Patch is a strategic merge patch or a list
                              of JSON 6902 operations, in YAML or JSON.
                            maxLength: 65536
                            minLength: 1
                            type: string
                          target:
                            description: Target selects the objects. It is an error
                              if it selects none.
                            properties:
                              annotationSelector:
                                type: string
                              group:
                                type: string
                              kind:
                                type: string
                              labelSelector:
                                type: string
                              name:
                                type: string
                              namespace:
                                type: string
                              version:
                                type: string
                            type: object
                        required:
                        - patch
                        - target
                        type: object
                      maxItems: 64
                      type: array
                    values:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    valuesFrom:
                      description: ValuesFrom override Values.
                      items:
                        description: ValuesReference names a values file in a Secret
                          or a ConfigMap.
                        properties:
                          key:
                            description: Key defaults to values.yaml.
                            type: string
                          kind:
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            maxLength: 189
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          optional:
                            description: Optional skips an object that does not exist.
                            type: boolean
                          perCluster:
                            description: PerCluster reads the object <name>.<cluster>
                              for each cluster.
                            type: boolean
                        required:
                        - kind
                        - name
                        type: object
                      maxItems: 16
                      type: array
                  required:
                  - clusterSelector
                  type: object
                maxItems: 64
                type: array
              patches:
                description: Patches change the objects that the chart gives, in order.
                items:
                  description: Patch changes rendered objects, as one of Kustomize's
                    does.
                  properties:
                    patch:
                      description: Patch is a strategic merge patch or a list of JSON
                        6902 operations, in YAML or JSON.
                      maxLength: 65536
                      minLength: 1
                      type: string
                    target:
                      description: Target selects the objects. It is an error if it
                        selects none.
                      properties:
                        annotationSelector:
                          type: string
                        group:
                          type: string
                        kind:
                          type: string
                        labelSelector:
                          type: string
                        name:
                          type: string
                        namespace:
                          type: string
                        version:
                          type: string
                      type: object
                  required:
                  - patch
                  - target
                  type: object
                maxItems: 64
                type: array
              registration:
                description: |-
                  Registration lists the hub credentials that the chart's pods need, as in an
                  AddOnTemplate. They arrive as Secrets in the release's namespace.
                items:
                  description: |-
                    RegistrationSpec describes how to register an addon agent to the hub cluster.
                    With the registration defined, The addon agent can access to kube apiserver with kube style API
                    or other endpoints on hub cluster with client certificate authentication. During the addon
                    registration process, a csr will be created for each Registration on the hub cluster. The
                    CSR will be approved automatically, After the csr is approved on the hub cluster, the klusterlet
                    agent will create a secret in the installNamespace for the addon agent.
                    If the RegistrationType type is KubeClient, the secret name will be "{addon name}-hub-kubeconfig"
                    whose content includes key/cert and kubeconfig. Otherwise, If the RegistrationType type is
                    CustomSigner the secret name will be "{addon name}-{signer name}-client-cert" whose content
                    includes key/cert.
                  properties:
                    customSigner:
                      description: |-
                        CustomSigner holds the configuration of the CustomSigner type registration
                        required when the Type is CustomSigner
                      properties:
                        signerName:
                          description: signerName is the name of signer that addon
                            agent will use to create csr.
                          maxLength: 571
                          minLength: 5
                          pattern: ^([a-z0-9][a-z0-9-]*[a-z0-9]\.)+[a-z]+\/[a-z0-9-\.]+$
                          type: string
                        signingCA:
                          description: |-
                            SigningCA represents the reference of the secret on the hub cluster to sign the CSR
                            the secret type must be "kubernetes.io/tls"
                            Note: The addon manager will not have permission to access the secret by default, so
                            the user must grant the permission to the addon manager(by creating rolebinding/clusterrolebinding
                            for the addon-manager serviceaccount "addon-manager-controller-sa").
                          properties:
                            name:
                              description: Name of the signing CA secret
                              type: string
                            namespace:
                              description: Namespace of the signing CA secret, the
                                namespace of the addon-manager will be used if it
                                is not set.
                              type: string
                          required:
                          - name
                          type: object
                        subject:
                          description: |-
                            Subject is the user subject of the addon agent to be registered to the hub.
                            If it is not set, the addon agent will have the default subject
                            "subject": {
                              "user": "system:open-cluster-management:cluster:{clusterName}:addon:{addonName}:agent:{agentName}",
                              "groups: ["system:open-cluster-management:cluster:{clusterName}:addon:{addonName}",
                                        "system:open-cluster-management:addon:{addonName}", "system:authenticated"]
                            }
                          properties:
                            groups:
                              description: groups is the user group of the addon agent.
                              items:
                                type: string
                              type: array
                            organizationUnit:
                              description: organizationUnit is the ou of the addon
                                agent
                              items:
                                type: string
                              type: array
                            user:
                              description: user is the user name of the addon agent.
                              type: string
                          type: object
                      required:
                      - signerName
                      - signingCA
                      type: object
                    kubeClient:
                      description: KubeClient holds the configuration of the KubeClient
                        type registration
                      properties:
                        hubPermissions:
                          description: HubPermissions represent the permission configurations
                            of the addon agent to access the hub cluster
                          items:
                            description: |-
                              HubPermissionConfig configures the permission of the addon agent to access the hub cluster.
                              Will create a RoleBinding in the same namespace as the managedClusterAddon to bind the user
                              provided ClusterRole/Role to the "system:open-cluster-management:cluster:<cluster-name>:addon:<addon-name>"
                              Group.
                            properties:
                              currentCluster:
                                description: |-
                                  CurrentCluster contains the configuration of CurrentCluster type binding.
                                  It is required when the type is CurrentCluster.
                                properties:
                                  clusterRoleName:
                                    description: |-
                                      ClusterRoleName is the name of the clusterrole the addon agent is bound. A rolebinding
                                      will be created referring to this cluster role in each cluster namespace.
                                      The user must make sure the clusterrole exists on the hub cluster.
                                    type: string
                                required:
                                - clusterRoleName
                                type: object
                              singleNamespace:
                                description: |-
                                  SingleNamespace contains the configuration of SingleNamespace type binding.
                                  It is required when the type is SingleNamespace
                                properties:
                                  namespace:
                                    description: |-
                                      Namespace is the namespace the addon agent has permissions to bind to. A rolebinding
                                      will be created in this namespace referring to the RoleRef.
                                    type: string
                                  roleRef:
                                    description: |-
                                      RoleRef is an reference to the permission resource. it could be a role or a cluster role,
                                      the user must make sure it exist on the hub cluster.
                                    properties:
                                      apiGroup:
                                        description: apiGroup is the group for the
                                          resource being referenced
                                        type: string
                                      kind:
                                        description: kind is the type of resource
                                          being referenced
                                        type: string
                                      name:
                                        description: name is the name of resource
                                          being referenced
                                        type: string
                                    required:
                                    - kind
                                    - name
                                    type: object
                                    x-kubernetes-map-type: atomic
                                required:
                                - namespace
                                - roleRef
                                type: object
                              type:
                                description: |-
                                  Type of the permissions setting. It defines how to bind the roleRef on the hub cluster. It can be:
                                  - CurrentCluster: Bind the roleRef to the namespace with the same name as the managedCluster.
                                  - SingleNamespace: Bind the roleRef to the namespace specified by SingleNamespaceBindingConfig.
                                enum:
                                - CurrentCluster
                                - SingleNamespace
                                type: string
                            required:
                            - type
                            type: object
                          type: array
                      type: object
                    type:
                      description: |-
                        Type of the registration configuration, it supports:
                        - KubeClient: the addon agent can access the hub kube apiserver with kube style API.
                          the signer name should be "kubernetes.io/kube-apiserver-client". When this type is
                          used, the KubeClientRegistrationConfig can be used to define the permission of the
                          addon agent to access the hub cluster
                        - CustomSigner: the addon agent can access the hub cluster through user-defined endpoints.
                          When this type is used, the CustomSignerRegistrationConfig can be used to define how
                          to issue the client certificate for the addon agent.
                      enum:
                      - KubeClient
                      - CustomSigner
                      type: string
                  required:
                  - type
                  type: object
                maxItems: 8
                type: array
              releaseName:
                description: ReleaseName defaults to the name of the add-on.
                maxLength: 53
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              renderOn:
                description: |-
                  RenderOn is Cluster to have chart-release run the chart on each cluster, as a
                  Helm release. Unset, it means Hub: the objects are rendered into works.
                enum:
                - Hub
                - Cluster
                type: string
              serviceAccountName:
                description: |-
                  ServiceAccountName names a ServiceAccount in Namespace. All that the release
                  reads and writes on a cluster, lookup included, is done as that account.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              skipHooks:
                description: |-
                  SkipHooks lists hooks that do not run, each by its name, as Kind/name, or by
                  an event such as post-delete.
                items:
                  type: string
                maxItems: 256
                type: array
              source:
                description: |-
                  Source is where the chart comes from. It is fetched once, and again only
                  when this changes.
                properties:
                  configMap:
                    description: ConfigMapSource is a packaged chart in the binaryData
                      of a ConfigMap.
                    properties:
                      key:
                        description: Key may be left out if there is only one.
                        type: string
                      name:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                  digest:
                    description: |-
                      Digest is what the SHA-256 of the chart's archive must be. Without it, the
                      first archive that is fetched is pinned.
                    pattern: ^sha256:[0-9a-f]{64}$
                    type: string
                  oci:
                    description: OCISource is a chart in an OCI registry.
                    properties:
                      plainHTTP:
                        description: PlainHTTP reaches the registry without TLS.
                        type: boolean
                      reference:
                        description: Reference is oci://host/path/chart:version, or
                          with @sha256:... a manifest.
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must be oci://host/path/chart:version, or end in
                            @sha256:<digest>, and hold no credentials
                          rule: self.matches('^oci://[^/@]+/[^:@]+(:[^:@/]+|(:[^:@/]+)?@sha256:[0-9a-f]{64})$')
                    required:
                    - reference
                    type: object
                  repository:
                    description: RepositorySource is a chart in an HTTP chart repository.
                    properties:
                      chart:
                        minLength: 1
                        type: string
                      url:
                        description: URL is the folder that holds index.yaml.
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http or https URL with no credentials
                            and no query
                          rule: self.matches('^https?://[^/@?#]+(/[^?#]*)?$')
                      version:
                        description: Version is exact, not a range.
                        minLength: 1
                        type: string
                    required:
                    - chart
                    - url
                    - version
                    type: object
                  secretName:
                    description: |-
                      SecretName names a Secret with any of username and password,
                      .dockerconfigjson, and ca.crt.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: exactly one of the fields in [oci repository configMap]
                    must be set
                  rule: (has(self.oci)?1:0)+(has(self.repository)?1:0)+(has(self.configMap)?1:0)
                    == 1
              stripCRDDescriptions:
                description: |-
                  StripCRDDescriptions drops the descriptions from the schemas of the chart's
                  CRDs. Validation stays the same, and "kubectl explain" shows no text.
                type: boolean
              values:
                description: Values override the chart's own.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              valuesFrom:
                description: ValuesFrom override Values, and later ones override earlier
                  ones.
                items:
                  description: ValuesReference names a values file in a Secret or
                    a ConfigMap.
                  properties:
                    key:
                      description: Key defaults to values.yaml.
                      type: string
                    kind:
                      enum:
                      - Secret
                      - ConfigMap
                      type: string
                    name:
                      maxLength: 189
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    optional:
                      description: Optional skips an object that does not exist.
                      type: boolean
                    perCluster:
                      description: PerCluster reads the object <name>.<cluster> for
                        each cluster.
                      type: boolean
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 16
                type: array
            required:
            - source
            type: object
            x-kubernetes-validations:
            - message: 'serviceAccountName needs renderOn: Cluster'
              rule: '!has(self.serviceAccountName) || has(self.renderOn) && self.renderOn
                == ''Cluster'''
            - message: serviceAccountName needs namespace
              rule: '!has(self.serviceAccountName) || has(self.__namespace__)'
          status:
            description: AddOnChartStatus describes the archive that is stored on
              the hub.
            properties:
              archive:
                description: Archive is the Secret that holds it, as namespace/name.
                type: string
              chart:
                description: Chart and Version are from its Chart.yaml.
                type: string
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              digest:
                description: Digest is its SHA-256.
                type: string
              version:
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
