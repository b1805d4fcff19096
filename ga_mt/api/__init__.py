"""A function for each command. What is public is exported by `ga_mt` itself.

A function with a run folder turns its arguments into an `Input`, and a `prepare_` function checks
that and builds the job. The command line reads its `Input` from files, and calls the same function.
"""

# The functions and the flags share these defaults. They stand here because `--help` must not wait
# for the functions to be imported.
DEFAULT_TRIALS = 40
DEFAULT_HOLD_OUT = 0.3
DEFAULT_OBJECTIVE = ("bleu", "chrf")
DEFAULT_LANGUAGE = "en"
DEFAULT_CONTEXT = "line"
DEFAULT_PROFILE = (1,)
