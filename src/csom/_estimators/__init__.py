"""Estimators: parameters, validation and scikit-learn's conventions, around the training layer."""
