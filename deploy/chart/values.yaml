image:
  # Build it from deploy/Dockerfile, and push it where your nodes can pull it.
  repository: scoria
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# One leads; the others keep their caches warm.
replicas: 2

# The scheduler conf, for the ConfigMap volcano-scheduler-configmap: --set-file conf=FILE.
# Left empty, the chart makes no ConfigMap, and Scoria runs the one that is in the namespace
# already, or else its default conf.
conf: ""

# Whether Scoria also runs Jobs, in place of Volcano's controller: true, false or auto.
# With auto it does, unless Helm finds that controller's Deployment in the cluster.
controllers: auto

# Lets Scoria update nodes, to take the lock that HAMi needs before each bind. Turn it off if you
# run neither HAMi nor deviceshare.NodeLockEnable.
nodeLocks: true

# The Secrets in this namespace that Scoria may read, to pull plugins from a registry.
pluginPullSecrets: []

jobReports:
  # Publish job summaries, statistics and scheduling exceptions. This grants the rights to write
  # ConfigMaps in every namespace, and to create namespaces.
  enabled: false
  # The volume for the job event log, which takes up to 121 MiB. With none it is an emptyDir, which
  # goes with its pod.
  logVolume: {}

# More flags for `scoria run`, such as --dry-run or --scheduler-name=batch.
extraArgs: []

resources:
  requests:
    cpu: 500m
    memory: 512Mi

priorityClassName: system-cluster-critical
nodeSelector: {}
tolerations: []
podAnnotations: {}
