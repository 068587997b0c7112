apiVersion: v2
name: wattune
description: Saves energy on the GPU jobs of every node, within a slowdown limit.
version: 0.1.0
# The container that stands by to put the GPUs back is a native sidecar.
kubeVersion: ">=1.30.0-0"
