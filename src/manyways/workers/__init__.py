"""Python jobs on other processes, here or on a cluster, with the results of this one."""
