"""From a config to the plan and the manifest, before any work is done."""
