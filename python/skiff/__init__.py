"""Runs and trains PaddlePaddle models."""
