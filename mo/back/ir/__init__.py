"""OpenVINO IR, version 11."""
