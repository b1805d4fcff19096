"""Users' own metrics. docs/reference/plugins.md is the contract."""
