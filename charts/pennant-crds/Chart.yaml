apiVersion: v2
name: pennant-crds
description: The CRDs that Pennant needs, where nobody else has installed them
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
