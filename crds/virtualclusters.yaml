# Generated from services/scheduler/kubernetes/resources.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: virtualclusters.orrery.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: orrery.dev
  scope: Cluster
  names:
    kind: VirtualCluster
    plural: virtualclusters
    singular: virtualcluster
    shortNames:
      - vc
    categories:
      - orrery
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Tokens
          type: integer
          jsonPath: .spec.tokens
        - name: Max
          type: integer
          jsonPath: .spec.maxTokens
        - name: Used
          type: integer
          jsonPath: .status.usedTokens
        - name: Running
          type: integer
          jsonPath: .status.runningJobs
        - name: Queued
          type: integer
          jsonPath: .status.queuedJobs
        - name: Warm
          type: integer
          jsonPath: .status.warmPods
          priority: 1
        - name: Stored
          type: integer
          jsonPath: .status.storedBytes
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: A tenant of Orrery, with its own files, catalog, queue and tokens. Deleting it cancels its jobs and keeps its data.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 40
                  pattern: ^[a-z0-9](?:[a-z0-9-]{0,38}[a-z0-9])?$
            spec:
              type: object
              properties:
                tokens:
                  description: Guaranteed vertex slots. This many jobs run at once.
                  type: integer
                  minimum: 1
                  maximum: 100000
                  default: 4
                maxTokens:
                  description: How far it may borrow idle tokens. Unset, it borrows none.
                  type: integer
                  minimum: 1
                  maximum: 100000
                maxRunningJobs:
                  description: Runs fewer jobs at once than it has tokens, so that each gets more.
                  type: integer
                  minimum: 1
                  maximum: 100000
                maxQueuedJobs:
                  description: With this many jobs waiting, a further one is refused.
                  type: integer
                  minimum: 1
                  maximum: 100000
                  default: 10000
                queueTimeoutSeconds:
                  description: A job fails if it has been queued for this long.
                  type: integer
                  minimum: 1
                  maximum: 315360000
                  default: 86400
                startTimeoutSeconds:
                  description: A job that has its token fails if it cannot get pods or workers for this long.
                  type: integer
                  minimum: 1
                  maximum: 315360000
                  default: 600
                timeoutSeconds:
                  description: A job fails if it has run for this long, unless it sets its own time.
                  type: integer
                  minimum: 1
                  maximum: 315360000
                  default: 86400
                maxTimeoutSeconds:
                  description: The most time that a job may ask for.
                  type: integer
                  minimum: 1
                  maximum: 315360000
                maxJoinGrowth:
                  description: A vertex with a join fails once it has written 1 GiB and this many times its input. 0 sets no limit.
                  type: integer
                  minimum: 0
                  maximum: 1000000000
                  default: 1000
                reuseSeconds:
                  description: How long the result of a costly part that its jobs share is kept for reuse. Unset or 0, none is.
                  type: integer
                  minimum: 0
                  maximum: 315360000
                storageQuota:
                  description: The most that its files, tables and trash hold, before replication.
                  x-kubernetes-int-or-string: true
                  pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                historySeconds:
                  description: How long the record of an ended job is kept, with its script and its plans.
                  type: integer
                  minimum: 0
                  maximum: 315360000
                  default: 2592000
                connections:
                  description: Its ways to S3, HDFS, PostgreSQL and Hive metastores.
                  maxItems: 256
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z][a-z0-9_]*$
                      url:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        description: s3://BUCKET[/PREFIX], hdfs://NAMENODE[/FOLDER], postgres://HOST[:PORT]/DATABASE or thrift://HOST[:PORT].
                      endpoint:
                        description: The HTTP URL of an S3 server other than AWS, or of WebHDFS. Commas separate name nodes.
                        type: string
                        minLength: 1
                        maxLength: 1024
                      region:
                        description: Of the bucket. Unset, us-east-1.
                        type: string
                        maxLength: 64
                        pattern: ^[\w-]+$
                      secret:
                        description: The Secret with its credentials, in the virtual cluster's namespace.
                        type: string
                        minLength: 1
                        maxLength: 1024
                      hosts:
                        description: "What it may reach besides its own server, such as data nodes: HOST, *.DOMAIN or a CIDR, with or without :PORT."
                        maxItems: 256
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 1024
                          pattern: ^(?:(?:\*\.)?[\w.-]+|\[[\da-f:]+\]|[\da-f.:]+\/\d{1,3})(?::\d{1,5})?$
                      readOnly:
                        description: Nothing is written through it.
                        type: boolean
                      instanceCredentials:
                        description: Asks the cloud's metadata service for S3's credentials.
                        type: boolean
                    required:
                      - name
                      - url
                readers:
                  description: The groups of the identity provider whose members sign in as readers.
                  maxItems: 256
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 512
                writers:
                  description: Those whose members sign in as writers.
                  maxItems: 256
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 512
                admins:
                  description: Those whose members sign in as admins.
                  maxItems: 256
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 512
                namespaces:
                  description: The namespaces whose ScopeJobs it accepts.
                  maxItems: 1000
                  type: array
                  items:
                    type: string
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                tokenSize:
                  description: What one token is. Unset fields follow the chart's jobs.tokenSize.
                  type: object
                  properties:
                    cpu:
                      description: The cores that a vertex pod requests. Rounded up, it is the number of its threads.
                      x-kubernetes-int-or-string: true
                      pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                    memory:
                      description: The memory that a vertex pod requests, and its limit. At least 384Mi.
                      x-kubernetes-int-or-string: true
                      pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                    disk:
                      description: The local disk for its shuffle files, spills and cache.
                      x-kubernetes-int-or-string: true
                      pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                warmPool:
                  description: Vertex pods kept ready, with a job manager. Above 0, jobs share these pods and wait for none to start.
                  type: integer
                  minimum: 0
                  maximum: 100000
                  default: 0
                image:
                  description: The image of its pods. Unset, it is the chart's.
                  type: string
                  minLength: 1
                  maxLength: 512
                ttlSecondsAfterFinished:
                  description: When a finished ScopeJob is deleted, unless it says otherwise.
                  type: integer
                  minimum: 0
                  maximum: 315360000
                  default: 604800
                mirrorSources:
                  description: The clusters that its Mirrors may copy from.
                  maxItems: 64
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      url:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        description: The other cluster's frontend.
                      secret:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9][-.a-z0-9]*$
                        description: A Secret in the virtual cluster's namespace, with ORRERY_TOKEN and perhaps CA_CERT.
                      virtualCluster:
                        description: The one to read there. Unset, the token's own.
                        type: string
                        maxLength: 40
                    required:
                      - name
                      - url
                      - secret
              description: Its quota and limits.
              x-kubernetes-validations:
                - rule: "!has(self.maxTokens) || self.maxTokens >= self.tokens"
                  message: maxTokens must be at least tokens
                - rule: "self.warmPool <= (has(self.maxTokens) ? self.maxTokens : self.tokens)"
                  message: warmPool must be at most the tokens that it may use
            status:
              type: object
              properties:
                namespace:
                  description: Where its pods run, and where jobs sent through the frontend appear.
                  type: string
                usedTokens:
                  description: The tokens that its jobs have now, borrowed ones included.
                  type: integer
                runningJobs:
                  description: Jobs and interactive queries.
                  type: integer
                queuedJobs:
                  description: Jobs that wait for a token.
                  type: integer
                warmPods:
                  description: The vertex pods of its pool that are ready.
                  type: integer
                storedBytes:
                  description: What counts against its storage quota.
                  type: integer
                conditions:
                  description: Ready says whether it can run jobs, and if not, why.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                      reason:
                        type: string
                      message:
                        type: string
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
              description: What it is doing, as of a few seconds ago.
