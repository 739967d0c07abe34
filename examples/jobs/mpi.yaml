# A launcher that starts one MPI process on each worker, over SSH. The image needs Open MPI and sshd.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: mpi
spec:
  plugins:
    mpi: [--master=launcher]
  tasks:
    - name: launcher
      replicas: 1
      dependsOn: { name: [worker] }
      # The workers never end by themselves.
      policies:
        - { event: TaskCompleted, action: CompleteJob }
        - { event: PodFailed, action: RestartJob }
      template:
        metadata:
          annotations:
            scoria.sh/run-for: 10m # read only by `scoria simulate`
        spec:
          restartPolicy: Never
          containers:
            - name: launcher
              image: registry.example.com/openmpi:5
              command: [mpirun, --allow-run-as-root, --host, $(MPI_HOST), hostname]
              resources:
                requests: { cpu: 1, memory: 1Gi }
    - name: worker
      replicas: 3
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: sshd
              image: registry.example.com/openmpi:5
              command: [sh, -c, "mkdir -p /run/sshd && exec /usr/sbin/sshd -D"]
              readinessProbe:
                tcpSocket: { port: 22 }
              resources:
                requests: { cpu: 8, memory: 16Gi }
