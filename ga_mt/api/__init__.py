"""The jobs behind the commands. What is public is exported by `ga_mt` itself."""
