# Training on 16 Ascend 910B chips: one pod for each server, and in it one process for each chip.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: ascend
  labels:
    ring-controller.atlas: ascend-910b
  annotations:
    scoria.sh/run-for: 2h # read only by `scoria simulate`
spec:
  plugins:
    pytorch: []
    hcclrank: []
  policies:
    - events: [PodFailed, PodEvicted]
      action: RestartJob
  tasks:
    - name: worker
      replicas: 2
      template:
        metadata:
          labels:
            ring-controller.atlas: ascend-910b
        spec:
          restartPolicy: Never
          nodeSelector:
            accelerator-type: module-910b-8
          containers:
            - name: trainer
              image: registry.example.com/torch-npu-trainer:1
              command:
                - torchrun
                - --nnodes=$(WORLD_SIZE)
                - --node-rank=$(RANK)
                - --nproc-per-node=8
                - --master-addr=$(MASTER_ADDR)
                - --master-port=$(MASTER_PORT)
                - train.py
              env:
                # The runtime mounts the chips that this annotation names.
                - name: ASCEND_VISIBLE_DEVICES
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['huawei.com/Ascend910']
              resources:
                limits: { cpu: 96, memory: 768Gi, huawei.com/Ascend910: 8 }
