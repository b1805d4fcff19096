"""The built-in mutations. Each module here is one, and `--mutations` knows it by the module's name,
with hyphens for underscores.

A module has a function `mutate(text, context)`, which may be async. It returns one changed text,
as a user's mutation does, or else a list of all the changed texts that it has to offer.
"""
