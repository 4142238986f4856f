# The values that every service takes are in pennant-library/values.yaml.
