"""Teach one neuron logical AND with the Hebb, perceptron and Widrow-Hoff rules."""

import numpy as np

from csom.selforg import hardlim, learnh, learnp, learnwh

P = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])
T = np.array([[0, 0, 0, 1]])
ONES = np.ones((1, 4))  # a bias is the weight of an input that is always 1

# Hebb's rule only ever adds products, so it needs -1 for false. One step is enough.
signed_P, signed_T = 2 * P - 1, 2 * T - 1
W = learnh(None, signed_P, A=signed_T, LP={"lr": 1})[0]
b = learnh(None, ONES, A=signed_T, LP={"lr": 1})[0]
answers = {"Hebb": (W, b, hardlim(W @ signed_P + b))}

# The perceptron rule corrects the wrong answers until none is left.
W, b = np.zeros((1, 2)), np.zeros((1, 1))
while (E := T - hardlim(W @ P + b)).any():
    W, b = W + learnp(W, P, E=E)[0], b + learnp(b, ONES, E=E)[0]
answers["Perceptron"] = (W, b, hardlim(W @ P + b))

# Widrow-Hoff fits the linear output by least squares. The threshold comes afterwards.
W, b = np.zeros((1, 2)), np.zeros((1, 1))
for _ in range(200):
    E = T - (W @ P + b)
    W, b = W + learnwh(W, P, E=E, LP={"lr": 0.2})[0], b + learnwh(b, ONES, E=E, LP={"lr": 0.2})[0]
answers["Widrow-Hoff"] = (W, b, hardlim(W @ P + b - 0.5))

for name, (W, b, A) in answers.items():
    print(f"{name:12} W = {W[0].round(2)}, b = {b[0, 0]:.2f}, output {A[0]}")
    assert (A == T).all()
