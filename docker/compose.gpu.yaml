# Adds the NVIDIA GPUs. The host needs the driver and the NVIDIA Container Toolkit.
services:
  avp:
    image: avp:gpu
    build:
      target: gpu
      args:
        AVP_CUDA: ${AVP_CUDA:-13}
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
