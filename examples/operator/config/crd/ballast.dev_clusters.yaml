---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusters.ballast.dev
spec:
  group: ballast.dev
  names:
    categories:
    - ballast
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    singular: cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Stopped")].status
      name: Stopped
      type: string
    - jsonPath: .status.conditions[?(@.type=="Blocked")].status
      name: Blocked
      type: string
    - jsonPath: .status.components[*].primary
      name: Primary
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.terminationPolicy
      name: Termination
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Cluster is a stateful system, made of components that are created,
          stopped, started and deleted in order.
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
            description: Spec is what should run.
            properties:
              autoRollback:
                description: |-
                  AutoRollback restores the last known good revision of the template if a member has not become
                  ready on a new one by the progress deadline. The cluster is then Blocked until the spec
                  changes.
                type: boolean
              commonMetadata:
                description: |-
                  CommonMetadata is put on every object of the cluster, its pods and PVCs included. A change restarts no
                  member. An object's own label or annotation of the same key stays.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations are added to the objects' own.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels are added to the objects' own.
                    type: object
                type: object
              components:
                description: Components are the parts of the system. Each becomes
                  one StatefulSet.
                items:
                  description: Component is a set of identically configured members,
                    run by one StatefulSet.
                  properties:
                    adopt:
                      description: |-
                        Adopt takes over the StatefulSet in Names, which needs OwnTemplate. For as long as it is set, a change to
                        that StatefulSet by anyone else blocks the cluster, and is not undone.
                      properties:
                        handBack:
                          description: HandBack undoes the adoption, and leaves the
                            members running. That is possible until they get another
                            template.
                          type: boolean
                        uid:
                          description: UID is the StatefulSet's metadata.uid. No other
                            StatefulSet of that name is adopted.
                          maxLength: 128
                          minLength: 1
                          type: string
                      required:
                      - uid
                      type: object
                    backup:
                      description: Backup has the component backed up.
                      properties:
                        archiveInterval:
                          description: |-
                            ArchiveInterval is the longest time that a write waits to be archived, where the engine archives its log.
                            The default is 1m.
                          pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,3}$
                          type: string
                        incrementalSchedule:
                          description: IncrementalSchedule is when to back up what
                            has changed since the last backup.
                          maxLength: 256
                          type: string
                        keep:
                          description: Keep is how many full backups are kept, with
                            all that builds on them. The default is 7.
                          format: int32
                          maximum: 10000
                          minimum: 1
                          type: integer
                        maxUnarchived:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            MaxUnarchived is how much of the log may wait while archiving fails. Past it the log is dropped, which leaves a
                            gap in the span that can be restored. By default it is kept, and can fill the volume.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                          x-kubernetes-int-or-string: true
                        repository:
                          description: Repository holds backups. Several components
                            and clusters can share one. Set either ClaimName or S3.
                          properties:
                            claimName:
                              description: ClaimName names a PVC of yours. Pods on
                                several nodes mount it, so it should be ReadWriteMany.
                              type: string
                            encryptionSecret:
                              description: EncryptionSecret names a Secret whose key
                                passphrase encrypts the backups. They are lost without
                                it.
                              type: string
                            s3:
                              description: S3 is a bucket that exists, and is reached
                                over HTTPS.
                              properties:
                                bucket:
                                  type: string
                                caSecret:
                                  description: CASecret names a Secret whose key ca.crt
                                    verifies the endpoint. By default, the image's
                                    CAs do.
                                  type: string
                                credentialsSecret:
                                  description: CredentialsSecret names a Secret with
                                    the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
                                  type: string
                                endpoint:
                                  description: Endpoint is a host, with a port unless
                                    that is 443.
                                  type: string
                                path:
                                  description: Path is a folder in the bucket.
                                  type: string
                                region:
                                  description: Region is us-east-1 by default.
                                  type: string
                              required:
                              - bucket
                              - credentialsSecret
                              - endpoint
                              type: object
                          type: object
                        resources:
                          description: Resources are those of the pods that take and
                            test backups. By default they request little, and have
                            the main container's limits.
                          properties:
                            claims:
                              description: |-
                                Claims lists the names of resources, defined in spec.resourceClaims,
                                that are used by this container.

                                This field depends on the
                                DynamicResourceAllocation feature gate.

                                This field is immutable. It can only be set for containers.
                              items:
                                description: ResourceClaim references one entry in
                                  PodSpec.ResourceClaims.
                                properties:
                                  name:
                                    description: |-
                                      Name must match the name of one entry in pod.spec.resourceClaims of
                                      the Pod where this field is used. It makes that resource available
                                      inside a container.
                                    type: string
                                  request:
                                    description: |-
                                      Request is the name chosen for a request in the referenced claim.
                                      If empty, everything from the claim is made available, otherwise
                                      only the result of this request.
                                    type: string
                                required:
                                - name
                                type: object
                              type: array
                              x-kubernetes-list-map-keys:
                              - name
                              x-kubernetes-list-type: map
                            limits:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                x-kubernetes-int-or-string: true
                              description: |-
                                Limits describes the maximum amount of compute resources allowed.
                                More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                              type: object
                            requests:
                              additionalProperties:
                                anyOf:
                                - type: integer
                                - type: string
                                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                x-kubernetes-int-or-string: true
                              description: |-
                                Requests describes the minimum amount of compute resources required.
                                If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                                otherwise to an implementation-defined value. Requests cannot exceed Limits.
                                More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                              type: object
                          type: object
                        schedule:
                          description: Schedule is when to take a full backup, in
                            cron's syntax, such as "0 2 * * *". Without one, they
                            are taken on request.
                          maxLength: 256
                          type: string
                        test:
                          description: Test restores the latest state onto a scratch
                            volume, after the first backup and then on a schedule.
                          properties:
                            command:
                              description: Command must exit with 0. It runs after
                                the Restore hook, in the same container.
                              items:
                                type: string
                              maxItems: 256
                              type: array
                            database:
                              description: Database is where Query runs. The default
                                is the engine's.
                              type: string
                            query:
                              description: Query must return true. It is for an engine
                                that takes its own backups.
                              maxLength: 16384
                              type: string
                            schedule:
                              description: Schedule is in cron's syntax. Without one,
                                further tests run on request.
                              maxLength: 256
                              type: string
                          type: object
                        timeZone:
                          description: 'TimeZone is that of the schedules: an IANA
                            name, such as Europe/Berlin. The default is UTC.'
                          type: string
                      required:
                      - repository
                      type: object
                    blockDrains:
                      description: |-
                        BlockDrains prevents the eviction of the component's pod while the component has only one
                        member.
                      type: boolean
                    command:
                      description: Command replaces the main container's command.
                      items:
                        type: string
                      type: array
                    credentialsSecret:
                      description: |-
                        CredentialsSecret names your own Secret with the keys username and password. Ballast never
                        changes or deletes it. If it is not set, credentials are generated for an engine that needs
                        them. An edit of its password is carried into the system, and then the members restart.
                      type: string
                    dependsOn:
                      description: |-
                        DependsOn names the components and external dependencies whose addresses this component
                        receives. It starts and is updated after them, and stops before them.
                      items:
                        type: string
                      maxItems: 256
                      type: array
                    engine:
                      description: |-
                        Engine names the system that the component runs. Without one, the component is generic.
                        It cannot change once the component exists.
                      type: string
                    env:
                      description: Env is added to the main container. A variable
                        replaces the engine's of the same name.
                      items:
                        description: EnvVar represents an environment variable present
                          in a Container.
                        properties:
                          name:
                            description: |-
                              Name of the environment variable.
                              May consist of any printable ASCII characters except '='.
                            type: string
                          value:
                            description: |-
                              Variable references $(VAR_NAME) are expanded
                              using the previously defined environment variables in the container and
                              any service environment variables. If a variable cannot be resolved,
                              the reference in the input string will be unchanged. Double $$ are reduced
                              to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                              "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                              Escaped references will never be expanded, regardless of whether the variable
                              exists or not.
                              Defaults to "".
                            type: string
                          valueFrom:
                            description: Source for the environment variable's value.
                              Cannot be used if value is not empty.
                            properties:
                              configMapKeyRef:
                                description: Selects a key of a ConfigMap.
                                properties:
                                  key:
                                    description: The key to select.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the ConfigMap or
                                      its key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                              fieldRef:
                                description: |-
                                  Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                  spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                properties:
                                  apiVersion:
                                    description: Version of the schema the FieldPath
                                      is written in terms of, defaults to "v1".
                                    type: string
                                  fieldPath:
                                    description: Path of the field to select in the
                                      specified API version.
                                    type: string
                                required:
                                - fieldPath
                                type: object
                                x-kubernetes-map-type: atomic
                              fileKeyRef:
                                description: |-
                                  FileKeyRef selects a key of the env file.
                                  Requires the EnvFiles feature gate to be enabled.
                                properties:
                                  key:
                                    description: |-
                                      The key within the env file. An invalid key will prevent the pod from starting.
                                      The keys defined within a source may consist of any printable ASCII characters except '='.
                                      During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                    type: string
                                  optional:
                                    default: false
                                    description: |-
                                      Specify whether the file or its key must be defined. If the file or key
                                      does not exist, then the env var is not published.
                                      If optional is set to true and the specified key does not exist,
                                      the environment variable will not be set in the Pod's containers.

                                      If optional is set to false and the specified key does not exist,
                                      an error will be returned during Pod creation.
                                    type: boolean
                                  path:
                                    description: |-
                                      The path within the volume from which to select the file.
                                      Must be relative and may not contain the '..' path or start with '..'.
                                    type: string
                                  volumeName:
                                    description: The name of the volume mount containing
                                      the env file.
                                    type: string
                                required:
                                - key
                                - path
                                - volumeName
                                type: object
                                x-kubernetes-map-type: atomic
                              resourceFieldRef:
                                description: |-
                                  Selects a resource of the container: only resources limits and requests
                                  (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                properties:
                                  containerName:
                                    description: 'Container name: required for volumes,
                                      optional for env vars'
                                    type: string
                                  divisor:
                                    anyOf:
                                    - type: integer
                                    - type: string
                                    description: Specifies the output format of the
                                      exposed resources, defaults to "1"
                                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                    x-kubernetes-int-or-string: true
                                  resource:
                                    description: 'Required: resource to select'
                                    type: string
                                required:
                                - resource
                                type: object
                                x-kubernetes-map-type: atomic
                              secretKeyRef:
                                description: Selects a key of a secret in the pod's
                                  namespace
                                properties:
                                  key:
                                    description: The key of the secret to select from.  Must
                                      be a valid secret key.
                                    type: string
                                  name:
                                    default: ""
                                    description: |-
                                      Name of the referent.
                                      This field is effectively required, but due to backwards compatibility is
                                      allowed to be empty. Instances of this type with an empty value here are
                                      almost certainly wrong.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  optional:
                                    description: Specify whether the Secret or its
                                      key must be defined
                                    type: boolean
                                required:
                                - key
                                type: object
                                x-kubernetes-map-type: atomic
                            type: object
                        required:
                        - name
                        type: object
                      maxItems: 1024
                      type: array
                    files:
                      description: Files appear in every container. A change restarts
                        the members, unless the file is live.
                      items:
                        description: File is a read-only file in every container of
                          a component, init containers included.
                        properties:
                          content:
                            description: |-
                              Content is the file's text. $(BALLAST_…) is replaced by the value of that variable, which
                              Ballast provides. Write $$( for a literal $(.
                            type: string
                          live:
                            description: |-
                              Live means that the program rereads the file by itself. A change then restarts no member, and
                              reaches the pods within about a minute. The file's directory may hold only live files.
                            type: boolean
                          path:
                            description: Path is absolute.
                            pattern: ^/.*[^/]$
                            type: string
                        required:
                        - path
                        type: object
                      maxItems: 256
                      type: array
                    helperMetadata:
                      description: |-
                        HelperMetadata is put on the pods of hooks, image pull checks and volume checks. It overrides the label
                        and the annotation by which they refuse a service mesh's sidecar.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: Annotations are added to the objects' own.
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels are added to the objects' own.
                          type: object
                      type: object
                    hooks:
                      description: Hooks are commands that run as Jobs, at moments
                        in the component's life.
                      items:
                        description: |-
                          Hook is a command that runs as a Job. It gets the main container's image, environment variables
                          and files, but none of its PVCs, except to back up or restore. It must be safe to run more than once.
                        properties:
                          command:
                            description: Command is the command to run. It must exit
                              with 0 for the hook to succeed.
                            items:
                              type: string
                            minItems: 1
                            type: array
                          deadline:
                            description: Deadline limits the total time of all attempts.
                              The default is 10m, and none for a backup or a restore.
                            pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,3}$
                            type: string
                          env:
                            description: Env is added to the main container's environment
                              variables.
                            items:
                              description: EnvVar represents an environment variable
                                present in a Container.
                              properties:
                                name:
                                  description: |-
                                    Name of the environment variable.
                                    May consist of any printable ASCII characters except '='.
                                  type: string
                                value:
                                  description: |-
                                    Variable references $(VAR_NAME) are expanded
                                    using the previously defined environment variables in the container and
                                    any service environment variables. If a variable cannot be resolved,
                                    the reference in the input string will be unchanged. Double $$ are reduced
                                    to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                                    "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                                    Escaped references will never be expanded, regardless of whether the variable
                                    exists or not.
                                    Defaults to "".
                                  type: string
                                valueFrom:
                                  description: Source for the environment variable's
                                    value. Cannot be used if value is not empty.
                                  properties:
                                    configMapKeyRef:
                                      description: Selects a key of a ConfigMap.
                                      properties:
                                        key:
                                          description: The key to select.
                                          type: string
                                        name:
                                          default: ""
                                          description: |-
                                            Name of the referent.
                                            This field is effectively required, but due to backwards compatibility is
                                            allowed to be empty. Instances of this type with an empty value here are
                                            almost certainly wrong.
                                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                          type: string
                                        optional:
                                          description: Specify whether the ConfigMap
                                            or its key must be defined
                                          type: boolean
                                      required:
                                      - key
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    fieldRef:
                                      description: |-
                                        Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                                        spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                                      properties:
                                        apiVersion:
                                          description: Version of the schema the FieldPath
                                            is written in terms of, defaults to "v1".
                                          type: string
                                        fieldPath:
                                          description: Path of the field to select
                                            in the specified API version.
                                          type: string
                                      required:
                                      - fieldPath
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    fileKeyRef:
                                      description: |-
                                        FileKeyRef selects a key of the env file.
                                        Requires the EnvFiles feature gate to be enabled.
                                      properties:
                                        key:
                                          description: |-
                                            The key within the env file. An invalid key will prevent the pod from starting.
                                            The keys defined within a source may consist of any printable ASCII characters except '='.
                                            During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                                          type: string
                                        optional:
                                          default: false
                                          description: |-
                                            Specify whether the file or its key must be defined. If the file or key
                                            does not exist, then the env var is not published.
                                            If optional is set to true and the specified key does not exist,
                                            the environment variable will not be set in the Pod's containers.

                                            If optional is set to false and the specified key does not exist,
                                            an error will be returned during Pod creation.
                                          type: boolean
                                        path:
                                          description: |-
                                            The path within the volume from which to select the file.
                                            Must be relative and may not contain the '..' path or start with '..'.
                                          type: string
                                        volumeName:
                                          description: The name of the volume mount
                                            containing the env file.
                                          type: string
                                      required:
                                      - key
                                      - path
                                      - volumeName
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    resourceFieldRef:
                                      description: |-
                                        Selects a resource of the container: only resources limits and requests
                                        (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                                      properties:
                                        containerName:
                                          description: 'Container name: required for
                                            volumes, optional for env vars'
                                          type: string
                                        divisor:
                                          anyOf:
                                          - type: integer
                                          - type: string
                                          description: Specifies the output format
                                            of the exposed resources, defaults to
                                            "1"
                                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                                          x-kubernetes-int-or-string: true
                                        resource:
                                          description: 'Required: resource to select'
                                          type: string
                                      required:
                                      - resource
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    secretKeyRef:
                                      description: Selects a key of a secret in the
                                        pod's namespace
                                      properties:
                                        key:
                                          description: The key of the secret to select
                                            from.  Must be a valid secret key.
                                          type: string
                                        name:
                                          default: ""
                                          description: |-
                                            Name of the referent.
                                            This field is effectively required, but due to backwards compatibility is
                                            allowed to be empty. Instances of this type with an empty value here are
                                            almost certainly wrong.
                                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                          type: string
                                        optional:
                                          description: Specify whether the Secret
                                            or its key must be defined
                                          type: boolean
                                      required:
                                      - key
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                              required:
                              - name
                              type: object
                            maxItems: 1024
                            type: array
                          event:
                            description: Event says when the hook runs. A component
                              has at most one hook for each event.
                            enum:
                            - Initialize
                            - AfterCreate
                            - BeforeJoin
                            - AfterJoin
                            - BeforeLeave
                            - AfterLeave
                            - Switchover
                            - RotateCredentials
                            - Backup
                            - Restore
                            - BeforeDelete
                            type: string
                          image:
                            description: Image is used instead of the main container's
                              image.
                            type: string
                          retries:
                            description: Retries is how many times a failed attempt
                              is retried. The default is 3.
                            format: int32
                            maximum: 100
                            minimum: 0
                            type: integer
                        required:
                        - command
                        - event
                        type: object
                      maxItems: 11
                      type: array
                    image:
                      description: Image is the main container's image.
                      pattern: ^\S*$
                      type: string
                    name:
                      description: Name is a DNS label, unique in the cluster. The
                        main container has this name.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    names:
                      description: Names replaces the names of the component's objects.
                        They cannot change once the component exists.
                      properties:
                        generatedSecret:
                          description: GeneratedSecret holds the generated username
                            and password. The default ends in -credentials.
                          maxLength: 253
                          type: string
                        headlessService:
                          description: HeadlessService is the StatefulSet's serviceName.
                            The default ends in -headless; under ownTemplate, there
                            is none.
                          maxLength: 63
                          type: string
                        podDisruptionBudget:
                          description: PodDisruptionBudget has the StatefulSet's name
                            by default. An adoption takes over one that exists.
                          maxLength: 253
                          type: string
                        replicasService:
                          description: ReplicasService is the one that reaches the
                            replicas. The default ends in -replicas.
                          maxLength: 63
                          type: string
                        service:
                          description: Service is the one that reaches the primary.
                            The default is the StatefulSet's name.
                          maxLength: 63
                          type: string
                        statefulSet:
                          description: StatefulSet also names the pods, and gives
                            the other defaults. Its own default is <cluster>-<component>.
                          maxLength: 52
                          type: string
                      type: object
                    ownTemplate:
                      description: |-
                        OwnTemplate says that Template is the whole pod template. The engine then only observes the members and
                        calls them, and their Services, Secrets and RBAC are yours. It cannot change once the component exists.
                      type: boolean
                    parameters:
                      description: Parameters are the engine's settings. Nested keys
                        are joined with dots.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    ports:
                      description: Ports are exposed on the main container and on
                        the Services, in addition to the engine's ports.
                      items:
                        description: Port is a port of the main container. The Services
                          expose it under the same number.
                        properties:
                          name:
                            description: Name is unique in the component, and at most
                              15 characters long.
                            maxLength: 15
                            pattern: ^[a-z0-9]+(-[a-z0-9]+)*$
                            type: string
                          port:
                            description: Port is the port number.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          protocol:
                            description: Protocol is TCP (the default), UDP or SCTP.
                            pattern: ^(TCP|UDP|SCTP)?$
                            type: string
                        required:
                        - name
                        - port
                        type: object
                      maxItems: 128
                      type: array
                    publishPeerPorts:
                      description: |-
                        PublishPeerPorts lists every port of the main container in the headless Service, including those that
                        only the members and the operator use. A service mesh with strict mutual TLS needs that.
                      type: boolean
                    replaceVolumes:
                      description: |-
                        ReplaceVolumes lets another storage class, a smaller size or another set of volumes take effect. The members
                        then give up their volumes one at a time, and copy the data from the others.
                      type: boolean
                    replicas:
                      description: Replicas is the number of members. The default
                        is 1. To run no pod, set the cluster's stopped.
                      format: int32
                      maximum: 1000
                      minimum: 1
                      type: integer
                    resources:
                      description: Resources are the main container's requests and
                        limits.
                      properties:
                        claims:
                          description: |-
                            Claims lists the names of resources, defined in spec.resourceClaims,
                            that are used by this container.

                            This field depends on the
                            DynamicResourceAllocation feature gate.

                            This field is immutable. It can only be set for containers.
                          items:
                            description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                            properties:
                              name:
                                description: |-
                                  Name must match the name of one entry in pod.spec.resourceClaims of
                                  the Pod where this field is used. It makes that resource available
                                  inside a container.
                                type: string
                              request:
                                description: |-
                                  Request is the name chosen for a request in the referenced claim.
                                  If empty, everything from the claim is made available, otherwise
                                  only the result of this request.
                                type: string
                            required:
                            - name
                            type: object
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        limits:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                            x-kubernetes-int-or-string: true
                          description: |-
                            Limits describes the maximum amount of compute resources allowed.
                            More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                          type: object
                        requests:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                            x-kubernetes-int-or-string: true
                          description: |-
                            Requests describes the minimum amount of compute resources required.
                            If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                            otherwise to an implementation-defined value. Requests cannot exceed Limits.
                            More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                          type: object
                      type: object
                    restartOn:
                      description: RestartOn lists your own Secrets and ConfigMaps.
                        A change to any of them restarts the members.
                      items:
                        description: Source is a Secret or a ConfigMap in the cluster's
                          namespace.
                        properties:
                          kind:
                            description: Kind is Secret or ConfigMap.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: Name is the name of the Secret or ConfigMap.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      maxItems: 64
                      type: array
                    restoreFrom:
                      description: RestoreFrom has a new component begin with the
                        data of a backup. It has no effect on one that has data.
                      properties:
                        backup:
                          description: Backup names one, to restore the state at its
                            end.
                          type: string
                        cluster:
                          description: Cluster is the name of the cluster which was
                            backed up. The default is this one's.
                          type: string
                        component:
                          description: Component is the name of the component which
                            was backed up. The default is this one's.
                          type: string
                        ifNone:
                          description: |-
                            IfNone says what to do if the repository can be read, and has no backup of that component: Block (the
                            default), or Initialize an empty one.
                          enum:
                          - Block
                          - Initialize
                          type: string
                        lineage:
                          description: Lineage confines the restore to one [BackupStatus.Lineage].
                            By default, the newest that fits is taken.
                          type: string
                        namespace:
                          description: Namespace is that of the cluster which was
                            backed up. The default is this one's.
                          type: string
                        repository:
                          description: Repository is by default that of the component's
                            own backups.
                          properties:
                            claimName:
                              description: ClaimName names a PVC of yours. Pods on
                                several nodes mount it, so it should be ReadWriteMany.
                              type: string
                            encryptionSecret:
                              description: EncryptionSecret names a Secret whose key
                                passphrase encrypts the backups. They are lost without
                                it.
                              type: string
                            s3:
                              description: S3 is a bucket that exists, and is reached
                                over HTTPS.
                              properties:
                                bucket:
                                  type: string
                                caSecret:
                                  description: CASecret names a Secret whose key ca.crt
                                    verifies the endpoint. By default, the image's
                                    CAs do.
                                  type: string
                                credentialsSecret:
                                  description: CredentialsSecret names a Secret with
                                    the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
                                  type: string
                                endpoint:
                                  description: Endpoint is a host, with a port unless
                                    that is 443.
                                  type: string
                                path:
                                  description: Path is a folder in the bucket.
                                  type: string
                                region:
                                  description: Region is us-east-1 by default.
                                  type: string
                              required:
                              - bucket
                              - credentialsSecret
                              - endpoint
                              type: object
                          type: object
                        time:
                          description: Time is the moment to restore, in RFC 3339,
                            to the microsecond. Without an archive, the last backup
                            before it is taken.
                          type: string
                      type: object
                    roleLabel:
                      description: |-
                        RoleLabel gives a generic component a primary and replicas. With an engine and OwnTemplate, it names the
                        label in which the members publish their role.
                      properties:
                        assigned:
                          description: |-
                            Assigned is for systems that never fail over by themselves. Ballast then sets the label, and
                            names the primary in BALLAST_PRIMARY. The primary is member 0 until a Switchover hook changes
                            it. If Assigned is false, each member labels its own pod and is given permission to do so.
                          type: boolean
                        key:
                          description: Key is the pod label that holds a member's
                            role.
                          type: string
                        primary:
                          description: Primary is its value on the primary. The default
                            is "primary".
                          type: string
                        replica:
                          description: Replica is its value on a replica. The default
                            is "replica".
                          type: string
                      required:
                      - key
                      type: object
                    services:
                      description: Services are created in addition to the main, -replicas
                        and -headless Services.
                      items:
                        description: Service is an additional Service of a component,
                          named <cluster>-<component>-<name>.
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Annotations are put on the Service.
                            type: object
                          externalTrafficPolicy:
                            description: |-
                              ExternalTrafficPolicy is Cluster (the default) or Local, which keeps the clients' addresses. It is for a
                              NodePort or a LoadBalancer.
                            enum:
                            - Cluster
                            - Local
                            type: string
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels are put on the Service.
                            type: object
                          loadBalancerClass:
                            description: LoadBalancerClass chooses the implementation
                              of a LoadBalancer. Kubernetes lets it be set only once.
                            type: string
                          loadBalancerSourceRanges:
                            description: LoadBalancerSourceRanges limits the clients
                              of a LoadBalancer to these CIDRs.
                            items:
                              type: string
                            type: array
                          name:
                            description: Name is a DNS label, unique in the component.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          ports:
                            description: Ports names the component's ports to expose.
                              The default is all of them.
                            items:
                              type: string
                            type: array
                          to:
                            description: |-
                              To selects the members behind the Service: Primary, Replicas, All or Each. Each creates one
                              Service per member, with the ordinal appended to its name. The default is Primary, or All if
                              the component has no primary.
                            enum:
                            - Primary
                            - Replicas
                            - All
                            - Each
                            type: string
                          type:
                            description: Type is ClusterIP (the default), NodePort
                              or LoadBalancer.
                            pattern: ^(ClusterIP|NodePort|LoadBalancer)?$
                            type: string
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                    stopBefore:
                      description: StopBefore names components that stop only after
                        this one has, even if they depend on it.
                      items:
                        type: string
                      maxItems: 128
                      type: array
                    storage:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Storage is shorthand for one volume named "data",
                        mounted where the engine keeps its data.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                      x-kubernetes-int-or-string: true
                    template:
                      description: Template is a pod template, merged over the engine's
                        as kubectl merges a strategic patch.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    tls:
                      description: TLS encrypts the connections of clients, members
                        and the operator.
                      properties:
                        allowPlain:
                          description: AllowPlain offers TLS, and goes on accepting
                            connections without it, for as long as clients need to
                            move.
                          type: boolean
                        dnsNames:
                          description: DNSNames are those that the certificate must
                            have besides the Services' and the members'.
                          items:
                            type: string
                          maxItems: 64
                          type: array
                        lifetime:
                          description: Lifetime is that of a generated certificate,
                            which is renewed with a third of it left. The default
                            is 2160h.
                          pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,3}$
                          type: string
                        secret:
                          description: |-
                            Secret names your own Secret, or cert-manager's, with the keys tls.crt, tls.key and ca.crt. Ballast checks it,
                            and gives the members a copy. It never changes or deletes it.
                          type: string
                      type: object
                    volumes:
                      description: |-
                        Volumes lists persistent volumes. Each member gets its own PVC for each of them. To add or remove one
                        once the component exists, set ReplaceVolumes.
                      items:
                        description: Volume is persistent storage, for which each
                          member gets its own PVC.
                        properties:
                          mountPath:
                            description: |-
                              MountPath is where the main container mounts it. The default is the engine's data path
                              for the volume named "data", and /<name> for any other.
                            pattern: ^(/|$)
                            type: string
                          name:
                            description: Name is a DNS label, unique in the component.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          size:
                            anyOf:
                            - type: integer
                            - type: string
                            description: Size is the storage to request. It can grow,
                              and with the component's replaceVolumes, shrink.
                            pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?[0-9]{1,2}))?$
                            x-kubernetes-int-or-string: true
                          storageClassName:
                            description: |-
                              StorageClassName is the PVC's storage class. The default is the Kubernetes cluster's default
                              class.
                            type: string
                        required:
                        - name
                        - size
                        type: object
                      maxItems: 64
                      type: array
                  required:
                  - name
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              cordonPolicy:
                description: |-
                  CordonPolicy says what happens when the primary's node is cordoned: Ignore (the default) or
                  Switchover.
                enum:
                - Ignore
                - Switchover
                type: string
              external:
                description: External lists dependencies that run elsewhere, for dependsOn
                  to name.
                items:
                  description: External is a dependency that runs elsewhere. It always
                    counts as ready.
                  properties:
                    address:
                      description: Address is passed to the dependants unchanged.
                        An example is zk.example.com:2181.
                      minLength: 1
                      type: string
                    name:
                      description: Name is a DNS label that no component has.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - address
                  - name
                  type: object
                maxItems: 128
                type: array
              images:
                description: Images says where every image of the cluster comes from.
                properties:
                  allow:
                    description: |-
                      Allow lists where images may come from after mirroring, in the same format as a mirror's from
                      field. If it is empty, images may come from anywhere.
                    items:
                      type: string
                    type: array
                  mirrors:
                    description: |-
                      Mirrors rewrite image names. The rule with the longest match wins. An image that is already
                      under a rule's destination is left unchanged, so rewriting twice gives the same result as
                      rewriting once.
                    items:
                      description: Mirror redirects the images of one source to one
                        destination. Tags and digests are unchanged.
                      properties:
                        from:
                          description: |-
                            From is a registry, such as docker.io; a registry and a path, such as docker.io/library,
                            which matches whole path segments; hosts, such as *.gcr.io; or * for any image. A port must
                            match exactly.
                          type: string
                        to:
                          description: |-
                            To is a registry with an optional path. It replaces the part of the name that From matched. If
                            From is *, the source registry is appended as a path segment, so that images from different
                            registries do not collide.
                          type: string
                      required:
                      - from
                      - to
                      type: object
                    type: array
                  pins:
                    description: Pins add a digest to an image that has none.
                    items:
                      description: Pin fixes an image tag to a digest.
                      properties:
                        digest:
                          description: Digest is the image's digest, such as sha256:4e07….
                          type: string
                        image:
                          description: Image is a name and a tag, as written or as
                            mirrored.
                          type: string
                      required:
                      - digest
                      - image
                      type: object
                    type: array
                  pullSecrets:
                    description: PullSecrets are added to every pod.
                    items:
                      type: string
                    type: array
                  skipProof:
                    description: |-
                      SkipProof disables the image pull check. By default, a template changes only after a test pod
                      has pulled its images.
                    type: boolean
                type: object
              maintenanceWindows:
                description: |-
                  MaintenanceWindows limit when rollouts may restart members. If there are none, rollouts may run
                  at any time. Stops, repairs, drains and user requests never wait for a window.
                items:
                  description: MaintenanceWindow is a time of the week in which a
                    rollout may restart members.
                  properties:
                    days:
                      description: Days are those on which the window opens, such
                        as Sat or Saturday. The default is every day.
                      items:
                        pattern: ^(?i)(mon(day)?|tue(sday)?|wed(nesday)?|thu(rsday)?|fri(day)?|sat(urday)?|sun(day)?)$
                        type: string
                      type: array
                    duration:
                      description: Duration is how long it stays open, up to a week.
                        It may reach into the next day.
                      maxLength: 64
                      pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,3}$
                      type: string
                      x-kubernetes-validations:
                      - message: must be from 1m to 168h
                        rule: duration(self) >= duration('1m') && duration(self) <=
                          duration('168h')
                    start:
                      description: Start is the time of day at which it opens, such
                        as "02:30".
                      pattern: ^([01]?[0-9]|2[0-3]):[0-5][0-9]$
                      type: string
                    timeZone:
                      description: TimeZone is an IANA name, such as Europe/Berlin.
                        The default is UTC.
                      type: string
                  required:
                  - duration
                  - start
                  type: object
                maxItems: 64
                type: array
              progressDeadline:
                description: |-
                  ProgressDeadline is how long a wait may last before the cluster is reported as Blocked. Nothing
                  that works is given up when the deadline passes. The default is 10m.
                pattern: ^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,3}$
                type: string
              stopped:
                description: Stopped takes every pod down, in a safe order. Volumes,
                  credentials and engine state stay.
                type: boolean
              terminationPolicy:
                description: |-
                  TerminationPolicy says what deleting the cluster removes: DoNotTerminate, Halt (the
                  default), Delete or WipeOut.
                enum:
                - DoNotTerminate
                - Halt
                - Delete
                - WipeOut
                type: string
            type: object
          status:
            default:
              observedGeneration: 0
            description: |-
              Status is what runs, and what it waits for.
              The default tells kstatus, and so Flux, that a new Cluster has yet to be looked at.
            properties:
              components:
                description: Components are in the order of the spec.
                items:
                  description: ComponentStatus is the state of one component.
                  properties:
                    backup:
                      description: Backup is set while the component is backed up.
                      properties:
                        archiving:
                          description: Archiving says that the span keeps growing,
                            to about one archiveInterval ago. The status is not rewritten
                            for that.
                          type: boolean
                        backups:
                          description: Backups are the lineage's newest 50, oldest
                            first.
                          items:
                            description: StoredBackup is a backup in the repository.
                            properties:
                              name:
                                type: string
                              time:
                                description: Time is when it ended.
                                format: date-time
                                type: string
                            required:
                            - name
                            - time
                            type: object
                          type: array
                        lastSuccess:
                          description: LastSuccess is when the newest backup ended.
                          format: date-time
                          type: string
                        lastTest:
                          description: LastTest is the outcome of the last restore
                            test.
                          properties:
                            passed:
                              type: boolean
                            time:
                              description: Time is when it began.
                              format: date-time
                              type: string
                          required:
                          - passed
                          - time
                          type: object
                        lineage:
                          description: Lineage names the one folder of the repository
                            that the component writes. Each new set of data gets another.
                          type: string
                        next:
                          description: Next is when the next backup is due. A time
                            in the past means that it is running, or late.
                          format: date-time
                          type: string
                        restorableFrom:
                          description: RestorableFrom begins the span in which any
                            moment can be restored, or without an archive, each backup.
                          format: date-time
                          type: string
                        restorableUntil:
                          description: RestorableUntil is the end of that span, as
                            it was last confirmed.
                          format: date-time
                          type: string
                      required:
                      - lineage
                      type: object
                    identity:
                      description: |-
                        Identity identifies this component's data. A request that destroys data must include it. It
                        changes when the data is reinitialized or restored, so an old request cannot apply to new data.
                      type: string
                    name:
                      description: Name is the component's name.
                      type: string
                    primary:
                      description: |-
                        Primary is the name of the primary's pod. While the component is stopped or starting, it is the
                        last primary, which starts first.
                      type: string
                    ready:
                      description: Ready is the number of members whose pod is ready.
                      format: int32
                      type: integer
                    replicas:
                      description: Replicas is the number of members that the spec
                        asks for.
                      format: int32
                      type: integer
                    restoredFrom:
                      description: RestoredFrom is set if the component's data began
                        with a backup.
                      properties:
                        backup:
                          description: Backup is the one that the restore began with.
                          type: string
                        lineage:
                          type: string
                        time:
                          description: Time is that of the last write that was restored,
                            or else of the backup's end.
                          format: date-time
                          type: string
                      required:
                      - backup
                      - lineage
                      - time
                      type: object
                    standbyOf:
                      description: |-
                        StandbyOf is the system elsewhere that the primary replicates from. While it is set, the component takes
                        no writes.
                      type: string
                    tls:
                      description: TLS is set while the component has a certificate.
                      properties:
                        caExpires:
                          description: CAExpires is the expiry of the CA that signed
                            the newest certificate.
                          format: date-time
                          type: string
                        certificateExpires:
                          description: CertificateExpires is the earliest expiry of
                            a certificate that a member may be serving.
                          format: date-time
                          type: string
                      required:
                      - caExpires
                      - certificateExpires
                      type: object
                    updated:
                      description: Updated is the number of members whose pod runs
                        the current template.
                      format: int32
                      type: integer
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              conditions:
                description: Conditions are Ready, Progressing, Stopped, Blocked,
                  Stalled and Warning.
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
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
