"""`compare`: one cluster, scheduled under each of several configurations."""
