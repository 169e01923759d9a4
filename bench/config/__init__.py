"""From a TOML file and its overrides to a checked config."""
