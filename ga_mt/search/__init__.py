"""The genetic search. It knows no model, file or Ray."""
