apiVersion: v2
name: shop
version: 1.0.0
description: Uses what a later renderer could be tempted to render otherwise.
