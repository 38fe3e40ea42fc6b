"""The shape report: one data model, which is the JSON file's, and its renderings."""
