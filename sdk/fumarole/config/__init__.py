"""A scheduler configuration: from tiers YAML to typed values, with a finding for whatever is off."""
