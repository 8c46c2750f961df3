# Generated from services/scheduler/kubernetes/resources.
{{- if .Values.crds.install }}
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scopejobs.orrery.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: orrery.dev
  scope: Namespaced
  names:
    kind: ScopeJob
    plural: scopejobs
    singular: scopejob
    shortNames:
      - sj
    categories:
      - orrery
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Reason
          type: string
          jsonPath: .status.reason
        - name: VC
          type: string
          jsonPath: .spec.virtualCluster
        - name: Tokens
          type: integer
          jsonPath: .status.tokens
        - name: Vertices
          type: string
          jsonPath: .status.vertices
        - name: Priority
          type: integer
          jsonPath: .spec.priority
          priority: 1
        - name: Message
          type: string
          jsonPath: .status.message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: One run of a SCOPE, U-SQL or SQL script. Deleting it cancels the run.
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
                  maxLength: 63
            spec:
              type: object
              properties:
                virtualCluster:
                  description: Whose tokens, files and tables it uses. That must list the job's namespace.
                  type: string
                  maxLength: 40
                  pattern: ^[a-z0-9](?:[a-z0-9-]{0,38}[a-z0-9])?$
                  default: default
                language:
                  description: scope is SCOPE and U-SQL.
                  type: string
                  enum:
                    - scope
                    - sql
                  default: scope
                script:
                  description: The script's text.
                  type: string
                  minLength: 1
                  maxLength: 1048576
                scriptFrom:
                  description: Where the script is. It is read once, when the job is queued.
                  type: object
                  properties:
                    configMapKeyRef:
                      description: A key of a ConfigMap in the job's namespace.
                      type: object
                      properties:
                        name:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: The ConfigMap.
                        key:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: The key that holds the script.
                      required:
                        - name
                        - key
                    path:
                      description: A file in the virtual cluster's store.
                      type: string
                      minLength: 1
                      maxLength: 4096
                  x-kubernetes-validations:
                    - rule: has(self.configMapKeyRef) != has(self.path)
                      message: give either configMapKeyRef or path
                files:
                  description: "Modules and resources by name: each is text, or {path: FILE} in the store."
                  type: object
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                  maxProperties: 1000
                parameters:
                  description: Values for DECLARE EXTERNAL @name in SCOPE and :name in SQL. They are typed, and never pasted in as text.
                  type: object
                  additionalProperties:
                    type: string
                    maxLength: 65536
                  maxProperties: 256
                priority:
                  description: A higher one leaves the queue first. Equals go by arrival.
                  type: integer
                  minimum: -1000000
                  maximum: 1000000
                  default: 0
                tokens:
                  description: The most vertices that it runs at once. Unset, as many as its virtual cluster allows.
                  type: integer
                  minimum: 1
                  maximum: 100000
                timeoutSeconds:
                  description: It fails after running for this long. Unset, its virtual cluster decides.
                  type: integer
                  minimum: 1
                  maximum: 315360000
                partitions:
                  description: Cuts every scan and exchange this many ways, however small the data.
                  type: integer
                  minimum: 1
                  maximum: 10000
                ttlSecondsAfterFinished:
                  description: The ScopeJob is deleted this long after it ends. Unset, its virtual cluster decides.
                  type: integer
                  minimum: 0
                  maximum: 315360000
                key:
                  description: If a job with this key is unfinished or has succeeded in the virtual cluster, this one follows it and runs nothing.
                  type: string
                  minLength: 1
                  maxLength: 256
                mode:
                  description: A continuous job processes what is added to its input until it is cancelled. Its progress is kept under the ScopeJob's name. Unset is batch.
                  type: string
                  enum:
                    - batch
                    - continuous
                lookups:
                  description: "For a continuous job: paths and external tables that each step reads whole."
                  maxItems: 100
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 4096
                until:
                  description: A continuous job then processes what is there and ends. With closed it also writes all open windows, and ends for good.
                  type: string
                  enum:
                    - drained
                    - closed
                cancel:
                  description: Set it to stop the job. It is the only field that may change.
                  type: boolean
                  default: false
              description: What to run, and on what terms.
              x-kubernetes-validations:
                - rule: has(self.script) != has(self.scriptFrom)
                  message: give either script or scriptFrom
                - rule: "has(self.virtualCluster) ? has(oldSelf.virtualCluster) && self.virtualCluster == oldSelf.virtualCluster : !has(oldSelf.virtualCluster)"
                  message: "virtualCluster cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.language) ? has(oldSelf.language) && self.language == oldSelf.language : !has(oldSelf.language)"
                  message: "language cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.script) ? has(oldSelf.script) && self.script == oldSelf.script : !has(oldSelf.script)"
                  message: "script cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.scriptFrom) ? has(oldSelf.scriptFrom) && self.scriptFrom == oldSelf.scriptFrom : !has(oldSelf.scriptFrom)"
                  message: "scriptFrom cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.parameters) ? has(oldSelf.parameters) && self.parameters == oldSelf.parameters : !has(oldSelf.parameters)"
                  message: "parameters cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.priority) ? has(oldSelf.priority) && self.priority == oldSelf.priority : !has(oldSelf.priority)"
                  message: "priority cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.tokens) ? has(oldSelf.tokens) && self.tokens == oldSelf.tokens : !has(oldSelf.tokens)"
                  message: "tokens cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.timeoutSeconds) ? has(oldSelf.timeoutSeconds) && self.timeoutSeconds == oldSelf.timeoutSeconds : !has(oldSelf.timeoutSeconds)"
                  message: "timeoutSeconds cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.partitions) ? has(oldSelf.partitions) && self.partitions == oldSelf.partitions : !has(oldSelf.partitions)"
                  message: "partitions cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.ttlSecondsAfterFinished) ? has(oldSelf.ttlSecondsAfterFinished) && self.ttlSecondsAfterFinished == oldSelf.ttlSecondsAfterFinished : !has(oldSelf.ttlSecondsAfterFinished)"
                  message: "ttlSecondsAfterFinished cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.key) ? has(oldSelf.key) && self.key == oldSelf.key : !has(oldSelf.key)"
                  message: "key cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.mode) ? has(oldSelf.mode) && self.mode == oldSelf.mode : !has(oldSelf.mode)"
                  message: "mode cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.lookups) ? has(oldSelf.lookups) && self.lookups == oldSelf.lookups : !has(oldSelf.lookups)"
                  message: "lookups cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: "has(self.until) ? has(oldSelf.until) && self.until == oldSelf.until : !has(oldSelf.until)"
                  message: "until cannot change: only cancel may. Delete the job, or give the new one another name"
                - rule: self.cancel || !oldSelf.cancel
                  message: a cancellation cannot be undone
                - rule: has(self.mode) && self.mode == 'continuous' || !has(self.lookups) && !has(self.until)
                  message: "lookups and until need mode: continuous"
            status:
              type: object
              properties:
                phase:
                  description: A job is Compiling from when it has a token until it has a plan.
                  type: string
                  enum:
                    - Queued
                    - Compiling
                    - Running
                    - Succeeded
                    - Failed
                    - Cancelled
                reason:
                  description: In one word, why it waits or how it ended.
                  type: string
                message:
                  description: The same in a sentence, with the script's line where that is at fault.
                  type: string
                deadline:
                  description: When it fails if it is still waiting, or still running.
                  type: string
                  format: date-time
                jobId:
                  description: Its id for `orrery job show` and `orrery job logs`.
                  type: string
                startTime:
                  description: When it left the queue.
                  type: string
                  format: date-time
                completionTime:
                  description: When it ended.
                  type: string
                  format: date-time
                tokens:
                  description: How many it has now.
                  type: integer
                vertices:
                  description: Finished and all vertices of the statement that is running.
                  type: string
                outputs:
                  description: The first ten files that it wrote.
                  type: array
                  items:
                    type: string
                steps:
                  description: "Of a continuous job: how many it has committed under its name."
                  type: integer
                rows:
                  description: "Of a continuous job: how many it has written."
                  type: integer
                lateRows:
                  description: "Of a continuous job: how many came after their window was written."
                  type: integer
                watermark:
                  description: "Of a continuous job: the windows that end by this time are written."
                  type: string
                conditions:
                  description: Admitted, and at the end Complete or Failed. A cancelled job has Failed.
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
              description: How far it has got.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: recurringjobs.orrery.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: orrery.dev
  scope: Namespaced
  names:
    kind: RecurringJob
    plural: recurringjobs
    singular: recurringjob
    shortNames:
      - rj
    categories:
      - orrery
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Schedule
          type: string
          jsonPath: .spec.schedule
        - name: Zone
          type: string
          jsonPath: .spec.timeZone
        - name: State
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Active
          type: integer
          jsonPath: .status.activeJobs
        - name: Last
          type: date
          jsonPath: .status.lastScheduleTime
        - name: Next
          type: string
          jsonPath: .status.nextScheduleTime
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Makes a ScopeJob at each time of a schedule. Deleting it deletes those, and so cancels its runs.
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
                  maxLength: 50
            spec:
              type: object
              properties:
                schedule:
                  type: string
                  minLength: 1
                  maxLength: 256
                  description: Minute, hour, day, month and weekday, as in "30 2 * * *"; or @hourly, @daily and the like.
                timeZone:
                  description: An IANA name. A time that its clocks repeat runs once, and one that they skip runs as they jump.
                  type: string
                  minLength: 1
                  maxLength: 64
                  default: UTC
                timeParameters:
                  description: "Parameters of the script that get the scheduled time, each with its form, as in {day: localDate}. The forms are instant and previousInstant, in UTC, and localDate and localDateTime, in timeZone."
                  type: object
                  additionalProperties:
                    type: string
                    enum:
                      - instant
                      - previousInstant
                      - localDate
                      - localDateTime
                  maxProperties: 16
                concurrencyPolicy:
                  description: "While an earlier run is unfinished: Allow starts the next, Forbid holds it back, Replace cancels the earlier."
                  type: string
                  enum:
                    - Allow
                    - Forbid
                    - Replace
                  default: Allow
                suspend:
                  description: Starts no further run. Those that have started go on.
                  type: boolean
                  default: false
                startingDeadlineSeconds:
                  description: A run that cannot start this soon after its time is skipped.
                  type: integer
                  minimum: 1
                  maximum: 315360000
                catchUpLimit:
                  description: When several runs are overdue, this many of the latest start, oldest first. The others are skipped.
                  type: integer
                  minimum: 1
                  maximum: 100
                  default: 1
                successfulJobsHistoryLimit:
                  description: How many succeeded ScopeJobs it keeps.
                  type: integer
                  minimum: 0
                  maximum: 10000
                  default: 3
                failedJobsHistoryLimit:
                  description: How many failed or cancelled ScopeJobs it keeps.
                  type: integer
                  minimum: 0
                  maximum: 10000
                  default: 1
                jobTemplate:
                  type: object
                  properties:
                    metadata:
                      description: What each ScopeJob is given.
                      type: object
                      properties:
                        labels:
                          description: Its labels.
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          description: Its annotations.
                          type: object
                          additionalProperties:
                            type: string
                    spec:
                      type: object
                      properties:
                        virtualCluster:
                          description: Whose tokens, files and tables it uses. That must list the job's namespace.
                          type: string
                          maxLength: 40
                          pattern: ^[a-z0-9](?:[a-z0-9-]{0,38}[a-z0-9])?$
                          default: default
                        language:
                          description: scope is SCOPE and U-SQL.
                          type: string
                          enum:
                            - scope
                            - sql
                          default: scope
                        script:
                          description: The script's text.
                          type: string
                          minLength: 1
                          maxLength: 1048576
                        scriptFrom:
                          description: Where the script is. It is read once, when the job is queued.
                          type: object
                          properties:
                            configMapKeyRef:
                              description: A key of a ConfigMap in the job's namespace.
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  description: The ConfigMap.
                                key:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  description: The key that holds the script.
                              required:
                                - name
                                - key
                            path:
                              description: A file in the virtual cluster's store.
                              type: string
                              minLength: 1
                              maxLength: 4096
                          x-kubernetes-validations:
                            - rule: has(self.configMapKeyRef) != has(self.path)
                              message: give either configMapKeyRef or path
                        files:
                          description: "Modules and resources by name: each is text, or {path: FILE} in the store."
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          maxProperties: 1000
                        parameters:
                          description: Values for DECLARE EXTERNAL @name in SCOPE and :name in SQL. They are typed, and never pasted in as text.
                          type: object
                          additionalProperties:
                            type: string
                            maxLength: 65536
                          maxProperties: 256
                        priority:
                          description: A higher one leaves the queue first. Equals go by arrival.
                          type: integer
                          minimum: -1000000
                          maximum: 1000000
                          default: 0
                        tokens:
                          description: The most vertices that it runs at once. Unset, as many as its virtual cluster allows.
                          type: integer
                          minimum: 1
                          maximum: 100000
                        timeoutSeconds:
                          description: It fails after running for this long. Unset, its virtual cluster decides.
                          type: integer
                          minimum: 1
                          maximum: 315360000
                        partitions:
                          description: Cuts every scan and exchange this many ways, however small the data.
                          type: integer
                          minimum: 1
                          maximum: 10000
                        ttlSecondsAfterFinished:
                          description: The ScopeJob is deleted this long after it ends. Unset, its virtual cluster decides.
                          type: integer
                          minimum: 0
                          maximum: 315360000
                      description: The spec of each ScopeJob.
                      x-kubernetes-validations:
                        - rule: has(self.script) != has(self.scriptFrom)
                          message: give either script or scriptFrom
                  required:
                    - spec
                  description: What each run is. A change holds from the next run.
              required:
                - schedule
                - jobTemplate
              description: What to run, and when.
              x-kubernetes-validations:
                - rule: "!has(self.timeParameters) || !has(self.jobTemplate.spec.parameters) || self.timeParameters.all(name, !(name in self.jobTemplate.spec.parameters))"
                  message: a parameter cannot be both in timeParameters and in jobTemplate.spec.parameters
            status:
              type: object
              properties:
                activeJobs:
                  description: Its unfinished ScopeJobs.
                  type: integer
                lastScheduleTime:
                  description: The scheduled time of the latest run.
                  type: string
                  format: date-time
                lastSuccessfulTime:
                  description: When a run last succeeded.
                  type: string
                  format: date-time
                lastSkippedTime:
                  description: The scheduled time of the latest run that was skipped.
                  type: string
                  format: date-time
                nextScheduleTime:
                  description: When the next run is due. It is past while that run is held back.
                  type: string
                  format: date-time
                started:
                  description: Spans of scheduled times that have had their runs, and get no other whatever the clock does.
                  maxItems: 8
                  type: array
                  items:
                    type: object
                    properties:
                      from:
                        type: string
                        format: date-time
                      to:
                        type: string
                        format: date-time
                    required:
                      - from
                      - to
                conditions:
                  description: Ready says whether it starts runs, and if not, why.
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
              description: What it has run.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mirrors.orrery.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: orrery.dev
  scope: Namespaced
  names:
    kind: Mirror
    plural: mirrors
    singular: mirror
    shortNames:
      - mir
    categories:
      - orrery
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Source
          type: string
          jsonPath: .spec.source
        - name: State
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Lag
          type: integer
          jsonPath: .status.lagSeconds
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description: Keeps a read-only copy of another cluster's folder or database in this one. Deleting it keeps the copy.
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
                  maxLength: 63
            spec:
              type: object
              properties:
                virtualCluster:
                  description: The one that gets the copy. It must list this namespace.
                  type: string
                  minLength: 1
                  maxLength: 40
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: virtualCluster cannot change
                  default: default
                source:
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  description: One of that virtual cluster's mirrorSources.
                folder:
                  description: The source's folder to copy.
                  type: string
                  minLength: 1
                  maxLength: 4096
                into:
                  description: Where the folder's copy lies. Unset, at the same path.
                  type: string
                  minLength: 1
                  maxLength: 4096
                database:
                  description: The source's database to copy, in the same commits as the folder.
                  type: string
                  minLength: 1
                  maxLength: 1024
                all:
                  description: Copies every file and database, in place of one folder and one database.
                  type: boolean
                bytesPerSecond:
                  description: The most that it sends, such as 20Mi. At least 64Ki. Unset, there is no limit.
                  x-kubernetes-int-or-string: true
                  pattern: ^([0-9]+(?:\.[0-9]+)?)(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                intervalSeconds:
                  description: How often it looks for changes.
                  type: integer
                  minimum: 1
                  maximum: 86400
                  default: 1
                suspend:
                  description: Copies nothing for now. The copy stays as it is, and read-only.
                  type: boolean
                  default: false
              required:
                - source
              description: What to copy, and from where.
            status:
              type: object
              properties:
                mirror:
                  description: Its name for `orrery mirror list` and `orrery mirror stop`.
                  type: string
                lagSeconds:
                  description: The time since asOf, or since it began if it has not committed yet.
                  type: integer
                asOf:
                  description: When the source is last known to have held what the copy shows.
                  type: string
                  format: date-time
                commits:
                  description: How many moments of the source it has shown.
                  type: integer
                receivedBytes:
                  description: All that it has brought over.
                  type: integer
                conditions:
                  description: Ready says whether it has a copy and follows the source, and if not, why.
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
              description: How far it has come, as of a few seconds ago.
{{- end }}
