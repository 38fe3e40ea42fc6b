"""What scripts written for the classic Model Optimizer may pass."""

# Those of its last release.
CLASSIC_FLAGS = (
    *("input_model", "output_dir", "model_name", "input", "output", "input_shape", "batch", "mean_values"),
    *("scale_values", "scale", "reverse_input_channels", "layout", "source_layout", "target_layout"),
    *("compress_to_fp16", "static_shape", "freeze_placeholder_with_value", "extensions", "transform"),
    *("transformations_config", "framework", "use_legacy_frontend", "use_new_frontend", "silent", "log_level"),
    *("progress", "stream_output", "share_weights", "version", "help"),
)
