apiVersion: v2
name: operator
description: Stands for an operator, which brings a CRD and a controller for it.
version: 0.1.0
