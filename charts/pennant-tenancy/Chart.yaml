apiVersion: v2
name: pennant-tenancy
description: Roles and admission policies that let teams share a hub
version: 0.0.0-dev
appVersion: dev
dependencies:
  - name: pennant-library
    version: ">=0.0.0-0"
