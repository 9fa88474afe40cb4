"""Runs holdfast beside Valkey and etcd, and reports the figures. docs/method.md has the method."""
