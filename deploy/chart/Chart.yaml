apiVersion: v2
name: scoria
description: A batch scheduler for Kubernetes whose policies are WebAssembly components
type: application
version: 0.1.0
appVersion: 0.1.0
