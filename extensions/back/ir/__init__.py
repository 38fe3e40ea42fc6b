"""Lowering to OpenVINO's layers."""
