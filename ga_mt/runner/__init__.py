"""Takes any job through a test set: in this process or on Ray, in shards, and resumably."""
