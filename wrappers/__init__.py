"""Environments, batched and preprocessed. Nothing here imports Keras."""
