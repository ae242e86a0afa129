"""Teach one neuron logical AND with the Hebb, perceptron and Widrow-Hoff rules."""

import numpy as np
from matplotlib import pyplot

from csom.selforg import hardlim, learnh, learnp, learnwh

P = np.array([[0, 0, 1, 1], [0, 1, 0, 1]])
T = np.array([[0, 0, 0, 1]])
ONES = np.ones((1, 4))  # a bias is the weight of an input that is always 1

# Hebb's rule only ever adds products, so it needs -1 for false. One step is enough.
signed_P, signed_T = 2 * P - 1, 2 * T - 1
W = learnh(None, signed_P, A=signed_T, LP={"lr": 1})[0]
b = learnh(None, ONES, A=signed_T, LP={"lr": 1})[0]
answers = {"Hebb": (2 * W, b - W.sum())}  # the same neuron, for inputs of 0 and 1

# The perceptron rule corrects the wrong answers until none is left.
W, b = np.zeros((1, 2)), np.zeros((1, 1))
while (E := T - hardlim(W @ P + b)).any():
    W, b = W + learnp(W, P, E=E)[0], b + learnp(b, ONES, E=E)[0]
answers["Perceptron"] = (W, b)

# Widrow-Hoff fits the linear output by least squares. The threshold comes afterwards.
W, b = np.zeros((1, 2)), np.zeros((1, 1))
for _ in range(200):
    E = T - (W @ P + b)
    W, b = W + learnwh(W, P, E=E, LP={"lr": 0.2})[0], b + learnwh(b, ONES, E=E, LP={"lr": 0.2})[0]
answers["Widrow-Hoff"] = (W, b - 0.5)

figure, ax = pyplot.subplots(figsize=(5, 3), layout="constrained")
ax.scatter(*P, s=80, c=T[0], cmap="gray_r", edgecolors="black", zorder=3)
x = np.array([-0.3, 1.3])
for (name, (W, b)), line in zip(answers.items(), ["-", "-", "--"], strict=True):
    A = hardlim(W @ P + b)
    print(f"{name:12} W = {W[0].round(2)}, b = {b[0, 0]:.2f}, output {A[0]}")
    assert (A == T).all()
    ax.plot(x, -(W[0, 0] * x + b[0, 0]) / W[0, 1], line, label=name)
ax.set(title="Where each neuron turns on", xlim=x, ylim=x, aspect="equal")
figure.legend(loc="outside right center")
figure.savefig("logical_and.png")
