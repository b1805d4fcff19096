"""A function for each command. What is public is exported by `ga_mt` itself."""
