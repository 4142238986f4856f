apiVersion: v2
name: web
description: A web server that says one thing, for the tutorial and the guides.
version: 1.0.0
