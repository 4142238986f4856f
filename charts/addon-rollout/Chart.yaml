apiVersion: v2
name: addon-rollout
description: Rolls add-ons out in waves, and halts or undoes a revision that fails
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
    import-values: [service]
