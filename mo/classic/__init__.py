"""The adapter for extensions of the classic Model Optimizer."""
