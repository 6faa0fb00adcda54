"""`check`: what is wrong with a configuration, alone or against a cluster. No action is run."""
