"""Everything that knows an operator. Installed as `mo.extensions`."""
