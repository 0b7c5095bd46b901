"""Simulated photonic cores: the speed of a training step, and the loss that a run reaches."""
