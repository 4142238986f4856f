apiVersion: v2
name: pennant-library
description: The templates, default values and values schema that every Pennant service chart shares
type: library
version: 0.0.0-dev
