"""Users' own metrics. docs/plugins.md is the contract."""
