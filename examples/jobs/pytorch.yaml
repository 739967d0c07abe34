# Two processes that form a torch.distributed group from the variables of the pytorch plugin.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: pytorch
  annotations:
    scoria.sh/run-for: 30m # read only by `scoria simulate`
spec:
  plugins:
    pytorch: [--wait-master-enabled]
  # No rank can go on without the others.
  policies:
    - events: [PodFailed, PodEvicted]
      action: RestartJob
  tasks:
    - name: master
      replicas: 1
      template: &trainer
        spec:
          restartPolicy: Never
          containers:
            - name: trainer
              image: pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime
              command:
                - python
                - -c
                - |
                  import torch
                  import torch.distributed as dist

                  device = "cuda" if torch.cuda.is_available() else "cpu"
                  dist.init_process_group("nccl" if device == "cuda" else "gloo")
                  total = torch.tensor([dist.get_rank() + 1], device=device)
                  dist.all_reduce(total)
                  print(f"rank {dist.get_rank()} of {dist.get_world_size()}: sum {total.item()}")
                  dist.destroy_process_group()
              resources:
                limits: { cpu: 4, memory: 16Gi, nvidia.com/gpu: 1 }
    - name: worker
      replicas: 1
      template: *trainer
