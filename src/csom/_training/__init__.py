"""Starts, schedules, the batch epoch and the online loop. Nothing here knows scikit-learn."""
