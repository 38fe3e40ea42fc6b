"""The choice between channels first and channels last."""
